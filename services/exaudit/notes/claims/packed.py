"""A claim and its notes packed into one note, which is how a sample's file and a review queue hold them.

The note has the claim's id, its codes and the joined text. One more column has the rest as JSON.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import ValidationError

from exaudit.errors import InvalidInput
from exaudit.messages import Bill, Column
from exaudit.messages.validation import adapter_for
from exaudit.notes.claims.claim import Claim
from exaudit.notes.codes import code_key
from exaudit.notes.note import DOCUMENT_BREAK, CodedNote
from exaudit.notes.other_columns import OWN_PREFIX, value_in
from exaudit.notes.packed_encounters import listed_documents

CLAIM_COLUMN = f"{OWN_PREFIX}claim"


@dataclass(frozen=True)
class _Packed:
    format: int
    bill: Bill
    documents: tuple[tuple[str, int], ...]
    """The id and the length of each note."""


def packed_note(claim: Claim, notes: Sequence[CodedNote]) -> CodedNote:
    rest = _Packed(1, replace(claim.bill, labels=()), tuple((note.note_id, len(note.text)) for note in notes))
    packed = Column(CLAIM_COLUMN, adapter_for(_Packed).dump_json(rest, exclude_defaults=True).decode())
    return CodedNote(
        DOCUMENT_BREAK.join(note.text for note in notes),
        claim.claim_id,
        notes[0].patient_id or claim.patient_id,
        notes[0].encounter_id or claim.encounter_id,
        claim.bill.codes,
        service_date=claim.bill.discharge_date or max(note.service_date for note in notes),
        columns=(*(Column(name, value) for name, value in claim.columns.items()), packed),
    )


def is_packed(note: CodedNote) -> bool:
    return any(column.name == CLAIM_COLUMN for column in note.columns)


def unpacked_claim(note: CodedNote) -> Claim:
    """The note's own codes are the bill, however they are spelt by now."""
    bill = _read(note).bill
    billed = {code_key(label): label for label in note.labels}
    principal = billed.pop(code_key(bill.principal_diagnosis), "")
    procedures = tuple(billed.pop(key) for key in map(code_key, bill.procedures) if key in billed)
    own = (column for column in note.columns if column.name.startswith(OWN_PREFIX))
    bill = replace(
        bill,
        labels=tuple(billed.values()),
        principal_diagnosis=principal,
        procedures=procedures,
        columns=(*bill.columns, *own),
    )
    return Claim(claim_id=note.note_id, bill=bill, encounter_id=note.encounter_id, patient_id=note.patient_id)


def packed_bill(note: CodedNote) -> Bill | None:
    """Return the bill with its claim's facts, or None for a note that is not a packed claim."""
    return unpacked_claim(note).bill if is_packed(note) else None


def documents_of(note: CodedNote) -> list[CodedNote]:
    """Return the notes of the claim or encounter that were packed into this one, or else the note itself."""
    documents = _listed(note)
    if sum(length + len(DOCUMENT_BREAK) for _, length in documents) != len(note.text) + len(DOCUMENT_BREAK):
        return [note]
    parts = []
    start = 0
    for note_id, length in documents:
        parts.append(replace(note, note_id=note_id, text=note.text[start : start + length]))
        start += length + len(DOCUMENT_BREAK)
    return parts


def document_ids_of(note: CodedNote) -> list[str]:
    """Return the ids of the notes that were packed into this one. Its columns tell, so it needs no text."""
    try:
        return [note_id for note_id, _ in _listed(note)]
    except InvalidInput:  # A sample whose column was changed must not stop an erasure.
        return []


def _listed(note: CodedNote) -> tuple[tuple[str, int], ...]:
    return _read(note).documents if is_packed(note) else listed_documents(note)


def _read(note: CodedNote) -> _Packed:
    try:
        return adapter_for(_Packed).validate_json(value_in(note.columns, CLAIM_COLUMN) or "")
    except ValidationError:
        raise changed_sample(note.source) from None


def changed_sample(source: str) -> InvalidInput:
    return InvalidInput("BAD_RECORD", f"{source}: The sample's own columns have been changed; draw it again.")
