"""Which of the phrases that share a note with a label earned it. Nobody says, so they compete for the credit.

R notes, P phrases, C labels, E (phrase, label) pairs.
"""

import numpy as np
from scipy.sparse import csr_array

from exaudit.model.arrays import Floats, Ints
from exaudit_trainer.terms.phrases.products import sums_at, with_types

MAX_NOTES_PER_LABEL = 200
"""A commoner label's credit is estimated from this many of its notes, which bounds the time on a large corpus."""
ROUNDS = 3
TINY = 1e-8


class Competition:
    """The pairs of `labels` [E], which ascend, and `phrases` [E], in the notes of `coded` [C, R] and `has` [R, P]."""

    def __init__(self, coded: csr_array, has: csr_array, labels: Ints, phrases: Ints) -> None:
        entries = coded.tocoo()
        notes_with_label = np.diff(coded.indptr)[entries.row]
        steps = -(-notes_with_label // MAX_NOTES_PER_LABEL)
        sampled = (np.arange(coded.nnz) - coded.indptr[entries.row]) % steps == 0
        self._coded = (entries.row[sampled], entries.col[sampled])
        self._notes_stood_for = steps[sampled].astype(np.float32)
        self._label_count = coded.shape[0]
        self._has = has
        self._notes_by_phrase = _transposed(has)
        self._labels = labels
        self._phrases = phrases

    def credit(self, claims: Floats) -> Floats:
        """Return each pair's credit [E]. Each label of each note shares one credit in proportion to `claims` [E]."""
        note_count, phrase_count = self._has.shape
        table = csr_array((claims, (self._labels, self._phrases)), shape=(self._label_count, phrase_count))
        totals = sums_at(table, self._notes_by_phrase, *self._coded)
        shares = csr_array((self._notes_stood_for / (totals + TINY), self._coded), (self._label_count, note_count))
        credit: Floats = claims * sums_at(shares, self._has, self._labels, self._phrases)
        return credit

    def settle(self, start: Floats, prior: Floats) -> Floats:
        """Return the share [E] of each phrase's notes in which it earns the label, after some rounds from `start`.

        A phrase that earns much elsewhere claims less in the next round, so each tends to end up with one label.
        """
        notes_with_phrase = np.diff(self._notes_by_phrase.indptr)[self._phrases]
        earned = start
        for _ in range(ROUNDS):
            loyalty = earned / np.bincount(self._phrases, earned)[self._phrases]
            claims = (earned * prior * np.sqrt(loyalty)).astype(np.float32)
            earned = (self.credit(claims) / (notes_with_phrase + 1) + TINY).astype(np.float32)
        return earned


def _transposed(has: csr_array) -> csr_array:
    """Transpose a matrix whose entries are all 1. The two share their values, which are half of the memory."""
    pattern = with_types(has, bool, has.indices.dtype).T.tocsr()
    return csr_array((has.data, pattern.indices, pattern.indptr), shape=pattern.shape)
