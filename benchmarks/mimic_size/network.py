"""The cost of an epoch of the network that the whole corpus would have.

A share of the corpus has fewer words, and fewer labels with enough notes for the network. So its epochs say little, and
a few steps are timed at the full size instead, from random weights.
"""

import statistics
import time
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array

from benchmarks.mimic_size.corpus import DEV_NOTES, LABELS, TRAIN_NOTES, Generator
from benchmarks.mimic_size.stages import Cost
from benchmarks.scale.measuring import peak_memory
from exaudit.model.arrays import Ints
from exaudit.model.vocabulary import PADDING_ID
from exaudit.settings import Settings
from exaudit_trainer.blade.learner import BladeLearner, Phase
from exaudit_trainer.blade.network import MultiBlade
from exaudit_trainer.common.checkpoint import Checkpoint
from exaudit_trainer.common.dataset import Dataset
from exaudit_trainer.common.devices import prepare_torch
from exaudit_trainer.common.loop import train_epochs
from exaudit_trainer.task.presets import find_preset
from exaudit_trainer.task.task import Choices

STEPS = 6
TUNING_NOTES = DEV_NOTES // 2
TIMED_DEV_NOTES = 64


def project_epochs(work: Path) -> tuple[dict[str, Cost], int]:
    """Return each phase's projected time for an epoch with its measured memory, and how many labels the network has."""
    prepare_torch(Settings())
    preset = find_preset("default", base_epochs=1, fine_tune_epochs=1)
    generator = Generator()
    labels = generator.labels(TRAIN_NOTES, with_every_label=True)
    learnt = np.flatnonzero(np.bincount(np.concatenate(labels)) >= preset.min_notes_per_label)
    train = _dataset(generator, labels[: STEPS * preset.batch_size], learnt, preset.max_words)
    dev = _dataset(generator, labels[-TIMED_DEV_NOTES:], learnt, preset.max_words)
    torch.manual_seed(0)
    embeddings = torch.randn(preset.max_words + 1, preset.embedding_size) / 5
    embeddings[PADDING_ID] = 0
    network = MultiBlade(embeddings, preset.filters, len(learnt), preset.dropout)
    checkpoint = Checkpoint(work / "checkpoint.pt", "timing")
    costs = {
        phase.stage: _project_epoch(BladeLearner(network, phase, train, dev, Choices(preset), work), checkpoint)
        for phase in Phase
    }
    checkpoint.path.unlink()
    return costs, len(learnt)


def _project_epoch(learner: BladeLearner, checkpoint: Checkpoint) -> Cost:
    times = []
    with peak_memory() as peak:
        train_epochs(learner, lambda *report: times.append(time.process_time()), checkpoint)
        started = time.process_time()
        learner.measure_dev(epochs_done=1)
        dev_seconds = time.process_time() - started
        learner.finish()
    *steps, ending = np.diff(times)
    step_seconds = statistics.median(steps) * TRAIN_NOTES / learner.schedule.batch_size
    return Cost(step_seconds + ending + dev_seconds * (TUNING_NOTES / TIMED_DEV_NOTES - 1), peak.size)


def _dataset(generator: Generator, labels: list[Ints], learnt: Ints, words: int) -> Dataset:
    """Make notes in which a word's id follows its rank, and all the rarest words share one."""
    ids = [(generator.note(own) + 1).clip(max=words) for own in labels]
    gold = np.stack([np.bincount(own, minlength=LABELS)[learnt] > 0 for own in labels])
    return Dataset(ids, csr_array(gold))
