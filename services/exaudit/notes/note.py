"""A note with its codes, and what makes a note acceptable."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from exaudit.errors import InvalidInput
from exaudit.messages import Note

MAX_CHARACTERS = 1_000_000
MAX_ID_CHARACTERS = 256

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class MarkedSpan:
    """Where a person saw support for a label. It judges the model's evidence and is never trained on."""

    label: str
    start: int
    end: int


@dataclass(frozen=True, repr=False)
class CodedNote(Note):
    labels: tuple[str, ...] = ()
    evidence: tuple[MarkedSpan, ...] = ()
    source: str = ""
    """The file and line that it came from, for error messages."""


def text_digest(text: str) -> bytes:
    """Identifies a note by its text, since ids collide between systems."""
    return hashlib.sha256(text.encode()).digest()


def clean_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """A code that is listed twice counts once."""
    return tuple(dict.fromkeys(label.strip() for label in labels if label.strip()))


def check_note(note: Note) -> None:
    if len(note.text) > MAX_CHARACTERS:
        raise InvalidInput(
            "NOTE_TOO_LONG",
            f"The note has {len(note.text):,} characters and the limit is {MAX_CHARACTERS:,}; split it into parts.",
        )
    ids = (note.note_id, note.patient_id, note.encounter_id)
    if any(len(value) > MAX_ID_CHARACTERS for value in ids):
        raise InvalidInput("ID_TOO_LONG", f"An id is over the limit of {MAX_ID_CHARACTERS} characters; shorten it.")
    check_unicode(note.text, *ids)


def check_unicode(*texts: str) -> None:
    if any(_SURROGATE.search(text) for text in texts):
        raise InvalidInput(
            "INVALID_TEXT", "The note holds half of a UTF-16 surrogate pair; export it again as valid Unicode."
        )
