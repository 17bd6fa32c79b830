"""The phrase term: the weight of the label's best known phrase that covers the token.

A phrase is one to three words of one clause. One that occurs in a single training note may be a name, so phrases
are known only by a keyed hash. P is the number of phrases in the table.
"""

import hashlib
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from exaudit.language.tokens import Tokens
from exaudit.model.arrays import Bools, Floats, Ints
from exaudit.model.bundle import Bundle
from exaudit.model.terms.phrases_context import Hashes, Matches, NoteWords
from exaudit.model.terms.phrases_rescoring import Rescorer
from exaudit.model.terms.scores import NO_SCORES, SparseScores, gather_scores
from exaudit.model.tokenized_note import TokenizedNote

MAX_WORDS = 3
SHORTEST_STEM = 4
"""With 3, as in bundles before format 3, "hives" is "HIV" and "AIDS" is "aid"."""
SIDE_WORD_SHARE = np.float32(0.99)
"""A phrase's longest word gets its whole weight and the others this share, so that the focus is not "of"."""

_CLAUSE_END = re.compile(r"[.,;:()]\s|\s\(|\n")
_LINE_BREAK = re.compile(r"[ \t]*\r?\n[ \t]*")
_WRAPPED_CAPITALS_LENGTH = 55
_ENDINGS = {letters: re.compile(rf"(?<=[^\W\d]{{{letters}}})[aeo]?s?$") for letters in (3, SHORTEST_STEM)}
_LAST_LETTERS = ("a", "e", "o", "s")
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def stem(word: str, shortest: int = SHORTEST_STEM) -> str:
    """Drop the commonest marks of number and gender in English and the Romance languages, if enough is left."""
    if not word.endswith(_LAST_LETTERS):
        return word
    ending = _ENDINGS[shortest].search(word, max(len(word) - 2, 0))
    return word[: ending.start()] if ending else word


def hash_stem(word_stem: str, key: bytes) -> bytes:
    return hashlib.blake2b(word_stem.encode(), key=key, digest_size=8).digest()


def _hash_word(word: str, key: bytes, shortest_stem: int) -> bytes:
    return hash_stem(stem(word, shortest_stem), key)


@dataclass(frozen=True)
class Phrases:
    """Every phrase of a note: its hash, its first token and its number of words."""

    hashes: Hashes
    starts: Ints
    lengths: Ints

    @property
    def tokens(self) -> Ints:
        """The tokens [phrases, MAX_WORDS] of each phrase. A shorter phrase repeats its last token."""
        return self.starts[:, None] + np.minimum(np.arange(MAX_WORDS), self.lengths[:, None] - 1)

    @property
    def words(self) -> NoteWords:
        hashes = self.hashes[self.lengths == 1]
        continues = np.zeros(len(hashes) + 1, np.bool_)
        continues[self.starts[self.lengths == 2] + 1] = True
        return NoteWords(hashes, continues)


def find_phrases(
    text: str, tokens: Tokens, key: bytes, shortest_stem: int = SHORTEST_STEM, hashed_words: Mapping[str, bytes] = {}
) -> Phrases:
    """Hash every phrase of a note. `hashed_words` saves hashing the words that it holds."""
    word_hashes = {word: hashed_words.get(word) or _hash_word(word, key, shortest_stem) for word in set(tokens.words)}
    words = np.frombuffer(b"".join(map(word_hashes.__getitem__, tokens.words)), "<u8")
    return join_words(words, clause_goes_on(text, tokens))


def join_words(words: Hashes, goes_on: Bools) -> Phrases:
    """Make a note's phrases from the hashes of its words. `goes_on` says whether each word's clause has another."""
    # Each round adds one word to the phrases of the round before.
    hashes = [words]
    starts = [np.arange(len(words))]
    for last_word in range(MAX_WORDS - 1):
        can_grow = goes_on[starts[-1] + last_word]
        starts.append(starts[-1][can_grow])
        hashes.append(hashes[-1][can_grow] * _HASH_MULTIPLIER + words[starts[-1] + last_word + 1])
    lengths = np.repeat(np.arange(1, MAX_WORDS + 1), list(map(len, starts)))
    return Phrases(np.concatenate(hashes), np.concatenate(starts), lengths)


def clause_goes_on(text: str, tokens: Tokens) -> Bools:
    """Say for each token whether the next is in its clause. Most gaps are one space, and need no closer look."""
    edges = np.fromiter(chain.from_iterable(tokens.spans), np.int64, 2 * len(tokens.spans))
    gaps = edges[1:-1].reshape(-1, 2)
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    goes_on = (gaps[:, 1] - gaps[:, 0] == 1) & (characters[gaps[:, 0]] == ord(" "))
    others = np.flatnonzero(~goes_on)
    goes_on[others] = [_goes_on(text, start, end) for start, end in gaps[others].tolist()]
    return np.append(goes_on, False)


