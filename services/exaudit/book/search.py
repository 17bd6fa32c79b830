"""Finding the entries that have some words, as a coder would in the Index."""

import heapq
import re
import unicodedata
from collections.abc import Iterable, Iterator

from exaudit.book.contents import Entry
from exaudit.book.parts import INDEX_KINDS, Kind
from exaudit.book.release import Release
from exaudit.errors import InvalidInput

_WORD = re.compile(r"[a-z0-9]+")
_FILLERS = frozenset(["an", "and", "by", "due", "in", "of", "the", "to", "with"])
_SHORTEST_PREFIX = 3
_STEM_LENGTH = 5


def search(release: Release, text: str, limit: int = 20) -> list[Entry]:
    """Return the entries that have every word, in any order, those with the fewest other words first.

    A word also matches the longer words that it begins. The indexes and tables come before the Tabular List, which is
    all there is in a book without them.
    """
    if not _words(text):
        raise InvalidInput("BAD_ARGUMENTS", "There is no word to search for; give some, such as: ankle sprain")
    return _best(_with_texts(release), text, limit)


class EntrySearch:
    """Finds what `search` finds, and keeps a release's entries in memory so that each search is quick."""

    def __init__(self, release: Release) -> None:
        self._entries = list(_with_texts(release))

    def find(self, text: str, limit: int) -> list[Entry]:
        return _best(self._entries, text, limit) if _words(text) else []


def _with_texts(release: Release) -> Iterator[tuple[str, Entry]]:
    """Yield each entry that leads somewhere, after its searchable text."""
    for entry in release.entries(*INDEX_KINDS, Kind.TABULAR):
        if entry.codes or entry.see or entry.see_also:
            yield _folded(" ".join((*entry.path, *entry.optional))), entry


def _best(entries: Iterable[tuple[str, Entry]], text: str, limit: int) -> list[Entry]:
    words = _words(text)
    wanted = [word for word in words if word not in _FILLERS] or words
    best = heapq.nsmallest(limit, _matches(entries, wanted, words), key=lambda match: match[0])
    return [entry for _, entry in best]


def _matches(
    entries: Iterable[tuple[str, Entry]], wanted: list[str], typed: list[str]
) -> Iterator[tuple[tuple[int, ...], Entry]]:
    """Yield each matching entry after its rank, in which lower is better."""
    longest = max(wanted, key=len)
    for text, entry in entries:
        if longest not in text or not all(word in text for word in wanted):
            continue
        present = set(_WORD.findall(text))
        if all(any(_begins(word, other) for other in present) for word in wanted):
            only_begun = sum(word not in present for word in wanted)
            unasked = sum(_unasked_words(title, typed) for title in entry.path)
            yield (only_begun, unasked, entry.kind is Kind.TABULAR, not entry.codes), entry


def _unasked_words(title: str, typed: list[str]) -> int:
    """Count a title's words that were not searched for. "Diabetes, diabetic" has none if either was."""
    words = [word for word in _words(title) if word not in _FILLERS and word != "unspecified"]
    stems = {word[:_STEM_LENGTH] for word in words if not any(_begins(asked, word) for asked in typed)}
    return len(stems - {asked[:_STEM_LENGTH] for asked in typed})


def _begins(word: str, other: str) -> bool:
    return other == word or (len(word) >= _SHORTEST_PREFIX and other.startswith(word))


def _words(text: str) -> list[str]:
    return _WORD.findall(_folded(text))


def _folded(text: str) -> str:
    plain = text if text.isascii() else unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return plain.lower().replace("'", "")
