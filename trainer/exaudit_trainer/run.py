"""One model from one corpus: the network, then the phrases, their weights and the threshold."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array

from exaudit.errors import InvalidInput
from exaudit.messages import LabelInfo
from exaudit.model.arrays import Bools, Floats
from exaudit.model.blade import Blade
from exaudit.model.bundle import BundleContent, ModelSettings, write_bundle
from exaudit.model.loading import Model
from exaudit.model.phrases import PhraseTable
from exaudit.notes.corpus import Corpus, deal, with_any_label
from exaudit.notes.note import CodedNote, text_digest
from exaudit.progress import Progress
from exaudit.settings import Settings
from exaudit_trainer import metrics
from exaudit_trainer.blade import MultiBlade
from exaudit_trainer.checkpoint import Checkpoint
from exaudit_trainer.dataset import encode
from exaudit_trainer.embeddings import build_vocabulary, word_vectors
from exaudit_trainer.export import check_export, network_content
from exaudit_trainer.fit import Fit, Phase, predict
from exaudit_trainer.matrices import on_disk, sparse_gold
from exaudit_trainer.mixing import fit_mix
from exaudit_trainer.phrases.table import learn_phrases
from exaudit_trainer.presets import Preset

CHECKED_NOTES = 16
MIN_NETWORK_LABELS = 50
"""However rare: without labels to learn, the network's exemplars would mean nothing."""
MIN_DEV_TO_RESERVE = 60
Watcher = Callable[[Phase, MultiBlade], None]
"""Shown the network at the end of each phase."""


@dataclass(frozen=True)
class Choices:
    preset: Preset
    seed: int = 0
    top_labels: int | None = None
    drop_unlabelled: bool = False
    label: str = ""
    """Makes a binary task of this label."""

    @property
    def labels_kept(self) -> int | None:
        """None unless some labels are set aside."""
        return 1 if self.label else self.top_labels

    def settings(self) -> ModelSettings:
        return ModelSettings(
            preset=self.preset.name,
            tokenizer=self.preset.tokenizer,
            filters=self.preset.filters,
            seed=self.seed,
            top_labels=self.labels_kept,
            drop_unlabelled=self.drop_unlabelled,
        )


@dataclass(frozen=True)
class Task:
    """What any method may learn from."""

    train: list[CodedNote]
    dev: list[CodedNote]
    """For tuning."""
    reserved: list[CodedNote]
    """The rest of dev, which nothing is fitted to."""
    labels: list[LabelInfo]
    choices: Choices

    @property
    def names(self) -> list[str]:
        return [info.label for info in self.labels]

    def gold(self, notes: Sequence[CodedNote]) -> Bools:
        gold: Bools = self.sparse_gold(notes).toarray()
        return gold

    def sparse_gold(self, notes: Sequence[CodedNote]) -> csr_array:
        """With further columns for the labels that no method can know."""
        return sparse_gold(notes, metrics.with_unknown(notes, self.names, self.choices.labels_kept))

    def judged_by(self, test: Sequence[CodedNote]) -> list[CodedNote]:
        """The test notes, under the same choices."""
        kept = with_any_label(test, set(self.names)) if self.choices.drop_unlabelled else list(test)
        if not any(note.labels for note in kept):
            raise InvalidInput("NO_LABELS", "No test note has a label to judge by; give coded notes.")
        self.choices.preset.tokenizer.require_words(kept)
        return kept

    def with_all_dev(self) -> "Task":
        """For a model that calibrates no verdicts."""
        return replace(self, dev=[*self.dev, *self.reserved], reserved=[])

    def checkpoint(self, work: Path, *further_choices: object) -> Checkpoint:
        splits = [[(text_digest(note.text), note.labels) for note in notes] for notes in (self.train, self.dev)]
        fingerprint = hashlib.sha256(repr((self.choices, splits, *further_choices)).encode()).hexdigest()
        return Checkpoint(work / "checkpoint.pt", fingerprint)

    def sealed(self, content: BundleContent) -> BundleContent:
        """With the record of which notes the model has seen."""
        trained_on, tuned_on = (frozenset(text_digest(note.text) for note in notes) for notes in (self.train, self.dev))
        return replace(content, trained_on=trained_on, tuned_on=tuned_on)


def make_task(corpus: Corpus, choices: Choices) -> Task:
    if choices.label and (choices.top_labels or choices.drop_unlabelled):
        raise InvalidInput("BAD_ARGUMENTS", "--label keeps one label and every note; leave out the other label flags.")
    labels = [corpus.label(choices.label)] if choices.label else corpus.labels(choices.top_labels)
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
    halves = deal(corpus.dev, 2, choices.seed)
    tuning, reserved = (list(compress(corpus.dev, (half == which for half in halves))) for which in (0, 1))
    if choices.preset.reserves_dev and len(corpus.dev) >= MIN_DEV_TO_RESERVE and with_any_label(tuning, known):
        return Task(corpus.train, tuning, reserved, labels, choices)
    return Task(corpus.train, corpus.dev, [], labels, choices)


