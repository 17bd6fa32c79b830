"""The first rows of a table as its file has them, for a person who is to choose its columns."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from exaudit.errors import InvalidInput
from exaudit.notes.column_report import ColumnReport
from exaudit.notes.columns import notes_header
from exaudit.notes.files import open_source
from exaudit.notes.formats import detect_format, read_rows, record_formats
from exaudit.notes.formats.base import TableFormat
from exaudit.notes.options import BadNote, Reading
from exaudit.notes.other_columns import MAX_COLUMNS, OWN_PREFIX
from exaudit.notes.rows import NO_FIT, Fit, Header, Row, column_key

ROWS_READ = 100
ROWS_SHOWN = 5
CELL_CHARACTERS = 160
_LONGEST_LIKELY_NAME = 60
_NAMES_THAT_MAKE_A_HEADER = 3


@dataclass(frozen=True)
class FirstRows:
    """Is empty for a file that holds one document. Records such as FHIR's are counted, but have no columns."""

    titles: list[str] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)
    """The beginning of each cell of the first few rows, in the order of `titles`."""
    columns_read: dict[str, list[str]] = field(default_factory=dict)
    """The titles of the columns that the reader takes, by what it takes them as."""
    rows_read: int | None = None
    """Counts bad rows too, up to `ROWS_READ`. It is None if the file is no table."""


def first_rows(path: Path, reading: Reading) -> FirstRows:
    """Look at a table even if the reader would refuse it for its columns. Reading its notes says what is wrong."""
    usual = notes_header(reading)
    for needs_text_column in (True, False):
        header = _EveryColumn(usual, needs_text_column)
        found = _read(path, header, reading)
        if found != []:
            break
    if found is None:
        return FirstRows()
    rows = [row for row in found if isinstance(row, Row) and not _is_record(row)]
    by_title = [{row.title(position): cell for position, cell in enumerate(row.cells)} for row in rows]
    all_titles = dict.fromkeys(title for cells in by_title for title in cells)
    titles = [title for title in all_titles if column_key(title) and not title.startswith(OWN_PREFIX)][:MAX_COLUMNS]
    return FirstRows(
        titles=titles,
        cells=[[_beginning(cells.get(title)) for title in titles] for cells in by_title[:ROWS_SHOWN]],
        columns_read=_columns_read(rows, reading),
        rows_read=len(found),
    )


class _Everything:
    def __contains__(self, name: object) -> bool:
        return True


class _EveryColumn(Header):
    """Asks a format for all of its columns, under the header that the reader would find or else the likeliest one."""

    def __init__(self, usual: Header, needs_text_column: bool) -> None:
        super().__init__(required=usual.required, known=_Everything(), missing=usual.missing)
        self.usual = usual
        self.needs_text_column = needs_text_column

    def fit(self, cells: Iterable[Any]) -> Fit:
        if self.needs_text_column:
            return self.usual.fit(cells)
        filled = [cell for cell in cells if cell is not None and str(cell).strip()]
        if not all(map(_could_be_a_name, filled)):
            return NO_FIT
        known_names = sum(column_key(cell) in self.usual.known for cell in filled)
        # Of equals the first wins, so a line of a note with many commas does not outdo the header above it.
        return Fit(known_names, min(len(filled), _NAMES_THAT_MAKE_A_HEADER))


def _could_be_a_name(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) <= _LONGEST_LIKELY_NAME and any(map(str.isalpha, cell))


def _read(path: Path, header: _EveryColumn, reading: Reading) -> list[Row | BadNote] | None:
    """Return the rows that come before any fault of the whole file, or None if the file is no table."""
    rows: list[Row | BadNote] | None = None
    with suppress(InvalidInput), open_source(path, reading) as source:
        file_format = detect_format(source, header.usual, reading)
        if isinstance(file_format, TableFormat):
            rows = []
            for row in islice(read_rows(source, file_format, header, reading), ROWS_READ):
                rows.append(row)
    return rows


def _is_record(row: Row) -> bool:
    return any(entry.recognises(row) for entry in record_formats())


def _columns_read(rows: Iterable[Row], reading: Reading) -> dict[str, list[str]]:
    report = ColumnReport(reading)
    for row in rows:
        with suppress(InvalidInput):
            report.add(row)
    return report.columns_read()


def _beginning(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else str(cell)
    return text[:CELL_CHARACTERS]
