"""Which phrases go with which labels in the training notes.

R notes, P phrases, W single words, C labels, E (phrase, label) pairs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from exaudit.model.arrays import Floats, Ints
from exaudit_trainer.terms.phrases.lexicon import Lexicon
from exaudit_trainer.terms.phrases.products import product_rows, sums_at, with_types

MAX_PAIRS_PER_LABEL = 2000
MAX_PAIRS = 5_000_000
"""Thousands of labels share this many pairs equally, which bounds the memory and the time of their features."""
MIN_STRENGTH = 0.08
MIN_SHARE_OF_BEST = 0.25
"""A pair also needs this share of the strength of its label's strongest."""
DESCRIBED_LIKENESS = 0.5
MIN_STRENGTH_IF_DESCRIBED = 0.02
"""This is enough for a phrase whose first word resembles one in the label's description."""


@dataclass(frozen=True)
class Pairs:
    """The pairs that are worth scoring, ordered by label and then by phrase. All arrays are [E]."""

    labels: Ints
    phrases: Ints
    both: Floats
    """How many notes have the phrase and the label."""
    strength: Floats
    """It grows with the share of the phrase's notes that have the label, and of the label's that have the phrase."""


class Counts:
    """How often phrases and labels occur in the training notes `rows`."""

    def __init__(self, lexicon: Lexicon, gold: csr_array, rows: Ints) -> None:
        self.lexicon = lexicon
        self._occurrences = lexicon.occurrences[rows]
        entries = (np.ones(self._occurrences.nnz, np.float32), self._occurrences.indices, self._occurrences.indptr)
        self.has_phrase = csr_array(entries, shape=self._occurrences.shape)
        self.coded = csr_array(gold[rows].T).astype(np.float32)
        """[C, R] 1 where a note has a label."""
        self.with_phrase = self.has_phrase.sum(axis=0)
        self.with_label = self.coded.sum(axis=1)

    def pairs(self, likeness: csr_array) -> Pairs:
        """Choose each label's strongest phrases. `likeness` [C, W] says how much a word resembles its description."""
        chosen = []
        most_pairs = min(MAX_PAIRS_PER_LABEL, MAX_PAIRS // len(self.with_label))
        first_words = self.lexicon.words[:, 0].copy()
        for label, (phrases, both) in enumerate(product_rows(self.coded, self.has_phrase)):
            strength = both / (self.with_phrase[phrases] + 1) * np.sqrt(both / (self.with_label[label] + 1))
            described = (likeness[label : label + 1].toarray()[0] > DESCRIBED_LIKENESS)[first_words[phrases]]
            needed = max(MIN_STRENGTH, MIN_SHARE_OF_BEST * strength.max(initial=0))
            kept = np.flatnonzero(strength >= np.where(described, MIN_STRENGTH_IF_DESCRIBED, needed))
            if len(kept) > most_pairs:
                order = np.lexsort((self.lexicon.lengths[phrases[kept]], -strength[kept], ~described[kept]))
                kept = kept[order[:most_pairs]]
            kept = kept[np.argsort(phrases[kept])]
            chosen.append((np.full(len(kept), label), phrases[kept], both[kept], strength[kept]))
        return Pairs(*map(np.concatenate, zip(*chosen, strict=True)))

    def mentions(self, pairs: Pairs) -> Floats:
        """Return how often [E] a note that has the pair's phrase and label has the phrase, on average."""
        occurrences = with_types(self._occurrences, np.float32, self._occurrences.indices.dtype)
        return sums_at(self.coded, occurrences, pairs.labels, pairs.phrases) / pairs.both
