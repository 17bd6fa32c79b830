"""Finding a code to add among a model's labels and the whole of a code book."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from functools import lru_cache
from itertools import chain, islice

from exaudit.book.book import Book
from exaudit.book.contents import Entry
from exaudit.book.labels import with_book_codes, with_procedures
from exaudit.book.parts import TITLES, Kind
from exaudit.book.release import Release
from exaudit.book.search import EntrySearch
from exaudit.book.spelling import FULL_LENGTH, System, book_key
from exaudit.messages import LabelInfo
from exaudit.notes.codes import CodeIndex
from exaudit.review.label_search import MAX_MATCHES, LabelSearch

_INDEX_MATCHES_FIRST = 5
_CODES_OF_AN_ENTRY = 3
_SHORTEST_WORD = 3
_INITIAL_ENCOUNTER = "A"


@dataclass(frozen=True)
class Match(LabelInfo):
    entry: str = ""
    """The entry of the book that led to the label, if its own description did not."""


class BookSearch:
    """Searches a site's own labels, and the book's codes that are billable on a day."""

    def __init__(self, own: Sequence[LabelInfo], book: Book) -> None:
        self._book = book
        self._own_count = len(own)
        self._labels = with_procedures(with_book_codes(own, book), book)
        self._codes = CodeIndex(self._labels)
        self._search = LabelSearch(self._labels, self._codes)
        self._entries_of = lru_cache(maxsize=2)(EntrySearch)

    def release_for(self, day: date | None, system: System = System.CM) -> Release | None:
        """Return the release of a day, or the newest if the book lacks that one."""
        return self._book.release(day, system) or self._book.release(None, system)

    def find(self, typed: str, retired: Sequence[str], day: date | None) -> list[Match]:
        """Return matches in this order: by code, the site's own, the Index's best, by description, other entries."""
        passed_over = set(self._codes.every_match(retired))
        matches = []
        for number, entry in self._candidates(typed, day):
            if number not in passed_over and self._is_in_effect(number, day):
                passed_over.add(number)
                matches.append(Match(**asdict(self._labels[number]), entry=entry))
            if len(matches) == MAX_MATCHES:
                break
        return matches

    def _candidates(self, typed: str, day: date | None) -> Iterator[tuple[int, str]]:
        """Yield each candidate's number and entry. The slow searches run only if the list is not full by then."""
        for number in chain(self._search.by_code(typed), self._search.used_by_words(typed)):
            yield number, ""
        release = self.release_for(day)
        has_words = any(len(word) >= _SHORTEST_WORD and word.isalpha() for word in typed.replace("-", " ").split())
        entries = self._entries_of(release).find(typed, 2 * MAX_MATCHES) if release and has_words else []
        of_an_index = [entry for entry in entries if entry.kind is not Kind.TABULAR]
        yield from islice(self._led_to(of_an_index, release), _INDEX_MATCHES_FIRST)
        for number in self._search.unused_by_words(typed):
            yield number, ""
        yield from self._led_to(entries, release)

    def _led_to(self, entries: Sequence[Entry], release: Release | None) -> Iterator[tuple[int, str]]:
        """Yield the labels that some entries point at. A heading stands for the first few codes under it."""
        for entry in entries:
            for target in entry.codes:
                under = [code.code for code in release.billable_codes(target.code)] if release else []
                under.sort(key=_is_a_later_encounter)
                role = "" if target.role == "code" else f" ({target.role.replace('_', ' ')})"
                for number in self._codes.numbers(under[:_CODES_OF_AN_ENTRY]):
                    yield number, f"{TITLES[entry.kind]}: {entry.title}{role}"

    def _is_in_effect(self, number: int, day: date | None) -> bool:
        if number < self._own_count:
            return True
        info = self._labels[number]
        release = self.release_for(day, System.PCS if info.kind == "procedure" else System.CM)
        return release is not None and release.is_billable(info.code)


def _is_a_later_encounter(code: str) -> bool:
    key = book_key(code)
    return len(key) == FULL_LENGTH and key[-1] != _INITIAL_ENCOUNTER
