"""How to read a user's files, where the files themselves do not say."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from exaudit.errors import InvalidInput


class Format(StrEnum):
    TEXT = "text"
    HTML = "html"
    RTF = "rtf"
    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"
    PARQUET = "parquet"
    XLSX = "xlsx"


@dataclass(frozen=True, kw_only=True)
class Reading:
    text_column: str | None = None
    id_column: str | None = None
    patient_column: str | None = None
    encounter_column: str | None = None
    label_columns: tuple[str, ...] = ()
    label_separator: str | None = None
    label_table: Path | None = None
    encoding: str | None = None
    sheet: str | None = None
    input_format: Format | None = None
    notify: Callable[[str], None] = lambda message: None
    """Told of whatever was skipped or assumed. Its messages quote no note."""


DEFAULT_READING = Reading()


@dataclass(frozen=True)
class BadNote:
    """Takes the place of a note or row that cannot be used, so that those after it still can be."""

    source: str
    error: InvalidInput

    def as_error(self) -> InvalidInput:
        return InvalidInput(self.error.reason, f"{self.source}: {self.error}" if self.source else self.error.message)


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Put the file and line before any complaint about the input."""
    try:
        yield
    except InvalidInput as error:
        raise BadNote(source, error).as_error() from None
