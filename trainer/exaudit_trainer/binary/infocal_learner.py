"""Training InfoCal: its losses, and steering the bottleneck to the share of words that the user wants kept."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus
from torch.nn.utils.rnn import pad_sequence

from exaudit.model.arrays import Floats
from exaudit.model.vocabulary import PADDING_ID, Vocabulary
from exaudit.notes.corpus import partition_by_patient
from exaudit.observability.progress import Progress
from exaudit_trainer.binary import infocal
from exaudit_trainer.binary.infocal import Words
from exaudit_trainer.binary.infocal_graphs import export_graphs
from exaudit_trainer.binary.infocal_vectors import WordVectors
from exaudit_trainer.binary.language_model import LanguageModel
from exaudit_trainer.binary.learner import MAX_GRADIENT_NORM, BinaryLearner
from exaudit_trainer.binary.options import BinaryOptions
from exaudit_trainer.binary.word_weights import ALL_NOTES, FOLDS, fold_word_weights
from exaudit_trainer.common.loop import Schedule, Step, descend
from exaudit_trainer.task.task import Task

EPOCHS = 8
PATIENCE = 8
BATCH_SIZE = 16
LEARNING_RATE = 2e-3
LANGUAGE_MODEL_EPOCHS = 2

KEEP_PRIOR = 0.01
"""The sparse prior of keeping a word."""
STEERING_RATE = 0.03
"""How fast the bottleneck's weight moves when too many words are kept, or too few."""
BOTTLENECK_RANGE = (1e-4, 10.0)
NARROWING_SHARE = 0.3
"""Over this share of training, the share of words to keep falls from a half to the user's."""

GAUSSIAN_WEIGHT = 1e-3
ADVERSARIAL_WEIGHT = 0.03
LANGUAGE_WEIGHT = 0.5
DEPARTURE_WEIGHT = 0.2
"""The selector pays this for departing from the words' weights. Left free, it learns its notes by heart."""


