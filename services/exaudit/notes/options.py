"""The user's choices about how files are read, and how a note that cannot be read is reported."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from exaudit.errors import InvalidInput
from exaudit.notes.note import CodedNote


class DateOrder(StrEnum):
    """Says which comes first in a date such as 10/1/2025."""

    MONTH_FIRST = "month-first"
    DAY_FIRST = "day-first"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Says what the files themselves do not. The fields up to `input_format` are flags of the commands."""

    text_columns: tuple[str, ...] = ()
    id_column: str | None = None
    patient_column: str | None = None
    encounter_column: str | None = None
    date_column: str | None = None
    date_order: DateOrder | None = None
    label_columns: tuple[str, ...] = ()
    label_separator: str | None = None
    label_table: Path | None = None
    claims: Path | None = None
    encoding: str | None = None
    sheet: str | None = None
    include_superseded: bool = False
    input_format: str | None = None
    """The name of a format in `formats.FORMATS`."""
    most_rows: int | None = None
    """How many rows of each table are read, if not all."""
    optional_columns: frozenset[str] = frozenset()
    """Chosen columns that the notes may lack, since the table of labels has them."""
    notify: Callable[[str], None] = field(default=lambda message: None, compare=False)
    """Is called with a warning about whatever was skipped or assumed. No warning quotes a note."""
    inform: Callable[[str, str], None] = field(default=lambda file, columns: None, compare=False)
    """Is called with a table's name, and a sentence that says which of its columns were read as what."""


DEFAULT_READING = Reading()


@dataclass(frozen=True)
class BadNote:
    """Takes the place of a note or row that cannot be used, so that those after it still can be."""

    source: str
    error: InvalidInput
    header: CodedNote | None = None
    """What is known of the note without its text. A successor that cannot be read still voids what it replaces."""

    def as_error(self) -> InvalidInput:
        """Return the error with the file and line before its message."""
        return InvalidInput(self.error.reason, f"{self.source}: {self.error}" if self.source else self.error.message)


@contextmanager
def errors_at(source: str) -> Iterator[None]:
    """Put the file and line before the message of any `InvalidInput` that the block raises."""
    try:
        yield
    except InvalidInput as error:
        raise BadNote(source, error).as_error() from None
