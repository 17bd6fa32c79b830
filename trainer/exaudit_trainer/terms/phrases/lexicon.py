"""The phrases of the training notes, and which note has which.

R notes, P phrases, W single words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from exaudit.language.tokens import Tokenizer
from exaudit.model.arrays import Bools, Ints
from exaudit.model.terms.phrases import MAX_WORDS, Phrases, clause_goes_on, hash_stem, join_words, stem
from exaudit.model.terms.phrases_context import Hashes
from exaudit.observability.progress import Progress, no_progress

MAX_PHRASES = 2_000_000
"""A corpus with more phrases keeps those that are in most notes."""
HASHES_AT_ONCE = 4_000_000
MOST_OCCURRENCES = np.iinfo(np.uint16).max
STAGE = "reading phrases"


@dataclass(frozen=True)
class Lexicon:
    hashes: Hashes
    """[P] In ascending order."""
    lengths: Ints
    """[P] How many words each phrase has."""
    words: Ints
    """[P, MAX_WORDS] Positions in `stems`. A shorter phrase repeats its last word."""
    stems: list[str]
    """[W]"""
    word_phrases: Ints
    """[W] The phrase that is each word alone."""
    occurrences: csr_array
    """[R, P] How often a note has a phrase."""


@dataclass(frozen=True)
class _StemmedNote:
    stems: NDArray[np.int32]
    """Each token's position in the list of all stems."""
    goes_on: Bools
    """Whether the next token is in the same clause."""

    def phrases(self, stem_hashes: Hashes) -> Phrases:
        return join_words(stem_hashes[self.stems], self.goes_on)


def read_lexicon(texts: Sequence[str], tokenizer: Tokenizer, key: bytes, progress: Progress = no_progress) -> Lexicon:
    """Stem the notes, choose the phrases that are in most of them, and count those in each note."""
    notes, stems = _stem_notes(texts, tokenizer, progress)
    stem_hashes = np.frombuffer(b"".join(hash_stem(word, key) for word in stems), "<u8")
    hashes = _commonest([_distinct(note.phrases(stem_hashes).hashes) for note in notes])

    lengths = np.zeros(len(hashes), np.int64)
    words = np.zeros((len(hashes), MAX_WORDS), np.int64)
    phrases_by_note = []
    counts_by_note = []
    for done, note in enumerate(notes, len(notes) + 1):
        found = note.phrases(stem_hashes)
        distinct, firsts, counts = np.unique(found.hashes, return_index=True, return_counts=True)
        rows, is_kept = _look_up(distinct, hashes)
        is_new = is_kept & (lengths[rows] == 0)
        lengths[rows[is_new]] = found.lengths[firsts[is_new]]
        words[rows[is_new]] = note.stems[found.tokens[firsts[is_new]]]
        phrases_by_note.append(rows[is_kept].astype(np.int32))
        counts_by_note.append(counts[is_kept].clip(max=MOST_OCCURRENCES).astype(np.uint16))
        progress(STAGE, done, 2 * len(notes))

    # A phrase's words are in at least as many notes as it is, so they are kept with it.
    word_phrases, is_kept = _look_up(stem_hashes, hashes)
    position_among_kept = np.cumsum(is_kept) - 1
    return Lexicon(
        hashes=hashes,
        lengths=lengths,
        words=position_among_kept[words],
        stems=list(compress(stems, is_kept)),
        word_phrases=word_phrases[is_kept],
        occurrences=_as_rows(phrases_by_note, counts_by_note, len(hashes)),
    )


def _stem_notes(texts: Sequence[str], tokenizer: Tokenizer, progress: Progress) -> tuple[list[_StemmedNote], list[str]]:
    """Return the notes, and all their stems in the order in which they first occur."""
    stems: dict[str, int] = {}

    @cache
    def position_of_stem(word: str) -> int:
        return stems.setdefault(stem(word), len(stems))

    notes = []
    for done, text in enumerate(texts, 1):
        tokens = tokenizer(text)
        positions = np.fromiter(map(position_of_stem, tokens.words), np.int32, len(tokens.words))
        notes.append(_StemmedNote(positions, clause_goes_on(text, tokens)))
        progress(STAGE, done, 2 * len(texts))
    return notes, list(stems)


def _distinct(hashes: Hashes) -> Hashes:
    """Compute `np.unique(hashes)` by sorting, which for a note's hashes is several times as fast."""
    ordered = np.sort(hashes)
    is_first: Bools = np.append(True, ordered[1:] != ordered[:-1])
    return ordered[is_first]


def _look_up(wanted: Hashes, hashes: Hashes) -> tuple[Ints, Bools]:
    """Return where each of `wanted` is in the ascending `hashes`, and whether it is there at all."""
    rows = np.searchsorted(hashes, wanted).clip(max=len(hashes) - 1)
    return rows, hashes[rows] == wanted


def _as_rows(
    columns_by_row: Sequence[NDArray[np.int32]], values_by_row: Sequence[NDArray[np.uint16]], width: int
) -> csr_array:
    bounds = np.cumsum([0, *map(len, columns_by_row)])
    if bounds[-1] <= np.iinfo(np.int32).max:
        bounds = bounds.astype(np.int32)  # or SciPy would widen every entry's index to match
    entries = (np.concatenate(values_by_row), np.concatenate(columns_by_row), bounds)
    return csr_array(entries, shape=(len(columns_by_row), width))


def _commonest(notes: Sequence[Hashes]) -> Hashes:
    """Choose the phrases from each note's ascending hashes, counting one range of hashes at a time."""
    range_count = 1 + sum(map(len, notes)) // HASHES_AT_ONCE
    edges = np.arange(range_count, dtype=np.uint64) * np.uint64(np.iinfo(np.uint64).max // range_count)
    bounds = [np.append(np.searchsorted(note, edges), len(note)) for note in notes]
    hashes = np.empty(0, np.uint64)
    notes_with = np.empty(0, np.int64)
    too_few = 0
    for number in range(range_count):
        in_range = [note[own[number] : own[number + 1]] for note, own in zip(notes, bounds, strict=True)]
        new_hashes, new_counts = np.unique(np.concatenate(in_range), return_counts=True)
        hashes = np.append(hashes, new_hashes)
        notes_with = np.append(notes_with, new_counts)
        if len(hashes) > MAX_PHRASES:
            too_few = max(too_few, np.sort(notes_with)[-MAX_PHRASES - 1])
        hashes = hashes[notes_with > too_few]
        notes_with = notes_with[notes_with > too_few]
    return hashes