class InfoCalLearner(BinaryLearner):
    """A note is named by its position among the training notes and then dev's."""

    bottleneck_weight: Tensor
    word_weights: Tensor
    """[FOLDS + 1, words of the vocabulary]"""

    def __init__(self, task: Task, vocabulary: Vocabulary, vectors: WordVectors, options: BinaryOptions) -> None:
        super().__init__(task.gold(task.dev)[:, :1])
        tokenizer = task.choices.preset.tokenizer
        self._ids = [vocabulary.encode(tokenizer(note.text).words) for note in (*task.train, *task.dev)]
        self._train = range(len(task.train))
        self._dev = range(len(task.train), len(self._ids))
        self._gold = task.gold(task.train)[:, 0]
        train_folds = partition_by_patient(task.train, FOLDS, task.choices.seed)
        self._folds = np.array(train_folds + [ALL_NOTES] * len(task.dev))
        self._options = options

        self.vectors = vectors
        self.selector = infocal.Selector(vectors.size)
        self.predictor = infocal.Predictor(vectors.size, len(vocabulary))
        self.guider = infocal.Reader(vectors.size, 2 * infocal.FEATURE)
        self.discriminator = infocal.make_discriminator()
        self.language_model = LanguageModel(vectors.size)
        self.register_buffer("word_weights", torch.zeros(FOLDS + 1, len(vocabulary)))
        self.register_buffer("bottleneck_weight", torch.tensor(0.01))

        rate = options.learning_rate or LEARNING_RATE
        generator = nn.ModuleList([self.selector, self.predictor, self.guider])
        self._generator_optimizer = torch.optim.Adam(generator.parameters(), rate)
        self._discriminator_optimizer = torch.optim.Adam(self.discriminator.parameters(), rate)
        self.optimizers = [self._generator_optimizer, self._discriminator_optimizer]
        self.schedule = Schedule(
            stage="InfoCal",
            examples=len(task.train),
            batch_size=BATCH_SIZE,
            max_epochs=options.epochs or EPOCHS,
            patience=PATIENCE,
            seeds=(task.choices.seed,),
            later_epoch_wins_tie=True,
        )

    def prepare(self, work: Path, progress: Progress) -> None:
        self.vectors.prepare(work, progress)

    def pretrain(self, progress: Progress) -> None:
        train = self._ids[: len(self._train)]
        weights = fold_word_weights(train, self._gold, self._folds[self._train], self.word_weights.shape[1])
        self.word_weights.copy_(torch.from_numpy(weights))
        usual_weight = np.mean([np.abs(weights[ALL_NOTES, ids]).mean() for ids in train])
        self.selector.usual_weight.fill_(float(usual_weight) or 1.0)
        self.vectors.pretrain(train, progress)
        if self._options.language_model:
            batches = (notes for _ in range(LANGUAGE_MODEL_EPOCHS) for notes in _batches(self._train))
            self.language_model.pretrain(map(self._words, batches))

    def learn(self, step: Step) -> Tensor:
        words = self._words(step.examples)
        is_word = words.ids != PADDING_ID
        gold = words.weights.new_tensor(self._gold[step.examples])
        keep_logits = self.selector(words)
        kept = infocal.sample_mask(keep_logits) * is_word
        rationales = self._rationales(step.examples, words, kept > 0.5)
        feature = self.predictor.reader(rationales.vectors, kept)
        loss = cross_entropy(self.predictor.classify(feature, rationales, kept), gold)
        bottleneck_weight = self._steer_bottleneck(keep_logits[is_word], step.share_done)
        loss = loss + bottleneck_weight * infocal.bernoulli_divergence(keep_logits[is_word], KEEP_PRIOR).mean()
        departures = keep_logits - self.selector.salience(words)
        loss = loss + DEPARTURE_WEIGHT * departures[is_word].var(correction=0)
        if self._options.language_model:
            penalty = self.language_model.penalty(words.vectors, kept)
            loss = loss + LANGUAGE_WEIGHT * penalty.sum() / is_word.sum()
        if self._options.guider:
            loss = loss + self._guider_loss(words, feature, gold)
        return descend(self._generator_optimizer, loss, MAX_GRADIENT_NORM)

    def _guider_loss(self, words: Words, feature: Tensor, gold: Tensor) -> Tensor:
        """Take the discriminator's step, then return the guider's loss plus the predictor's for being told apart."""
        every_word = (words.ids != PADDING_ID).float()
        mean, log_variance = self.guider(words.vectors, every_word).chunk(2, dim=1)
        guide = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        on_guide = softplus(-self.discriminator(guide.detach()))
        on_feature = softplus(self.discriminator(feature.detach()))
        descend(self._discriminator_optimizer, (on_guide + on_feature).mean(), MAX_GRADIENT_NORM)
        return (
            cross_entropy(self.predictor.classify(guide, words, every_word), gold)
            + GAUSSIAN_WEIGHT * infocal.gaussian_divergence(mean, log_variance).mean()
            + ADVERSARIAL_WEIGHT * softplus(-self.discriminator(feature)).mean()
        )

    @torch.no_grad()
    def _steer_bottleneck(self, keep_logits: Tensor, share_done: float) -> Tensor:
        """Raise the bottleneck's weight if too many words are kept, lower it if too few are, and return it.

        The target falls from a half, since a predictor that sees few words from the start learns slowly.
        """
        keep_share = self._options.keep_share
        target = keep_share * (0.5 / keep_share) ** max(1 - share_done / NARROWING_SHARE, 0)
        excess = (keep_logits.sigmoid().mean() / target).log().clamp(-1, 1)
        self.bottleneck_weight.mul_((STEERING_RATE * excess).exp()).clamp_(*BOTTLENECK_RANGE)
        return self.bottleneck_weight.clone()

    def dev_logits(self) -> Floats:
        """Move the selector's cut so that it keeps the wanted share of dev's words, then predict from those."""
        keep_logits = []
        for words in map(self._words, _batches(self._dev)):
            keep_logits.append(self.selector(words)[words.ids != PADDING_ID])
        self.selector.cut += _cut_for_share(torch.cat(keep_logits).cpu().numpy(), self._options.keep_share)
        logits = []
        for notes in _batches(self._dev):
            words = self._words(notes)
            kept = (self.selector(words) >= 0) & (words.ids != PADDING_ID)
            logits.append(self.predictor(self._rationales(notes, words, kept), kept.float()))
        return torch.cat(logits).cpu().numpy()

    def export(self) -> dict[str, bytes]:
        graphs = export_graphs(self.selector, self.predictor, self.vectors, self.word_weights[ALL_NOTES])
        return graphs | self.vectors.parts()

    def _words(self, notes: Sequence[int]) -> Words:
        """Pad some notes into a batch. A training note gets the word weights that were learnt without it."""
        device = self.word_weights.device
        ids = pad_sequence([torch.from_numpy(self._ids[note]) for note in notes], batch_first=True).to(device)
        folds = torch.from_numpy(self._folds[notes]).to(device)
        return Words(ids, self.vectors.of_notes(notes, ids), self.word_weights[folds[:, None], ids])

    def _rationales(self, notes: Sequence[int], words: Words, kept: Tensor) -> Words:
        """Return a batch as the predictor may read it."""
        return words._replace(vectors=self.vectors.of_rationales(notes, words.ids, words.vectors, kept))


def _batches(notes: range) -> Iterator[range]:
    for first in range(0, len(notes), BATCH_SIZE):
        yield notes[first : first + BATCH_SIZE]


def _cut_for_share(logits: Floats, share: float) -> float:
    """Find a cut that keeps at most `share`. It lies between two logits, so that rounding moves no word across it."""
    values = np.unique(logits.round(4))
    last_dropped = min(int(np.searchsorted(values, np.quantile(logits, 1 - share) - 1e-4)), len(values) - 2)
    return float(values[max(last_dropped, 0) : last_dropped + 2].mean())
