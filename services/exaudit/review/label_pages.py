"""What the code book says of a label that a person is deciding."""

from dataclasses import dataclass, field
from datetime import date

from exaudit.book.book import Book
from exaudit.book.contents import Code
from exaudit.book.edits import system_of
from exaudit.book.lookup import CodePage, look_up, neighbors_of
from exaudit.errors import NotFound


@dataclass(frozen=True, kw_only=True)
class LabelPage:
    """The fields' names are those of the JSON reply."""

    has_book: bool = True
    page: CodePage | None = None
    more_specific: list[Code] = field(default_factory=list)
    siblings: list[Code] = field(default_factory=list)
    problem: str = ""
    """Why there is no page, or why it is not that of the service date."""


def page_of(book: Book, code: str, day: date | None) -> LabelPage:
    """Look a code up for its service date. If the book lacks that date's release, use its newest and say so."""
    system = system_of(book, code)
    problem = ""
    if day and not book.release(day, system):
        problem = f"The book has no release for {day}, so this is its newest."
        day = None
    try:
        page = look_up(book, code, day)
    except NotFound as error:
        return LabelPage(problem=error.message)
    release = next(release for release in book.releases if release.name == page.release)
    more_specific, siblings = neighbors_of(release, page.code)
    return LabelPage(page=page, more_specific=more_specific, siblings=siblings, problem=problem)
