"""Numbers that say whether a phrase names a label, or only happens to share some notes with it.

None depends on which phrase or label it is, so what is learnt from common labels holds for one with a single note.
"""

import numpy as np
from numpy.typing import ArrayLike

from exaudit.model.arrays import Floats, Ints
from exaudit.model.terms.phrases import MAX_WORDS
from exaudit.model.terms.phrases_context import Background, largest_in_groups
from exaudit_trainer.terms.phrases.counts import Counts, Pairs
from exaudit_trainer.terms.phrases.credit import Competition
from exaudit_trainer.terms.phrases.glossary import learn_meanings
from exaudit_trainer.terms.phrases.products import sums_at, values_at
from exaudit_trainer.terms.phrases.spelling import UNRELATED, Spelling

SMALL = 1e-4


class Features:
    """The pairs that some counts give, and their features. E pairs, W single words."""

    def __init__(self, counts: Counts, spelling: Spelling) -> None:
        self._counts = counts
        self._spelling = spelling
        self._lexicon = counts.lexicon
        pairs = counts.pairs(spelling.likeness)
        self.pairs = pairs
        self._label_best = largest_in_groups(pairs.labels, pairs.strength, len(counts.with_label))
        self._phrase_best = largest_in_groups(pairs.phrases, pairs.strength, len(self._lexicon.hashes))
        self._nearness_to_best = (pairs.strength / self._label_best[pairs.labels]) ** 4
        self._near_best_count = np.bincount(pairs.labels, self._nearness_to_best)
        self._with_word = counts.with_phrase[self._lexicon.word_phrases]
        self._mentions = counts.mentions(pairs)

        self._meanings = learn_meanings(counts, spelling)
        self._words_by_meaning = self._meanings.T.tocsr()
        words = self._lexicon.words[pairs.phrases]
        is_own_word = np.arange(MAX_WORDS) < self._lexicon.lengths[pairs.phrases, None]
        word_coverage = sums_at(spelling.word_shares, self._words_by_meaning, pairs.labels, words)
        self.coverage = (word_coverage * is_own_word).sum(axis=1).clip(max=1)
        """[E] How much of the label's description the phrase stands for."""

        competition = Competition(counts.coded, counts.has_phrase, pairs.labels, pairs.phrases)
        claims = self._nearness_to_best * (pairs.strength / self._phrase_best[pairs.phrases]) ** 2
        self._credit = competition.credit(claims)
        self._phrase_credit = np.bincount(pairs.phrases, self._credit, len(self._lexicon.hashes))
        self._word_credit = self._credit_words()
        precision = pairs.both / (counts.with_phrase[pairs.phrases] + 1)
        self._earned = competition.settle(precision, self._prior(words))
        self._label_best_earned = largest_in_groups(pairs.labels, self._earned, len(self._label_best))
        self._phrase_best_earned = largest_in_groups(pairs.phrases, self._earned, len(self._phrase_best))

    def of(self, chosen: Ints) -> Floats:
        """Return a row of features for each of `chosen`, which are ascending positions in `pairs`."""
        pairs = Pairs(*(array[chosen] for array in vars(self.pairs).values()))
        columns = [
            *self._from_counts(pairs, chosen),
            *self._from_competition(pairs, chosen),
            *self._from_earnings(pairs, chosen),
            *self._from_words(pairs),
            *self._from_similar_words(pairs),
            *self._from_description(pairs, chosen),
        ]
        return np.stack([np.asarray(column, np.float32) for column in columns], axis=1)

    def background(self) -> Background:
        """Return what these counts say of words and labels, for reading a phrase's context."""
        seen = np.flatnonzero(self._with_word)
        words = seen[np.argsort(self._lexicon.word_phrases[seen])]
        return Background(
            hashes=self._lexicon.hashes[self._lexicon.word_phrases[words]],
            commonness=np.log1p(self._with_word[words], dtype=np.float32),
            naming=np.sqrt(self._word_credit[words], dtype=np.float32),
            meanings=self._meanings[words],
            descriptions=self._spelling.descriptions,
            shares=self._spelling.shares,
            label_commonness=np.log1p(self._counts.with_label, dtype=np.float32),
        )

    def _from_counts(self, pairs: Pairs, chosen: Ints) -> list[ArrayLike]:
        """Describe how often the phrase and the label occur, together and apart."""
        counts = self._counts
        both = pairs.both
        with_phrase = counts.with_phrase[pairs.phrases]
        with_label = counts.with_label[pairs.labels]
        mentions = self._mentions[chosen]
        logarithms = np.log([pairs.strength, both, with_phrase, with_label, 1 + with_phrase - both, mentions])
        return [*logarithms, both / (with_phrase + 1), both / (with_label + 1)]

    def _from_competition(self, pairs: Pairs, chosen: Ints) -> list[ArrayLike]:
        """Describe whether the label has better phrases, and the phrase better labels."""
        label_best = self._label_best[pairs.labels]
        phrase_best = self._phrase_best[pairs.phrases]
        credit = self._credit[chosen]
        elsewhere = (self._phrase_credit[pairs.phrases] - credit).clip(0) / self._counts.with_phrase[pairs.phrases]
        logarithms = np.log([self._near_best_count[pairs.labels], credit / pairs.both + SMALL, elsewhere + 10 * SMALL])
        return [*logarithms, label_best, phrase_best, pairs.strength / label_best, pairs.strength / phrase_best]

    def _from_earnings(self, pairs: Pairs, chosen: Ints) -> list[ArrayLike]:
        """Describe what the pair earns once the competition has settled, beside its label's and its phrase's best."""
        earned = self._earned[chosen]
        label_best = self._label_best_earned[pairs.labels]
        phrase_best = self._phrase_best_earned[pairs.phrases]
        return [np.log(value + 10 * SMALL) for value in (earned, earned / label_best, earned / phrase_best)]

    def _from_words(self, pairs: Pairs) -> list[ArrayLike]:
        """Describe the phrase's words."""
        words = self._lexicon.words[pairs.phrases].T
        commonness = np.log(self._with_word + 1)[words]
        credit = np.log(self._word_credit + SMALL)[words]
        return [
            self._lexicon.lengths[pairs.phrases],
            commonness[0],
            commonness[-1],
            commonness.min(axis=0),
            np.log(self._spelling.letters[words].max(axis=0)),
            self._spelling.has_digit[words].any(axis=0),
            credit[0],
            credit[-1],
            credit.max(axis=0),
        ]

    def _from_similar_words(self, pairs: Pairs) -> list[ArrayLike]:
        """Describe how often other words that begin or end alike name a label, as those in "-itis" do."""
        words = self._lexicon.words[pairs.phrases].T
        credit = self._word_credit
        is_seen = self._with_word > 0
        columns: list[ArrayLike] = []
        for groups in (self._spelling.beginnings, self._spelling.endings):
            others = np.bincount(groups, is_seen)[groups] - is_seen
            mean = (np.bincount(groups, credit)[groups] - credit + credit.mean()) / (others + 1)
            columns.append(np.log(mean + 10 * SMALL)[words].max(axis=0))
        return columns

    def _from_description(self, pairs: Pairs, chosen: Ints) -> list[ArrayLike]:
        """Describe how the phrase's words resemble the label's description, in spelling and in meaning."""
        spelling = self._spelling
        words = self._lexicon.words[pairs.phrases]
        likeness = values_at(spelling.likeness, pairs.labels, words).T.clip(min=UNRELATED)
        meaning = sums_at(spelling.word_shares.sign(), self._words_by_meaning, pairs.labels, words).T.clip(max=1)
        return [
            likeness.max(axis=0),
            np.minimum(likeness[0], likeness[-1]),
            meaning.max(axis=0),
            np.minimum(meaning[0], meaning[-1]),
            self.coverage[chosen],
            spelling.is_described[pairs.labels],
        ]

    def _prior(self, words: Ints) -> Floats:
        """Say how much [E] each phrase looks like its label's name: short, repeated, described and seldom missing."""
        pairs = self.pairs
        recall = pairs.both / (self._counts.with_label[pairs.labels] + 1)
        naming = np.sqrt(self._word_credit[words].max(axis=1) + 0.05)
        lengths = self._lexicon.lengths[pairs.phrases]
        prior: Floats = np.exp(4 * self.coverage) * recall * self._mentions * naming / lengths
        return prior

    def _credit_words(self) -> Floats:
        """Return the share [W] of each word's notes in which it helps to name a label."""
        lexicon = self._lexicon
        credit = self._phrase_credit[:, None] * (np.arange(MAX_WORDS) < lexicon.lengths[:, None])
        notes = self._with_word
        share: Floats = np.minimum(np.bincount(lexicon.words.ravel(), credit.ravel(), len(notes)) / (notes + 1), 1)
        return share
