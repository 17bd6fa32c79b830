"""Text to word ids. Tokens are ranges over the text, which is never rewritten."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Literal

import numpy as np

from exaudit.errors import InvalidInput
from exaudit.model.arrays import Ints, as_float32
from exaudit.notes.note import CodedNote

PADDING_ID, UNKNOWN_ID, FIRST_WORD_ID = 0, 1, 2
PADDING = 4
"""The zero vectors on each side of a note. With them, K windows of width K cover every token, for K up to 5."""

_NO_WORDS = "The note has no words; give its text, or leave it out."
_CAML_WORD = re.compile(r"\w+")
# Letters and digits, with any accents that are written as characters of their own.
_WORD = re.compile(r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*")
_ACCENT = re.compile(r"[\u0300-\u036f]")


@dataclass(frozen=True)
class Tokens:
    words: list[str]
    spans: list[tuple[int, int]]
    truncated: bool


@dataclass(frozen=True)
class Tokenizer:
    style: Literal["folded", "caml"] = "folded"
    """`folded` drops case and accents and keeps numbers. `caml` lower-cases and drops pure numbers."""
    max_tokens: int | None = None

    def __call__(self, text: str) -> Tokens:
        remaining = self._matches(text)
        spans = list(map(re.Match.span, islice(remaining, self.max_tokens)))
        if not spans:
            raise InvalidInput("NOTE_HAS_NO_WORDS", _NO_WORDS)
        normalise = str.lower if self.style == "caml" else _fold
        written = [text[start:end] for start, end in spans]
        normal = {word: normalise(word) for word in set(written)}
        return Tokens(
            words=list(map(normal.__getitem__, written)),
            spans=spans,
            truncated=next(remaining, None) is not None,
        )

    def has_words(self, text: str) -> bool:
        return next(self._matches(text), None) is not None

    def require_words(self, notes: Iterable[CodedNote]) -> None:
        for note in notes:
            if not self.has_words(note.text):
                raise InvalidInput("NOTE_HAS_NO_WORDS", f"{note.source}: {_NO_WORDS}")

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        if self.style == "caml":
            return (match for match in _CAML_WORD.finditer(text) if not match[0].isnumeric())
        return _WORD.finditer(text)


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", word)).casefold()


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: number for number, word in enumerate(words, start=FIRST_WORD_ID)}

    def __len__(self) -> int:
        return FIRST_WORD_ID + len(self.words)

    def encode(self, words: Sequence[str]) -> Ints:
        return np.fromiter(map(self._ids.get, words, repeat(UNKNOWN_ID)), np.int64, len(words))


def unknown_share(words: Sequence[str], ids: Ints) -> float:
    """Of the distinct words that have only letters. One new name, often repeated, does not make a note foreign."""
    unknown = [
        number == UNKNOWN_ID for word, number in dict(zip(words, ids.tolist(), strict=True)).items() if word.isalpha()
    ]
    return as_float32(sum(unknown) / max(len(unknown), 1))


def padded(ids: Ints) -> Ints:
    return np.pad(ids, PADDING, constant_values=PADDING_ID)
