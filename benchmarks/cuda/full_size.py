"""The time of an epoch at MIMIC-III's size, projected from some steps of the full-size network, from random weights."""

import statistics
import time
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array

from benchmarks.mimic_size.corpus import LABELS, TRAIN_NOTES, Generator
from exaudit.model.arrays import Ints
from exaudit.model.vocabulary import PADDING_ID
from exaudit.settings import Settings
from exaudit_trainer.blade.learner import BladeLearner, Phase
from exaudit_trainer.blade.network import MultiBlade
from exaudit_trainer.common.dataset import Dataset
from exaudit_trainer.common.devices import prepare_torch
from exaudit_trainer.common.loop import train_epochs
from exaudit_trainer.task.presets import find_preset
from exaudit_trainer.task.task import Choices

STEPS = 40


def epoch_minutes(settings: Settings, work: Path) -> dict[str, float]:
    """Return the minutes that each phase's steps would take for one epoch."""
    prepare_torch(settings)
    preset = find_preset("default", base_epochs=1, fine_tune_epochs=1)
    generator = Generator()
    labels = generator.labels(TRAIN_NOTES, with_every_label=True)
    learnt = np.flatnonzero(np.bincount(np.concatenate(labels)) >= preset.min_notes_per_label)
    train = _dataset(generator, labels[: STEPS * preset.batch_size], learnt, preset.max_words)
    dev = _dataset(generator, labels[-preset.batch_size :], learnt, preset.max_words)
    torch.manual_seed(0)
    embeddings = torch.randn(preset.max_words + 1, preset.embedding_size) / 5
    embeddings[PADDING_ID] = 0
    network = MultiBlade(embeddings, preset.filters, len(learnt), preset.dropout).to(settings.device)
    minutes = {}
    for phase in Phase:
        learner = BladeLearner(network, phase, train, dev, Choices(preset), work)
        minutes[phase.stage] = _step_seconds(learner) * TRAIN_NOTES / preset.batch_size / 60
    return minutes


def _step_seconds(learner: BladeLearner) -> float:
    """The loop looks at each step's loss, and so waits for the GPU before it reports."""
    times = []
    train_epochs(learner, lambda *report: times.append(time.perf_counter()))
    learner.finish()
    return float(statistics.median(np.diff(times)))


def _dataset(generator: Generator, labels: list[Ints], learnt: Ints, words: int) -> Dataset:
    """Make notes in which a word's id follows its rank, and all the rarest words share one."""
    ids = [(generator.note(own) + 1).clip(max=words) for own in labels]
    gold = np.stack([np.bincount(own, minlength=LABELS)[learnt] > 0 for own in labels])
    return Dataset(ids, csr_array(gold))
