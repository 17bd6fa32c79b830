"""All that a book says about one code."""

from dataclasses import dataclass
from datetime import date

from exaudit.book.book import Book
from exaudit.book.conflicts import is_more_specific
from exaudit.book.contents import Code, NoteKind, TabularNote
from exaudit.book.edits import check_bill, system_of
from exaudit.book.release import Release
from exaudit.book.spelling import FULL_LENGTH, System, book_key, with_seventh
from exaudit.errors import NotFound


@dataclass(frozen=True)
class Period:
    first_day: date
    last_day: date


@dataclass(frozen=True)
class CodePage:
    code: str
    description: str
    billable: bool
    release: str
    borrowed: list[str]
    """The files that the release takes from other editions."""
    dates: list[Period]
    """When the book's releases show the code as billable."""
    parents: list[Code]
    children: list[Code]
    seventh_characters: dict[str, str]
    inclusion_terms: list[str]
    notes: list[TabularNote]


def release_on(book: Book, day: date | None, system: System = System.CM) -> Release:
    """Return the release of a day, or the newest. Raise if the book lacks it."""
    release = book.release(day, system)
    if release is None:
        when = f" of {day}" if day else ""
        raise NotFound(
            "RELEASE_NOT_FOUND", f"The {system} code set{when} is not at hand; add it with `exaudit book get`."
        )
    return release


def look_up(book: Book, code: str, day: date | None = None) -> CodePage:
    """Describe a code as it stood on a day. With no day, use the newest release that has the code."""
    system = system_of(book, code)
    candidates = [release_on(book, day, system)]
    if day is None:
        candidates = book.releases_of(system)[::-1]
    for release in candidates:
        found = release.find(code)
        if found:
            return _page(book, release, found)
    edits = check_bill(book, [code], day).edits
    raise NotFound("CODE_NOT_FOUND", edits[0].message if edits else "Give a code, such as E11.9.")


def neighbors_of(release: Release, code: str) -> tuple[list[Code], list[Code]]:
    """Return a code's children and the siblings that tell what it leaves unspecified; and then its other siblings."""
    key = book_key(code)
    more_specific = release.children(key)
    others = []
    for sibling in _siblings(release, key):
        if is_more_specific(release, book_key(sibling.code), key):
            more_specific.append(sibling)
        else:
            others.append(sibling)
    return more_specific, others


def _siblings(release: Release, key: str) -> list[Code]:
    """Return the other codes under a code's parent. A code with a 7th character also has its stem's, with that 7th."""
    parents = release.parents(key)
    siblings = release.children(parents[0].code) if parents else []
    if release.system is System.CM and len(key) == FULL_LENGTH and len(parents) > 1:
        stems = [stem for stem in release.children(parents[1].code) if stem != parents[0]]
        siblings += [release.find(with_seventh(book_key(stem.code), key[-1])) or stem for stem in stems]
    return [sibling for sibling in siblings if book_key(sibling.code) != key]


def _page(book: Book, release: Release, found: Code) -> CodePage:
    terms = (NoteKind.INCLUSION_TERMS, NoteKind.INCLUDES)
    return CodePage(
        code=found.code,
        description=found.description,
        billable=found.billable,
        release=release.name,
        borrowed=release.borrowed(),
        dates=[Period(*period) for period in book.billable_dates(found.code, release.system)],
        parents=release.parents(found.code),
        children=release.children(found.code),
        seventh_characters=release.seventh_characters(found.code),
        inclusion_terms=release.inclusion_terms(found.code),
        notes=[note for note in release.notes(found.code) if note.kind not in terms or note.at != found.code],
    )
