"""An encounter's notes packed into one note, which is how a review queue holds an encounter that has no claim.

The note has the encounter's id, the codes of all its notes and their joined text. One more column has the id and the
length of each, from which `claims.packed.documents_of` gives them back.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from exaudit.errors import InvalidInput
from exaudit.messages import Column
from exaudit.messages.validation import adapter_for
from exaudit.notes.encounters import by_encounter, join
from exaudit.notes.formats.base import Notes
from exaudit.notes.note import CodedNote, clean_labels, whole_text
from exaudit.notes.options import BadNote
from exaudit.notes.other_columns import OWN_PREFIX, value_in

DOCUMENTS_COLUMN = f"{OWN_PREFIX}documents"


@dataclass(frozen=True)
class _Packed:
    format: int
    documents: tuple[tuple[str, int], ...]
    """The id and the length of each note."""


def packed_encounters(notes: Iterable[CodedNote]) -> Notes:
    """Yield one note for each encounter. A note that names no encounter, or is a sample's claim, stays as it is."""
    for parts in by_encounter(notes):
        if isinstance(parts, BadNote):
            yield parts
        elif not parts[0].encounter_id or any(map(_has_own_columns, parts)):
            yield from parts
        else:
            try:
                yield packed_encounter(parts)
            except InvalidInput as error:
                yield BadNote(parts[0].source, error)


def packed_encounter(parts: Sequence[CodedNote]) -> CodedNote:
    """Pack the notes of one encounter. Those of several, or too many to be one note, are refused."""
    joined = join(parts)
    documents = _Packed(1, tuple((part.note_id, len(part.text)) for part in parts))
    packed = Column(DOCUMENTS_COLUMN, adapter_for(_Packed).dump_json(documents).decode())
    return CodedNote(
        whole_text(joined),
        joined.encounter_id or joined.note_id,
        joined.patient_id,
        joined.encounter_id,
        clean_labels(label for part in parts for label in part.labels),
        service_date=joined.service_date,
        source=parts[0].source,
        columns=(*parts[0].columns, packed),
    )


def listed_documents(note: CodedNote) -> tuple[tuple[str, int], ...]:
    """Return the id and the length of each note that was packed into this one. Any other note lists none."""
    try:
        return adapter_for(_Packed).validate_json(value_in(note.columns, DOCUMENTS_COLUMN) or "").documents
    except ValidationError:
        return ()


def _has_own_columns(note: CodedNote) -> bool:
    return any(column.name.startswith(OWN_PREFIX) for column in note.columns)
