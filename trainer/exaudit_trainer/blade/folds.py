"""`train --folds`: what the model would have made of each training note, had it not been trained on it."""

import shutil
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from exaudit.calibration.observations import Observations, concatenate_rows, observe
from exaudit.errors import InvalidInput
from exaudit.index import build
from exaudit.index.index import Index
from exaudit.messages import Provenance
from exaudit.model.arrays import Bools, Floats
from exaudit.model.blade import Blade
from exaudit.model.bundle import Bundle
from exaudit.model.bundle_writer import BundleContent, write_bundle
from exaudit.model.withholding import WITHHELD_LOGIT
from exaudit.notes.corpus import partition_by_patient
from exaudit.notes.note import CodedNote, text_digest
from exaudit.observability.progress import Progress
from exaudit.release.folder import FOLD_AUDITS, ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.blade.encoder_input import EncoderInput
from exaudit_trainer.blade.training import BladeTraining
from exaudit_trainer.common.matrices import on_disk
from exaudit_trainer.task.task import Task

AUDITED_NOTES = 3000
"""At most this many training notes are audited, over all the folds."""
INDEXES = Path(FOLD_AUDITS, "folds")
"""Where a fold's notes are indexed, in the part of the training folder that erasure clears."""


class Folds:
    """The training notes, split by patient. Each fold is held out of one more model."""

    def __init__(
        self, task: Task, count: int, settings: Settings, progress: Progress, encoder: EncoderInput | None = None
    ) -> None:
        self._task = task
        self._count = count
        self._progress = progress
        # The folds' indexes are thrown away, so none is put on a server.
        self._settings = settings.model_copy(update={"qdrant_url": None, "database_url": None})
        self._patients = np.array(partition_by_patient(task.train, len(task.train), task.choices.seed))
        if self._patients.max() + 1 < count:
            raise InvalidInput("TOO_FEW_NOTES", f"Training has fewer patients than {count} folds; ask for fewer.")
        self._held_out = [self._patients % count == fold for fold in range(count)]
        self._trainings = [
            BladeTraining(_without(task, held_out), self._settings, self._progress_of(fold), encoder)
            for fold, held_out in enumerate(self._held_out)
        ]

    def add_to(self, content: BundleContent, work: Path, resume: bool) -> BundleContent:
        """Train each fold's model, and add their logits and audits of the held-out notes to the final model."""
        bundles = [self._train_fold(fold, content, work, resume) for fold in range(self._count)]
        final = Blade(write_bundle(work, content), self._settings)
        logits: dict[bytes, Floats] = {}
        scales = []
        for bundle, held_out in zip(bundles, self._held_out, strict=True):
            model = Blade(bundle, self._settings)
            scale = self._scale(model, final)
            logits |= _scaled_logits(model, scale, list(compress(self._task.train, held_out)), work)
            scales.append(scale)
        for bundle in bundles:
            bundle.fold_logits = logits
        try:
            audits = [self._audit(fold, bundle, work / INDEXES) for fold, bundle in enumerate(bundles)]
        finally:
            shutil.rmtree(work / INDEXES, ignore_errors=True)
        for observations, scale in zip(audits, scales, strict=True):
            observations["logit"] *= scale
        return replace(content, fold_logits=logits, fold_audits=concatenate_rows(audits))

    def _train_fold(self, fold: int, final: BundleContent, work: Path, resume: bool) -> Bundle:
        fold_work = work / f"fold-{fold + 1}-of-{self._count}"
        model = self._trainings[fold].run(fold_work, resume, like=final)
        return write_bundle(fold_work, model.content)

    def _scale(self, model: Blade, final: Blade) -> np.float32:
        """Return the factor that puts a fold's logits on the final model's scale.

        Weighing the terms calibrates logits. A network's own grow with its epochs, which differ from fold to fold.
        """
        if final.sparse_terms:
            return np.float32(1)
        return np.float32(self._dev_deviation(final) / self._dev_deviation(model))

    def _dev_deviation(self, model: Blade) -> float:
        """Return the standard deviation of all the model's logits on dev, holding one note's at a time."""
        rows = (model.score_words(note.text).logits for note in self._task.dev)
        means, variances = np.array([(row.mean(), row.var()) for row in rows]).T
        return float(np.sqrt(means.var() + variances.mean()))

    def _audit(self, fold: int, bundle: Bundle, work: Path) -> Observations:
        """Audit a fold's notes in an index of the fold's own model.

        The final model has learnt these notes, so its vectors would give their codes away.
        """
        task = self._task
        progress = self._progress_of(fold)
        shutil.rmtree(work, ignore_errors=True)
        folder = ModelFolder(work)
        folder.make()
        folder.precedents.record([*task.train, *task.dev, *task.reserved], Provenance.HELD_OUT)
        model = Blade(bundle, self._settings)
        rows = np.flatnonzero(self._held_out[fold])
        rows = rows[np.argsort(self._patients[rows], kind="stable")][: AUDITED_NOTES // self._count]
        audits = []
        projection = build.learn_projection(model, folder.precedents, progress)
        with closing(Index.create(folder.indexes / "fold", model, projection, self._settings)) as index:
            build.catch_up(index, model, folder.precedents, progress)
            index.build_graph()
            for row in rows:
                note = task.train[row]
                patient = self._patients[row]
                audits.append(observe(note, model.score_text(note.text), patient, model, index, folder.precedents))
                progress("auditing", len(audits), len(rows))
        return concatenate_rows(audits)

    def _progress_of(self, fold: int) -> Progress:
        return lambda stage, done, total: self._progress(f"fold {fold + 1}: {stage}", done, total)


def _scaled_logits(model: Blade, scale: np.float32, notes: list[CodedNote], work: Path) -> dict[bytes, Floats]:
    """Score the notes, and return the logits of the site's own labels by the digest of each note's text."""
    own_count = len(model.bundle.own_labels)
    unscaled = (model.score_text(note.text).logits[:own_count] for note in notes)
    rows = on_disk((np.where(row == WITHHELD_LOGIT, row, scale * row) for row in unscaled), work)
    return {text_digest(note.text): row for note, row in zip(notes, rows, strict=True)}


def _without(task: Task, held_out: Bools) -> Task:
    """Take some notes out of a task's training notes.

    The labels keep their order. They are counted again, or their frequencies would give the held-out codes away.
    """
    train = list(compress(task.train, ~held_out))
    counts = Counter(label for note in train for label in note.labels)
    labels = [replace(info, training_frequency=counts[info.label]) for info in task.labels]
    return replace(task, train=train, labels=labels)
