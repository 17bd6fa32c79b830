"""Training one InfoCal or BERT model, from a task with one label."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from exaudit.errors import InvalidInput, missing_extra
from exaudit.model.bundle_writer import BundleContent, write_bundle
from exaudit.model.loading import load_model
from exaudit.model.vocabulary import Vocabulary
from exaudit.observability.progress import Progress, no_progress
from exaudit.settings import Settings
from exaudit_trainer.binary.infocal_encoder import EncoderVectors
from exaudit_trainer.binary.infocal_learner import InfoCalLearner
from exaudit_trainer.binary.infocal_vectors import Word2VecVectors, WordVectors
from exaudit_trainer.binary.learner import BinaryLearner
from exaudit_trainer.binary.options import DEFAULT_ENCODER, BinaryOptions
from exaudit_trainer.blade.export import export_mismatch
from exaudit_trainer.common import metrics
from exaudit_trainer.common.checkpoint import Checkpoint
from exaudit_trainer.common.devices import prepare_torch
from exaudit_trainer.common.encoder import FrozenEncoder
from exaudit_trainer.common.logits import logits_of
from exaudit_trainer.common.loop import train_epochs
from exaudit_trainer.common.publishing import TrainedModel, TrainingSummary, train_and_publish
from exaudit_trainer.common.word_vectors import build_vocabulary
from exaudit_trainer.task.task import Task

AGREEING_SHARE = 0.9
"""The export must agree with PyTorch on this share of dev. Rounding may move a word across InfoCal's cut."""


def require_one_label(task: Task) -> None:
    """Refuse a task that has several labels, or no notes without its label."""
    if not task.is_binary:
        raise InvalidInput(
            "NOT_BINARY",
            f"That method learns one label, and the corpus has {len(task.labels):,}; choose one with --label.",
        )
    if any(task.gold(notes)[:, 0].all() for notes in (task.train, task.with_all_dev().dev)):
        raise InvalidInput("NO_LABELS", "Every train or dev note has the label; add notes without it.")


class BinaryTraining:
    """Making one of these refuses a task or an encoder that cannot be used, and writes nothing."""

    def __init__(self, task: Task, method: str, options: BinaryOptions, settings: Settings, progress: Progress) -> None:
        require_one_label(task)
        self.task = task.with_all_dev()
        self._options = options
        self._fingerprints: list[str] = []
        self._settings = settings
        self._progress = progress
        self._dev_gold = self.task.gold(self.task.dev)[:, :1]
        self._vocabulary = Vocabulary([])
        self._model_settings = task.model_settings().model_copy(
            update={"method": method, "preset": method, "filters": {}, "keep_share": options.keep_share}
        )
        torch.manual_seed(task.choices.seed)
        self._learner = self._make_infocal() if method == "infocal" else self._make_bert()

    def run(self, work: Path, resume: bool) -> TrainedModel:
        """Train the model in the folder `work`, and return it once ONNX Runtime has agreed with PyTorch on it."""
        learner = self._learner.to(self._settings.device)
        checkpoint = Checkpoint.of_task(
            self.task, work, self._model_settings.method, self._options, *self._fingerprints
        )
        saved = checkpoint.load(resume)
        learner.prepare(work, self._progress)
        if not saved:
            learner.pretrain(self._progress)
        train_epochs(learner, self._progress, checkpoint, saved)
        return self._export(work)

    def _export(self, work: Path) -> TrainedModel:
        """Check a draft of the bundle against PyTorch, and tune the threshold on the draft's own logits."""
        task = self.task
        self._progress("exporting", 0, 1)
        with torch.no_grad():
            expected = self._learner.dev_logits()
        parts = self._learner.export()
        draft = task.with_note_digests(BundleContent(self._model_settings, self._vocabulary, task.labels, parts))
        logits = logits_of(load_model(write_bundle(work, draft), self._settings), task.dev)
        if np.isclose(logits[:, 0], expected, atol=1e-2).mean() < AGREEING_SHARE:
            raise export_mismatch("logits")
        threshold = metrics.best_threshold(self._dev_gold, logits)
        self._progress("exporting", 1, 1)
        content = replace(draft, settings=draft.settings.model_copy(update={"threshold": threshold}))
        dev_micro_f1 = metrics.set_figures(self._dev_gold, logits > threshold).f1
        return TrainedModel(content, len(task.train), len(task.dev), dev_micro_f1)

    def _make_infocal(self) -> BinaryLearner:
        task = self.task
        preset = task.choices.preset
        self._vocabulary = build_vocabulary([note.text for note in task.train], preset)
        return InfoCalLearner(task, self._vocabulary, self._make_vectors(), self._options)

    def _make_vectors(self) -> WordVectors:
        if not self._options.encoder:
            return Word2VecVectors(len(self._vocabulary), self.task.choices)
        encoder = FrozenEncoder.load(self._options.encoder, self._settings, self._progress)
        self._fingerprints.append(encoder.fingerprint)
        self._model_settings = self._model_settings.model_copy(update={"encoder": encoder.settings})
        return EncoderVectors(encoder, self.task)

    def _make_bert(self) -> BinaryLearner:
        if not find_spec("transformers"):
            raise missing_extra("bert")
        from exaudit_trainer.binary.bert_learner import BertLearner

        self._options = replace(self._options, encoder=self._options.encoder or DEFAULT_ENCODER)
        learner = BertLearner(self.task, self._options)
        self._model_settings = self._model_settings.model_copy(update={"chunk_pieces": learner.chunk_pieces})
        return learner


def train_binary(training: BinaryTraining, out: Path, settings: Settings, resume: bool = False) -> TrainingSummary:
    """Train InfoCal or BERT into the model folder `out`. Such a model shows no precedents, so no note is stored."""
    prepare_torch(settings)
    return train_and_publish(lambda folder: training.run(folder.training, resume), out, settings, no_progress)
