"""The phrases of the training notes, and which note has which.

R notes, P phrases, W single words.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from exaudit.language.tokens import Tokenizer
from exaudit.model.arrays import Ints
from exaudit.model.terms.phrases import MAX_WORDS, find_phrases, stem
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


def read_lexicon(texts: Sequence[str], tokenizer: Tokenizer, key: bytes, progress: Progress = no_progress) -> Lexicon:
    """Read the notes twice: once to choose the phrases, and once to count them."""

    def reading(number: int) -> Iterator[str]:
        for done, text in enumerate(texts, number * len(texts) + 1):
            yield text
            progress(STAGE, done, 2 * len(texts))

    hashes = _commonest([np.unique(find_phrases(text, tokenizer(text), key).hashes) for text in reading(0)])
    lengths = np.zeros(len(hashes), np.int64)
    words = np.zeros((len(hashes), MAX_WORDS), np.int64)
    stems: dict[str, int] = {}
    phrases_by_note = []
    counts_by_note = []
    for text in reading(1):
        tokens = tokenizer(text)
        found = find_phrases(text, tokens, key)
        rows = np.searchsorted(hashes, found.hashes).clip(max=len(hashes) - 1)
        kept = hashes[rows] == found.hashes
        # A phrase's words are in at least as many notes as it is, so they are kept with it.
        note_words = zip(tokens.words, kept[found.lengths == 1], strict=True)
        stem_at = np.array([stems.setdefault(stem(word), len(stems)) if is_kept else 0 for word, is_kept in note_words])
        rows = rows[kept]
        lengths[rows] = found.lengths[kept]
        words[rows] = stem_at[found.tokens[kept]]
        distinct, counts = np.unique(rows, return_counts=True)
        phrases_by_note.append(distinct.astype(np.int32))
        counts_by_note.append(counts.clip(max=MOST_OCCURRENCES).astype(np.uint16))

    word_phrases = np.zeros(len(stems), np.int64)
    word_phrases[words[lengths == 1, 0]] = np.flatnonzero(lengths == 1)
    bounds = np.cumsum([0, *map(len, phrases_by_note)])
    if bounds[-1] <= np.iinfo(np.int32).max:
        bounds = bounds.astype(np.int32)  # or SciPy would widen every entry's index to match
    entries = (np.concatenate(counts_by_note), np.concatenate(phrases_by_note), bounds)
    occurrences = csr_array(entries, shape=(len(texts), len(hashes)))
    return Lexicon(hashes, lengths, words, list(stems), word_phrases, occurrences)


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