class Run:
    def __init__(self, task: Task, settings: Settings, progress: Progress) -> None:
        self._task, self._settings, self._progress = task, settings, progress
        self._preset, self._seed = task.choices.preset, task.choices.seed
        self._vocabulary = build_vocabulary([note.text for note in task.train], self._preset)
        self._frequencies = np.array([info.training_frequency for info in task.labels])
        learnt = max(int(np.sum(self._frequencies >= self._preset.min_notes_per_label)), MIN_NETWORK_LABELS)
        self._train, self._dev = (
            encode(notes, self._preset.tokenizer, self._vocabulary, task.names[:learnt])
            for notes in (task.train, task.dev)
        )

    def fit(
        self, work: Path, resume: bool, watch: Watcher | None = None, like: BundleContent | None = None
    ) -> tuple[BundleContent, float]:
        """The model, once ONNX Runtime has agreed with PyTorch on it, and its micro-F1 on dev.

        One that stands in for the model `like` has the same terms, so that their logits are on one scale.
        """
        task, phrases = self._task, None
        network = self._fit_network(task.checkpoint(work), resume, watch)
        if like.phrases if like else self._preset.phrases:
            network, phrases = self._add_phrases(network, work, even_if_no_better=like is not None)

        self._progress("exporting", 0, 1)
        draft = Blade(write_bundle(work, self._content(network, phrases)), self._settings)
        check_export(network, draft, [note.text for note in task.dev[:CHECKED_NOTES]])
        gold, logits = task.sparse_gold(task.dev), logits_on_disk(draft, task.dev, work)
        threshold = metrics.best_threshold(gold, logits) if self._preset.tune_threshold else 0.0
        self._progress("exporting", 1, 1)
        return self._content(_shifted(network, -threshold), phrases), metrics.micro_f1(gold, logits, threshold)

    def _fit_network(self, checkpoint: Checkpoint, resume: bool, watch: Watcher | None) -> MultiBlade:
        preset, words = self._preset, len(self._vocabulary)
        state = checkpoint.load(resume)
        if state:
            embeddings = torch.zeros(words, preset.embedding_size)
        else:
            embeddings = torch.from_numpy(word_vectors(self._train.ids, words, preset, self._seed, self._progress))
        torch.manual_seed(self._seed)
        model = MultiBlade(embeddings, preset.filters, self._train.gold.shape[1], preset.dropout)
        fit = Fit(model.to(self._settings.device), self._train, self._dev, preset, self._seed)
        if state:
            fit.restore(state)
        for phase in (Phase.BASE, Phase.FINE_TUNING):
            fit.run(checkpoint, self._progress, until=Phase(phase + 1))
            if watch:
                watch(phase, model)
        return model

    def _add_phrases(
        self, network: MultiBlade, work: Path, even_if_no_better: bool
    ) -> tuple[MultiBlade, PhraseTable | None]:
        task, gold = self._task, sparse_gold(self._task.dev, self._task.names)
        phrases = learn_phrases(task.train, task.labels, self._preset.tokenizer, self._seed, self._progress)
        best_phrases = on_disk((self._best_phrases(phrases, note.text) for note in task.dev), work)
        terms = predict(network, self._dev, self._preset.batch_size, work), best_phrases
        mix = fit_mix(*terms, gold, self._frequencies)
        if not even_if_no_better and mix.gain(*terms, gold, work) < self._preset.least_phrase_gain:
            return network, None
        return mix.weigh_network(network), phrases and mix.weigh_phrases(phrases)

    def _best_phrases(self, phrases: PhraseTable | None, text: str) -> Floats:
        best = np.zeros(len(self._task.labels), np.float32)
        if phrases:
            scores = phrases.score(text, self._preset.tokenizer(text))
            np.maximum.at(best, scores.labels, scores.values)
        return best

    def _content(self, network: MultiBlade, phrases: PhraseTable | None) -> BundleContent:
        content = network_content(network, self._task.choices.settings(), self._vocabulary, self._task.labels)
        return self._task.sealed(replace(content, phrases=phrases))


def logits_of(model: Model, notes: Sequence[CodedNote]) -> Floats:
    return np.stack([model.analyse(note.text).logits for note in notes])


def logits_on_disk(model: Model, notes: Sequence[CodedNote], work: Path) -> Floats:
    return on_disk((model.analyse(note.text).logits for note in notes), work)


@torch.no_grad()
def _shifted(network: MultiBlade, offset: float) -> MultiBlade:
    """The threshold goes into the global bias, so that 0 stays the boundary."""
    shifted = copy.deepcopy(network)
    shifted.global_head.bias.chunk(2)[0].add_(offset)
    return shifted
