"""Reads `labels.tsv`, which describes a corpus's labels."""

import csv
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from exaudit.errors import InvalidInput
from exaudit.messages import LabelInfo
from exaudit.notes.files import check_decoded, open_text

_COLUMNS = ("label", "description", "code", "system", "kind")
_LABEL = TypeAdapter(LabelInfo)


def read_label_table(path: Path) -> dict[str, LabelInfo]:
    table: dict[str, LabelInfo] = {}
    header: list[str] = []
    for line, cells in _rows(path):
        try:
            check_decoded("".join(cells))
            if not header:
                header = _header(cells)
                continue
            label = _label(header, cells)
            if table.setdefault(label.label, label) != label:
                raise _bad_table("The label is listed twice, with different details; keep one row.")
        except InvalidInput as error:
            raise InvalidInput(error.reason, f"{path}, line {line}: {error}") from None
    return table


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line that it ends on."""
    with open_text(path) as file:
        lines = file.readlines()
    try:
        reader = csv.reader(lines, delimiter="\t", strict=True)
        rows = [(reader.line_num, cells) for cells in reader]
    except csv.Error:  # the quotes are part of the descriptions, and not a spreadsheet's
        rows = [(number, line.split("\t")) for number, line in enumerate(lines, start=1)]
    return [(number, [cell.strip() for cell in cells]) for number, cells in rows if "".join(cells).strip()]


def _header(cells: list[str]) -> list[str]:
    header = [cell.lower() for cell in cells]
    if "label" not in header:
        raise _bad_table(f'No "label" column; the first row must name tab-separated columns: {", ".join(_COLUMNS)}.')
    return header


def _label(header: list[str], cells: list[str]) -> LabelInfo:
    if any(cells[len(header) :]):
        raise _bad_table("The row has more cells than the header; remove the extra tab.")
    row = {name: cell for name, cell in zip(header, cells, strict=False) if name in _COLUMNS}
    if not row.get("label"):
        raise _bad_table("The row has no label; add one, or remove the row.")
    try:
        return _LABEL.validate_python(row | {"kind": row.get("kind", "").lower()})
    except ValidationError:
        raise _bad_table('"kind" must be diagnosis, procedure or empty.') from None


def _bad_table(message: str) -> InvalidInput:
    return InvalidInput("BAD_LABEL_TABLE", message)
