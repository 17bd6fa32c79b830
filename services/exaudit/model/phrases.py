"""The phrase term of a token score: the weight of the label's best known phrase that covers the token.

A phrase is one to three words of one clause. One that occurs in a single training note may be a name, so phrases
are known only by a keyed hash. N tokens, P phrases, E (phrase, label) entries.
"""

import hashlib
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from exaudit.model.arrays import Floats, Ints
from exaudit.model.tokens import Tokens

Hashes = NDArray[np.uint64]

MAX_WORDS = 3
SIDE_WORD_SHARE = np.float32(0.99)
"""A phrase's longest word gets its whole weight and the others this share, so that the focus is not "of"."""

_CLAUSE_END = re.compile(r"[.,;:()]\s|\s\(|\n")
_ENDING = re.compile(r"(?<=[^\W\d]{3})[aeo]?s?$")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def stem(word: str) -> str:
    """Drops the commonest marks of number and gender in English and the Romance languages."""
    return word[: found.start()] if (found := _ENDING.search(word, max(len(word) - 2, 0))) else word


@dataclass(frozen=True)
class Phrases:
    """Every phrase of a note."""

    hashes: Hashes
    starts: Ints
    lengths: Ints

    @property
    def tokens(self) -> Ints:
        """[phrases, MAX_WORDS] A shorter phrase repeats its last token."""
        return self.starts[:, None] + np.minimum(np.arange(MAX_WORDS), self.lengths[:, None] - 1)


def _digest(word: str, key: bytes) -> bytes:
    return hashlib.blake2b(stem(word).encode(), key=key, digest_size=8).digest()


def find_phrases(text: str, tokens: Tokens, key: bytes, known: Mapping[str, bytes] = {}) -> Phrases:
    digests = {word: known.get(word) or _digest(word, key) for word in set(tokens.words)}
    words = np.frombuffer(b"".join(map(digests.__getitem__, tokens.words)), "<u8")
    gaps = [text[end:start] for (_, end), (start, _) in pairwise(tokens.spans)]
    goes_on = np.array([gap == " " or not _CLAUSE_END.search(gap) for gap in gaps] + [False])
    hashes, starts = [words], [np.arange(len(words))]
    for last in range(MAX_WORDS - 1):
        longer = goes_on[starts[-1] + last]
        starts.append(starts[-1][longer])
        hashes.append(hashes[-1][longer] * _MIX + words[starts[-1] + last + 1])
    lengths = np.repeat(np.arange(1, MAX_WORDS + 1), list(map(len, starts)))
    return Phrases(np.concatenate(hashes), np.concatenate(starts), lengths)


@dataclass(frozen=True)
class PhraseScores:
    """A note's phrase term where it is not 0, by label and then by token."""

    labels: Ints
    tokens: Ints
    values: Floats

    def between(self, first_label: int, end_label: int) -> "PhraseScores":
        part = slice(*np.searchsorted(self.labels, [first_label, end_label]))
        return PhraseScores(self.labels[part], self.tokens[part], self.values[part])

    def of_label(self, label: int, length: int) -> Floats:
        """[N]"""
        scores, own = np.zeros(length, dtype=np.float32), self.between(label, label + 1)
        scores[own.tokens] = own.values
        return scores


NO_PHRASES = PhraseScores(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))


@dataclass(frozen=True)
class PhraseTable:
    key: bytes
    hashes: Hashes
    """[P] Ascending."""
    weights: csr_array
    """[P, labels] None is negative."""
    digests: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    def expecting(self, words: Iterable[str]) -> "PhraseTable":
        """The same table, which hashes these words now and not for each note."""
        return replace(self, digests={word: _digest(word, self.key) for word in words})

    def score(self, text: str, tokens: Tokens) -> PhraseScores:
        if not len(self.hashes):
            return NO_PHRASES
        phrases = find_phrases(text, tokens, self.key, self.digests)
        rows = np.searchsorted(self.hashes, phrases.hashes).clip(max=len(self.hashes) - 1)
        known = self.hashes[rows] == phrases.hashes
        found = self.weights[rows[known]].tocoo()
        covered = phrases.tokens[known][found.row]
        letters = np.array(list(map(len, tokens.words)))[covered]
        values = found.data[:, None] * np.where(letters == letters.max(axis=1, keepdims=True), 1, SIDE_WORD_SHARE)

        count = len(tokens.words)
        cells, cell_of = np.unique(found.col[:, None].astype(np.int64) * count + covered, return_inverse=True)
        best = np.zeros(len(cells), dtype=np.float32)
        np.maximum.at(best, cell_of.ravel(), values.ravel())
        return PhraseScores(cells // count, cells % count, best)

    def to_bytes(self) -> bytes:
        entries, buffer = self.weights.tocoo(), io.BytesIO()
        for array in (np.frombuffer(self.key, np.uint8), self.hashes, np.int32(entries.coords), entries.data):
            np.save(buffer, array, allow_pickle=False)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, labels: int) -> "PhraseTable":
        buffer = io.BytesIO(content)
        key, hashes, places, values = (np.load(buffer, allow_pickle=False) for _ in range(4))
        return cls(key.tobytes(), hashes, csr_array((values, tuple(places)), shape=(len(hashes), labels)))
