"""Finding a label from what a person types when they add a code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

from exaudit.book.matching.word_files import DATA, read_word_file
from exaudit.language.tokens import fold
from exaudit.messages import LabelInfo
from exaudit.notes.codes import CodeIndex

MAX_MATCHES = 10
_Texts = list[tuple[str, int]]
"""The searchable text of some labels, each with its number."""


class LabelSearch:
    """Prepares a model's labels once, so that a keystroke is quick even among a whole code book's."""

    def __init__(self, labels: Sequence[LabelInfo], codes: CodeIndex) -> None:
        self._labels = labels
        self._codes = codes
        used = [number for number, info in enumerate(labels) if info.training_frequency]
        unused = [number for number, info in enumerate(labels) if not info.training_frequency]
        unused.sort(key=lambda number: _rarity(labels[number]))
        self._used = _texts_of(labels, used)
        self._unused = _texts_of(labels, unused)

    def find(self, typed: str, retired: Iterable[str]) -> list[LabelInfo]:
        """Return the labels whose code begins with `typed`, shortest first, then those that have all of its words.

        Ties keep the order of the labels, which is commonest first. A retired label is never offered.
        """
        passed_over = set(self._codes.every_match(retired))
        matches: list[LabelInfo] = []
        for number in chain(self.by_code(typed), self.used_by_words(typed), self.unused_by_words(typed)):
            if number not in passed_over:
                passed_over.add(number)
                matches.append(self._labels[number])
            if len(matches) == MAX_MATCHES:
                break
        return matches

    def by_code(self, typed: str) -> list[int]:
        """Return the numbers of the labels whose code begins with `typed`, shortest first."""
        numbers = self._codes.starting_with(fold(typed).strip())
        return sorted(numbers, key=lambda number: len(self._labels[number].code or self._labels[number].label))

    def used_by_words(self, typed: str) -> Iterator[int]:
        """Yield the numbers of the labels that the site has used and that have all the words."""
        for words in _readings(typed):
            yield from (number for _, number in _with_all(words, self._used))

    def unused_by_words(self, typed: str) -> Iterator[int]:
        """Yield the numbers of the other labels that have all the words.

        The default code, as in "Pneumonia, unspecified", comes first, and then those that have the words as typed.
        """
        for words in _readings(typed):
            unused = _with_all(words, self._unused)
            phrase = " ".join(words)
            default = (f"{phrase}, unspecified", f"{phrase}, site not specified")
            yield from (number for text, number in unused if text.partition(" ")[2].startswith(default))
            yield from (number for text, number in unused if phrase in text)
            yield from (number for _, number in unused)


def _readings(typed: str) -> list[list[str]]:
    """Return the words that were typed. If any is an abbreviation, they come with it spelt out first."""
    words = _searchable(typed).split()
    spelt_out = " ".join(_abbreviations().get(word, word) for word in words).split()
    return [words] if spelt_out == words else [spelt_out, words]


@cache
def _abbreviations() -> dict[str, str]:
    listed = read_word_file(DATA / "en" / "abbreviations.toml")
    meanings = listed.capitals | listed.abbreviations
    return {_searchable(short): _searchable(meaning) for short, meaning in meanings.items()}


def _rarity(info: LabelInfo) -> tuple[int, bool, int]:
    """Guess how rare a code of the book is. A short code is a general one, and most visits are initial encounters."""
    is_later_visit = info.description.endswith("sequela") or "subsequent encounter" in info.description
    return len(info.label), is_later_visit, len(info.description)


def _texts_of(labels: Sequence[LabelInfo], numbers: Iterable[int]) -> _Texts:
    return [(_searchable(f"{labels[number].label} {labels[number].description}"), number) for number in numbers]


def _with_all(words: Sequence[str], texts: _Texts) -> _Texts:
    """Keep the texts in which each of the words begins a word, so that "uti" does not find "hirsutism"."""
    for word in sorted(set(words), key=len, reverse=True):  # A long word leaves the fewest to try the next on.
        at_a_start = re.compile(rf"(?<![^\W\d]){re.escape(word)}")
        texts = [(text, number) for text, number in texts if word in text and at_a_start.search(text)]
    return texts


def _searchable(text: str) -> str:
    return fold(text).replace(".", "")
