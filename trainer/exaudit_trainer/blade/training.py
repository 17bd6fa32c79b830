"""Training one multi-BLADE model: the network, then the sparse terms, their weights and the threshold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from exaudit.model.bundle_writer import BundleContent
from exaudit.observability.progress import Progress
from exaudit.settings import Settings
from exaudit_trainer.blade.draft import Draft
from exaudit_trainer.blade.encoder_input import EncoderInput
from exaudit_trainer.blade.encoder_network import EncodedDataset, EncoderBlade
from exaudit_trainer.blade.finishing import finish
from exaudit_trainer.blade.learner import BladeLearner, Phase, predict
from exaudit_trainer.blade.network import MultiBlade
from exaudit_trainer.blade.rescaling import with_every_label, with_label_weights
from exaudit_trainer.common.checkpoint import Checkpoint
from exaudit_trainer.common.dataset import encode
from exaudit_trainer.common.loop import train_epochs
from exaudit_trainer.common.matrices import on_disk
from exaudit_trainer.common.publishing import TrainedModel
from exaudit_trainer.common.word_vectors import build_vocabulary, word_vectors
from exaudit_trainer.task.task import Task
from exaudit_trainer.terms.registry import TRAINABLE_TERMS, TrainableTerm
from exaudit_trainer.terms.weights import BestScores, fit_term_weights, without_untouched_book_codes

MIN_NETWORK_LABELS = 50
"""The network learns this many labels however rare they are, or else its exemplars would mean nothing."""
PhaseCallback = Callable[[Phase, MultiBlade], None]
"""Is called with the network at the end of each phase."""


class BladeTraining:
    """Making one of these refuses a task that cannot be learnt, and writes nothing."""

    def __init__(self, task: Task, settings: Settings, progress: Progress, encoder: EncoderInput | None = None) -> None:
        self._encoder = encoder
        self._task = task
        self._settings = settings
        self._progress = progress
        self._preset = task.choices.preset
        self._vocabulary = build_vocabulary([note.text for note in task.train], self._preset)
        self._frequencies = np.array([info.training_frequency for info in task.labels])
        common_labels = int(np.sum(self._frequencies >= self._preset.min_notes_per_label))
        network_labels = task.names[: max(common_labels, MIN_NETWORK_LABELS)]
        self._train = encode(task.train, self._preset.tokenizer, self._vocabulary, network_labels)
        self._dev = encode(task.dev, self._preset.tokenizer, self._vocabulary, network_labels)

    def run(
        self,
        work: Path,
        resume: bool,
        after_phase: PhaseCallback | None = None,
        like: BundleContent | None = None,
    ) -> TrainedModel:
        """Train the model in the folder `work`, and return it once ONNX Runtime has agreed with PyTorch on it.

        A model that stands in for another is made `like` it, with the same terms and withholding the same codes,
        so that their logits are on one scale.
        """
        draft = Draft(self._task, self._vocabulary, self._train_network(work, resume, after_phase), self._encoder)
        if like:
            kinds = [kind for kind in TRAINABLE_TERMS if kind.part in like.parts]
        else:
            kinds = TRAINABLE_TERMS if self._preset.phrases else []
        if terms := [term for kind in kinds if (term := kind.learn(self._task, self._progress))]:
            draft = self._with_terms(draft, terms, work, even_if_no_better=like is not None)
        else:
            draft = replace(draft, network=with_every_label(draft.network, len(self._task.labels)))
        self._progress("exporting", 0, 1)
        model = finish(draft, work, self._settings, like.settings if like else None)
        self._progress("exporting", 1, 1)
        return model

    def _train_network(self, work: Path, resume: bool, after_phase: PhaseCallback | None) -> MultiBlade:
        further_choices = [self._encoder.encoder.fingerprint] if self._encoder else []
        checkpoint = Checkpoint.of_task(self._task, work, *further_choices)
        saved = checkpoint.load(resume)
        if self._encoder:
            self._train, self._dev = self._encoder.datasets(self._task, self._train, self._dev, self._progress)
        network = self._new_network(will_be_restored=saved is not None)
        for phase in Phase:
            if saved and saved["stage"] != phase.stage:
                continue  # the earlier run got past this phase
            learner = BladeLearner(network, phase, self._train, self._dev, self._task.choices, work)
            train_epochs(learner, self._progress, checkpoint, saved)
            learner.finish()
            saved = None
            if after_phase:
                after_phase(phase, network)
        return network

    def _new_network(self, will_be_restored: bool) -> MultiBlade:
        preset = self._preset
        seed = self._task.choices.seed
        words = len(self._vocabulary)
        if will_be_restored:
            embeddings = torch.zeros(words, preset.embedding_size)
        else:
            embeddings = torch.from_numpy(word_vectors(self._train.ids, words, preset, seed, self._progress))
        torch.manual_seed(seed)
        labels = self._train.gold.shape[1]
        if not isinstance(self._train, EncodedDataset):
            return MultiBlade(embeddings, preset.filters, labels, preset.dropout).to(self._settings.device)
        vectors = self._train.vectors
        network = EncoderBlade(embeddings, preset.filters, labels, preset.dropout, size=vectors[0].shape[1])
        network.standardise(vectors)
        return network.to(self._settings.device)

    def _with_terms(self, draft: Draft, terms: Sequence[TrainableTerm], work: Path, even_if_no_better: bool) -> Draft:
        """Weigh the sparse terms against the network on dev, and add them unless they gain too little."""
        task = self._task
        own_count = len(task.labels)
        scores = [_dev_scores(term, task, work) for term in terms]
        scores, labels = without_untouched_book_codes(scores, own_count, work)
        logits = predict(draft.network, self._dev, self._preset.batch_size, work)
        gold = task.sparse_gold(task.dev)[:, labels]
        weights = fit_term_weights(logits, scores, gold, self._frequencies)
        if not even_if_no_better and weights.gain(logits, scores, gold, work) < self._preset.least_phrase_gain:
            return draft
        parts = {term.part: term.export(own) for term, own in zip(terms, weights.terms, strict=True)}
        return replace(
            draft,
            network=with_label_weights(draft.network, weights.network[:own_count], weights.bias[:own_count]),
            term_parts={name: part for name, part in parts.items() if part is not None},
            untouched_logit=float(weights.bias[-1]) if task.book else 0.0,
        )


def _dev_scores(term: TrainableTerm, task: Task, work: Path) -> BestScores:
    return BestScores(on_disk((term.best_scores(note.text) for note in task.dev), work), term.floor, term.leads)
