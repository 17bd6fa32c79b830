"""Reads notes from JSON Lines, plain text, a folder of those, or standard input."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from exaudit.errors import InvalidInput
from exaudit.notes.files import STANDARD_INPUT, check_decoded, display_name, open_text
from exaudit.notes.note import MAX_CHARACTERS, CodedNote, MarkedSpan, check_note, check_unicode, clean_labels

JSON_LINES = (".jsonl", ".ndjson")
PLAIN_TEXT = (".txt", ".text", ".md", "")
# The longest note, with every character written as two \u escapes, and room for its other fields.
MAX_LINE_CHARACTERS = 16 * MAX_CHARACTERS


@dataclass(frozen=True)
class BadNote:
    """Takes the place of a note that cannot be used, so that the notes after it still can be."""

    source: str
    error: InvalidInput

    def as_error(self) -> InvalidInput:
        return InvalidInput(self.error.reason, f"{self.source}: {self.error}")


def file_kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_notes(path: Path) -> Iterator[CodedNote | BadNote]:
    """Stream the notes under `path`, in order."""
    if not path.is_dir():
        yield from _read_file(path)
        return
    files = sorted(
        file
        for file in path.rglob("*")
        if file_kind(file) in (*JSON_LINES, ".txt") and file.is_file() and not file.name.startswith(".")
    )
    if not files:
        raise InvalidInput("NO_NOTES", f"{path} has no .txt or .jsonl file; name a folder that holds notes.")
    for file in files:
        try:
            yield from _read_file(file)
        except InvalidInput as error:
            yield BadNote(str(path), error)


def read_all(path: Path) -> list[CodedNote]:
    """Every note under `path`, for work that must not silently leave one out."""
    notes = []
    for note in read_notes(path):
        if isinstance(note, BadNote):
            raise note.as_error()
        notes.append(note)
    return notes


def _read_file(path: Path) -> Iterator[CodedNote | BadNote]:
    name, kind = display_name(path), file_kind(path)
    with open_text(path) as file:
        if kind not in JSON_LINES + PLAIN_TEXT:
            raise InvalidInput("UNKNOWN_FORMAT", f"{name} is a {kind} file; give JSON Lines (.jsonl) or text (.txt).")
        first = file.readline(MAX_LINE_CHARACTERS)
        if kind in JSON_LINES or (not kind and first.lstrip().startswith('{"')):
            yield from _json_lines(first, file, name)
        else:
            note_id = "" if path == STANDARD_INPUT else Path(path.name.removesuffix(".gz")).stem
            yield _attempt(name, partial(_plain_note, first + file.read(MAX_CHARACTERS + 1), note_id, name))


def _json_lines(line: str, file: TextIO, name: str) -> Iterator[CodedNote | BadNote]:
    number = 1
    while line:
        source = f"{name}, line {number}"
        if len(line) >= MAX_LINE_CHARACTERS:
            # Finding the end of such a line could mean unpacking any amount of data, so the file ends here.
            raise InvalidInput(
                "LINE_TOO_LONG", f"{source} is over {MAX_LINE_CHARACTERS:,} characters; put one note on each line."
            )
        if line.strip():
            yield _attempt(source, partial(_json_note, line, source))
        line, number = file.readline(MAX_LINE_CHARACTERS), number + 1


def _attempt(source: str, parse: Callable[[], CodedNote]) -> CodedNote | BadNote:
    try:
        note = parse()
        check_note(note)
    except InvalidInput as error:
        return BadNote(source, error)
    return note


def _plain_note(text: str, note_id: str, source: str) -> CodedNote:
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput(
            "NOTE_TOO_LONG", f"The note is over the limit of {MAX_CHARACTERS:,} characters; split it into parts."
        )
    check_decoded(text)
    return CodedNote(text, note_id, source=source)


def _json_note(line: str, source: str) -> CodedNote:
    check_decoded(line)
    try:
        # Numbers stay as they were written: the codes 250.00 and 250.0 differ.
        record = json.loads(line.lstrip("\ufeff"), parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise _bad_record(f"Not valid JSON at column {error.colno}; each line must be one whole object.") from None
    except RecursionError:
        raise _bad_record("The JSON is nested too deeply; each line must be one flat object.") from None
    if not isinstance(record, dict) or not isinstance(record.get("text"), str):
        raise _bad_record('No "text" field; each line must look like {"id": "...", "text": "..."}.')
    return CodedNote(
        text=record["text"],
        note_id=_identifier(record, "note_id") or _identifier(record, "id"),
        patient_id=_identifier(record, "patient_id"),
        encounter_id=_identifier(record, "encounter_id"),
        labels=_labels(record.get("labels")),
        evidence=_marked_spans(record.get("evidence"), len(record["text"])),
        source=source,
    )


def _identifier(record: dict[str, Any], name: str) -> str:
    value = record.get(name)
    if value is not None and not isinstance(value, str):
        raise _bad_record(f'"{name}" must be text or a number.')
    return value or ""


def _labels(values: Any) -> tuple[str, ...]:
    if values is None:
        return ()
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise _bad_record('"labels" must be a list of codes, such as ["401.9", "250.00"].')
    check_unicode(*values)
    return clean_labels(values)


def _marked_spans(values: Any, length: int) -> tuple[MarkedSpan, ...]:
    try:
        spans = tuple(
            MarkedSpan(span["label"].strip(), _offset(span["start"]), _offset(span["end"])) for span in values or ()
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        raise _bad_record('"evidence" must be a list of objects with "label", "start" and "end".') from None
    if not all(0 <= span.start <= span.end <= length for span in spans):
        raise _bad_record('An "evidence" span lies outside the text; count its offsets in code points.')
    return spans


def _offset(number: str) -> int:
    return int(number.removesuffix(".0"))  # a data frame with a gap in the column writes whole numbers so


def _bad_record(message: str) -> InvalidInput:
    return InvalidInput("BAD_RECORD", message)
