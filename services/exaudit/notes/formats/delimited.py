"""Reads CSV and its kin. The header decides the separator, so nothing is guessed from the notes' own punctuation."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from exaudit.notes.files import MAX_RECORD_CHARACTERS, Source
from exaudit.notes.formats import sql_exports
from exaudit.notes.formats.base import TableFormat
from exaudit.notes.formats.csv_rows import RowParser
from exaudit.notes.options import BadNote, Reading
from exaudit.notes.rows import HEADER_SEARCH_ROWS, NO_FIT, Fit, Header, Row, Rows, bad_record, is_blank, names_of

SEPARATORS = ",\t;|"
_MAX_HEADER_CHARACTERS = 100_000
_MOST_SENTENCES_OF_A_TITLE = 2
_MOST_LINES_OF_A_TITLE = 2
_STRAY_QUOTE = 'A quote is out of place; quote the whole cell, and double each " in it.'
_RUNS_ACROSS = "The line runs across the columns, as a text with line breaks does; export with a separator and quotes."


@dataclass(frozen=True)
class _HeaderLine:
    fit: Fit
    position: int
    titles: list[str]
    separator: str = ""
    column_starts: Sequence[int] = ()
    """Where each column starts, in a table that has no separator."""


def read_delimited(source: Source, header: Header, reading: Reading) -> Rows:
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    lines = source.lines()
    first_lines = list(islice(lines, HEADER_SEARCH_ROWS))
    if is_blank(first_lines):
        return
    found = _find_header(first_lines, header)
    if found.fit == NO_FIT:
        raise header.not_found(source.name)
    titles = tuple(found.titles)
    names = names_of(titles)
    last_named = max(number for number, name in enumerate(names, start=1) if name)
    fewest_cells = 1 if header.short_rows else last_named
    for place, cells in _body(found, first_lines, lines, source.name, source.notify):
        if cells is None:
            yield BadNote(place, bad_record(_RUNS_ACROSS if found.column_starts else _STRAY_QUOTE))
        elif _is_data(cells, found):
            yield _row(place, names, titles, cells, fewest_cells)


def _body(
    found: _HeaderLine, first_lines: list[str], later_lines: Iterable[str], name: str, notify: Callable[[str], None]
) -> Iterator[tuple[str, list[str] | None]]:
    """Yield the place and the cells of each row under the header. The cells are None if they cannot be told apart."""
    under_header = first_lines[found.position + 1 :]
    lines = chain(under_header, later_lines)
    if found.column_starts:
        for number, line in enumerate(lines, start=found.position + 2):
            yield f"{name}, line {number}", sql_exports.cut_into_cells(line, found.column_starts)
        return
    parser = RowParser(lines, name, found.separator, len(found.titles), lines_read=found.position + 1)
    rows = parser.rows(skip_spaces=f"{found.separator} " in first_lines[found.position])
    if under_header and sql_exports.is_psql_rule(under_header[0]):
        yield from sql_exports.with_wrapped_cells_joined(rows)
        return
    for place, cells in rows:
        if cells and parser.lines_could_be_rows():
            notify(f"{place}: Each line of this row could be a row; if so, its quotes are text: double them.")
        yield place, cells


def _is_data(cells: list[str], found: _HeaderLine) -> bool:
    # Files that were joined repeat their header, and so do the pages of a SQL client.
    is_header = len(cells) == len(found.titles) and all(map(_is_same_title, cells, found.titles))
    return not (is_blank(cells) or is_header or sql_exports.is_furniture(cells))


def _is_same_title(cell: str, title: str) -> bool:
    return cell.strip() == title.strip()


def _row(place: str, names: tuple[str, ...], titles: tuple[str, ...], cells: list[str], fewest: int) -> Row | BadNote:
    if len(cells) < fewest or not is_blank(cells[len(names) :]):
        counts = f"The header has {len(names)} cells and this row {len(cells)}"
        return BadNote(place, bad_record(f"{counts}; quote cells with a separator or line break, or remove a footer."))
    padded = cells + [""] * len(names)
    return Row(place, names, padded[: len(names)], titles=titles)


def _is_table(start: str, header: Header) -> bool:
    """Tell a table from a note that has a table in it, or a line that looks like a header.

    A header has several known names. Only titles stand above it, and only rows below.
    """
    lines = list(io.StringIO(start, newline=""))
    found = _find_header(lines[:HEADER_SEARCH_ROWS], header)
    if found.fit.known_names < 2:
        return False
    above = [line for line in lines[: found.position] if any(map(str.isalnum, line))]
    names = names_of(found.titles)
    is_everyday = all(name in header.everyday for name in names if name in header.known)
    if not is_everyday:
        return sum(line.rstrip().endswith(".") for line in above) <= _MOST_SENTENCES_OF_A_TITLE
    rows = [
        cells for _, cells in _body(found, lines, (), "", lambda warning: None) if not cells or _is_data(cells, found)
    ]
    prose = [cells for cells in rows if cells and len(cells) == 1]
    follows_prose = any(line.rstrip().endswith(".") for line in above) or len(above) > _MOST_LINES_OF_A_TITLE
    return any(rows) and not prose and not follows_prose


def _find_header(lines: list[str], header: Header) -> _HeaderLine:
    """Return the line and separator that fit the header best. Of equals, the first wins."""
    candidates = []
    for position, (line, next_line) in enumerate(pairwise([*lines, ""])):
        if len(line) >= _MAX_HEADER_CHARACTERS:
            continue
        for separator in SEPARATORS:
            titles = _split(line, separator)
            candidates.append(_HeaderLine(header.fit(titles), position, titles, separator))
        if starts := sql_exports.column_starts(next_line):
            titles = sql_exports.cut_into_cells(line, starts) or []
            candidates.append(_HeaderLine(header.fit(titles), position, titles, column_starts=starts))
    # A note that begins with "Discharge summary" does not make its row the header.
    of_notes = _lines_of_long_rows(lines)
    possible = [line for line in candidates if line.position not in of_notes or line.fit.known_names > 1]
    return max(possible, key=lambda candidate: candidate.fit, default=_HeaderLine(NO_FIT, 0, []))


def _lines_of_long_rows(lines: list[str]) -> set[int]:
    """Return the positions of the lines of each row that has a line break in a cell, and as many cells as the last."""
    positions: set[int] = set()
    for separator in SEPARATORS:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        first_line = 0
        width_above = 0
        with suppress(csv.Error):
            for cells in filter(None, rows):
                has_line_break = any("\n" in cell or "\r" in cell for cell in cells)
                if has_line_break and len(cells) == width_above > 1:
                    positions.update(range(first_line, rows.line_num))
                first_line = rows.line_num
                width_above = len(cells)
    return positions


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


FORMAT = TableFormat(
    name="csv",
    suffixes=(".csv", ".tsv", ".tab", ".psv", ".rpt"),
    sniff=_is_table,
    read=read_delimited,
)