def _goes_on(text: str, gap_start: int, gap_end: int) -> bool:
    """Say whether a clause goes on across a gap. A line break ends it, unless a margin seems to have made the break."""
    gap = text[gap_start:gap_end]
    if not _LINE_BREAK.fullmatch(gap):
        return not _CLAUSE_END.search(gap)
    line = text[max(0, gap_start - _WRAPPED_CAPITALS_LENGTH) : gap_start]
    is_full_line_of_capitals = len(line) == _WRAPPED_CAPITALS_LENGTH and "\n" not in line and line.isupper()
    return text[gap_end].islower() or is_full_line_of_capitals


@dataclass(frozen=True)
class PhraseTable:
    key: bytes
    hashes: Hashes
    """[P] In ascending order."""
    weights: csr_array
    """[P, C] No weight is negative."""
    shortest_stem: int = SHORTEST_STEM
    rescorer: Rescorer | None = None
    """Without one, a phrase has the same weight in every note."""

    def score(self, text: str, tokens: Tokens, hashed_words: Mapping[str, bytes] = {}) -> SparseScores:
        """Give each token, for each label, the weight of the best phrase that covers it."""
        if not len(self.hashes):
            return NO_SCORES
        phrases = find_phrases(text, tokens, self.key, self.shortest_stem, hashed_words)
        matches = self.match(phrases)
        weights = matches.weights
        if self.rescorer:
            weights = weights * self.rescorer.factors(matches, phrases.words)[matches.labels]

        letters = np.fromiter(map(len, tokens.words), np.int64, len(tokens.words))
        longest = reduce(np.maximum, letters[matches.tokens.T])
        owners, covered = matches.covered()
        shares = np.where(letters[covered] == longest[owners], 1, SIDE_WORD_SHARE)
        return gather_scores(matches.labels[owners], covered, weights[owners] * shares, np.maximum)

    def match(self, phrases: Phrases) -> Matches:
        """Look up a note's phrases. The table may not be empty."""
        rows = np.searchsorted(self.hashes, phrases.hashes).clip(max=len(self.hashes) - 1)
        is_known = self.hashes[rows] == phrases.hashes
        rows = rows[is_known]
        found = self.weights[rows].tocoo()
        tokens = phrases.tokens[is_known].take(found.row, axis=0)
        return Matches(found.col.astype(np.int64), rows[found.row], found.data, tokens)

    def scaled(self, scales: Floats) -> Self:
        """Return the table with each label's scores multiplied by `scales` [C], which are above 0."""
        rescorer = replace(self.rescorer, scales=self.rescorer.scales * scales) if self.rescorer else None
        return replace(self, weights=self.weights.multiply(scales).tocsr(), rescorer=rescorer)

    def to_bytes(self) -> bytes:
        """Write arrays in a row: the key, the hashes, the places and values of the weights, and the rescorer's."""
        entries = self.weights.tocoo()
        places = np.array(entries.coords, np.int32)
        arrays: list[ArrayLike] = [np.frombuffer(self.key, np.uint8), self.hashes, places, entries.data]
        if self.rescorer:
            arrays.extend(self.rescorer.to_arrays())
        buffer = io.BytesIO()
        for array in arrays:
            np.save(buffer, array, allow_pickle=False)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, labels: int) -> Self:
        buffer = io.BytesIO(content)
        arrays = []
        while buffer.tell() < len(content):
            arrays.append(np.load(buffer, allow_pickle=False))
        key, hashes, places, values, *further = arrays
        weights = csr_array((values, tuple(places)), shape=(len(hashes), labels))
        return cls(key.tobytes(), hashes, weights, rescorer=Rescorer.from_arrays(further) if further else None)


class PhraseTerm:
    name: ClassVar[str] = "phrase"
    part: ClassVar[str] = "phrases.npy"
    stage: ClassVar[str] = "phrases"

    def __init__(self, bundle: Bundle) -> None:
        shortest_stem = bundle.settings.shortest_stem
        table = PhraseTable.from_bytes(bundle.read(self.part), len(bundle.own_labels))
        self._table = replace(table, shortest_stem=shortest_stem)
        # The vocabulary is hashed once here, and not again for each note.
        self._hashed_words = {word: _hash_word(word, table.key, shortest_stem) for word in bundle.vocabulary.words}

    def score(self, note: TokenizedNote) -> SparseScores:
        return self._table.score(note.text, note.tokens, self._hashed_words)
