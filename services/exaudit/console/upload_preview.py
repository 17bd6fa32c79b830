"""How an upload would be read: its first rows, its columns, and the notes that they give. Nothing is stored."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Any

from exaudit.console.uploads import Upload
from exaudit.errors import InvalidInput
from exaudit.notes.claims.packed import documents_of
from exaudit.notes.first_rows import CELL_CHARACTERS, ROWS_READ, ROWS_SHOWN, first_rows
from exaudit.notes.formats import Format
from exaudit.notes.note import CodedNote

_UNPACKED_BYTES = 8 * 2**20
_BLOCK_BYTES = 2**16


class Preview(StrEnum):
    """Says how much of the file the request holds."""

    WHOLE = "whole"
    START = "start"


def preview_of(upload: Upload, notes: Iterator[CodedNote], extent: Preview) -> dict[str, Any]:
    """Describe the upload. `notes` are its own, and have not begun to be read.

    A file that would be refused still shows its rows, since choosing other columns may be the fix.
    """
    if extent == Preview.START:
        _unpack_start(upload.path)
    table = first_rows(upload.path, upload.reading)
    most_rows = ROWS_READ
    if extent == Preview.START and table.rows_read:
        most_rows = table.rows_read - 1  # The last may be cut short.
    upload.reading = replace(upload.reading, most_rows=most_rows)

    first_notes = []
    refusal = ""
    try:
        # The reader gives some warnings only at its end, so it is asked for more notes than are shown.
        first_notes = list(map(_summary, islice(notes, ROWS_READ + 1)))[:ROWS_SHOWN]
    except InvalidInput as error:
        refusal = error.message
        if extent == Preview.START and table.rows_read in (0, 1) and error.reason != "COLUMN_MISSING":
            refusal = f"{upload.name} has no whole row in the part that a preview reads; load it to read all of it."
    return {
        "titles": table.titles,
        "rows": _encodable(table.cells),
        "columns": table.columns_read,
        "notes": first_notes,
        "refusal": refusal,
        "problems": [problem for problem in upload.problems if problem != refusal],
        "formats": list(Format),
    }


def _unpack_start(path: Path) -> None:
    """Replace the start of a gzipped file by what it unpacks to, since the reader refuses one that is cut short."""
    unpacked = bytearray()
    with suppress(EOFError, zlib.error, gzip.BadGzipFile), gzip.open(path) as file:
        while len(unpacked) < _UNPACKED_BYTES and (block := file.read1(_BLOCK_BYTES)):
            unpacked += block
    if unpacked:
        path.write_bytes(unpacked)


def _summary(note: CodedNote) -> dict[str, Any]:
    return {
        "note_id": note.note_id,
        "patient_id": note.patient_id,
        "encounter_id": note.encounter_id,
        "service_date": note.service_date,
        "labels": note.labels,
        "documents": len(documents_of(note)),
        "beginning": note.text[:CELL_CHARACTERS],
    }


def _encodable(rows: list[list[str]]) -> list[list[str]]:
    """Replace the bytes that did not fit the file's encoding, which a reply cannot carry."""
    return [[cell.encode(errors="replace").decode() for cell in row] for row in rows]
