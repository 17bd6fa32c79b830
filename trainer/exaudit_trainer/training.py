"""`exaudit train`: from a corpus to a bundle, precedents and an index."""

import hashlib
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from exaudit.errors import InvalidInput, WrongState
from exaudit.index.folder import ModelFolder
from exaudit.index.index import check_store
from exaudit.index.keeper import Keeper
from exaudit.messages import LabelInfo, Provenance
from exaudit.model.blade import Blade
from exaudit.model.bundle import ModelSettings, publish_bundle
from exaudit.model.tokens import Vocabulary
from exaudit.notes.corpus import Corpus, with_any_label
from exaudit.notes.note import text_digest
from exaudit.progress import Progress, no_progress
from exaudit.settings import Settings
from exaudit_trainer import metrics
from exaudit_trainer.blade import MultiBlade
from exaudit_trainer.checkpoint import Checkpoint
from exaudit_trainer.dataset import Dataset, encode
from exaudit_trainer.embeddings import build_vocabulary, word_vectors
from exaudit_trainer.export import check_export, export
from exaudit_trainer.fit import Fit, predict
from exaudit_trainer.presets import Preset

CHECKED_NOTES = 16


@dataclass(frozen=True)
class Choices:
    preset: Preset
    seed: int = 0
    top_labels: int | None = None
    drop_unlabelled: bool = False


@dataclass(frozen=True)
class Trained:
    model_version: str
    released: bool
    labels: int
    train_notes: int
    dev_notes: int
    dev_micro_f1: float


def train(
    corpus: Corpus,
    out: Path,
    choices: Choices,
    settings: Settings,
    resume: bool = False,
    progress: Progress = no_progress,
) -> Trained:
    """Whatever can be refused is refused before `out` is touched."""
    corpus, labels = _select(corpus, choices)
    vocabulary = build_vocabulary([note.text for note in corpus.train], choices.preset)
    device = _prepare_torch(settings)
    check_store(settings)
    folder = ModelFolder(out)
    folder.make()

    with folder.lock("training"):
        checkpoint = Checkpoint(folder.training / "checkpoint.pt", _fingerprint(corpus, choices))
        run = _Run(corpus, labels, vocabulary, choices)
        model = run.fit(checkpoint, resume, device, progress)
        dev_micro_f1 = _set_threshold(model, run.dev, choices.preset)
        model_version = run.export(model, folder, settings, progress)

        folder.precedents.record(corpus.train, Provenance.TRAINED)
        folder.precedents.record(corpus.dev, Provenance.HELD_OUT)
        release = Keeper(folder, settings, progress).admit(model_version)
        shutil.rmtree(folder.training)

    released = release.model_version == model_version
    return Trained(model_version, released, len(labels), len(corpus.train), len(corpus.dev), dev_micro_f1)


class _Run:
    def __init__(self, corpus: Corpus, labels: list[LabelInfo], vocabulary: Vocabulary, choices: Choices) -> None:
        self._corpus, self._labels, self._vocabulary, self._choices = corpus, labels, vocabulary, choices
        self.train, self.dev = (
            encode(notes, choices.preset.tokenizer, vocabulary, [info.label for info in labels])
            for notes in (corpus.train, corpus.dev)
        )

    def fit(self, checkpoint: Checkpoint, resume: bool, device: torch.device, progress: Progress) -> MultiBlade:
        preset, seed, words = self._choices.preset, self._choices.seed, len(self._vocabulary)
        state = checkpoint.load(resume)
        if state:
            embeddings = torch.zeros(words, preset.embedding_size)
        else:
            embeddings = torch.from_numpy(word_vectors(self.train.ids, words, preset, seed, progress))
        torch.manual_seed(seed)
        model = MultiBlade(embeddings, preset.filters, len(self._labels), preset.dropout).to(device)
        fit = Fit(model, self.train, self.dev, preset, seed)
        if state:
            fit.restore(state)
        fit.run(checkpoint, progress)
        return model

    def export(self, model: MultiBlade, folder: ModelFolder, settings: Settings, progress: Progress) -> str:
        """The bundle joins the folder's models only once it has passed the check."""
        progress("exporting", 0, 1)
        choices, preset = self._choices, self._choices.preset
        model_settings = ModelSettings(
            preset=preset.name,
            tokenizer=preset.tokenizer,
            filters=preset.filters,
            seed=choices.seed,
            top_labels=choices.top_labels,
            drop_unlabelled=choices.drop_unlabelled,
        )
        trained_on = frozenset(text_digest(note.text) for note in self._corpus.train)
        draft = export(model, folder.training, model_settings, self._vocabulary, self._labels, trained_on)
        check_export(model, Blade(draft, settings), [note.text for note in self._corpus.dev[:CHECKED_NOTES]])
        progress("exporting", 1, 1)
        return publish_bundle(draft.path, folder.bundles).model_version


def _select(corpus: Corpus, choices: Choices) -> tuple[Corpus, list[LabelInfo]]:
    labels = corpus.labels(choices.top_labels)
    if not labels:
        raise InvalidInput("NO_LABELS", 'No training note has a label; give notes a list such as "labels": ["401.9"].')
    known = {info.label for info in labels}
    labelled_dev = with_any_label(corpus.dev, known)
    if not labelled_dev:
        raise InvalidInput(
            "NO_LABELS", "No dev note has a label that occurs in training, so no epoch could be chosen; add such notes."
        )
    if choices.drop_unlabelled:
        corpus = replace(corpus, train=with_any_label(corpus.train, known), dev=labelled_dev)
    choices.preset.tokenizer.require_words([*corpus.train, *corpus.dev, *corpus.left_out])
    return corpus, labels


def _prepare_torch(settings: Settings) -> torch.device:
    torch.set_num_threads(settings.threads)
    if settings.device == "cuda":
        if not torch.cuda.is_available():
            raise WrongState(
                "CUDA_UNAVAILABLE",
                "CUDA was asked for and PyTorch finds no device; install its CUDA build, or use --device cpu.",
            )
        # A seed gives one model only if sums on the GPU keep their order.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device(settings.device)


@torch.no_grad()
def _set_threshold(model: MultiBlade, dev: Dataset, preset: Preset) -> float:
    """Fold dev's best threshold into the global bias, so that 0 stays the boundary. Returns dev's micro-F1."""
    logits = predict(model, dev, preset.batch_size)
    threshold = metrics.best_threshold(dev.gold, logits) if preset.tune_threshold else 0.0
    model.global_head.bias[: logits.shape[1]] -= threshold
    return metrics.set_figures(dev.gold, logits > threshold).f1


def _fingerprint(corpus: Corpus, choices: Choices) -> str:
    splits = [[(text_digest(note.text), note.labels) for note in notes] for notes in (corpus.train, corpus.dev)]
    return hashlib.sha256(repr((choices, splits)).encode()).hexdigest()
