"""The routes that take a file: a batch to be queued, or one note to be tried.

With `preview`, either only says how it would read the file. A preview so has the rights and the limits of its route.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from fastapi import APIRouter

from exaudit.access.rights import Right
from exaudit.audit.suspects import warnings_about
from exaudit.console.dependencies import Console, Reviewer, needs
from exaudit.console.upload_preview import Preview, preview_of
from exaudit.console.uploads import Uploaded
from exaudit.console.wording import without_flags
from exaudit.model.coding import CodingModel
from exaudit.notes.claims.packed import documents_of
from exaudit.notes.note import CodedNote, text_digest

router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE)])


@router.post("/queues")
def load_queue(
    caller: Reviewer,
    console: Console,
    upload: Uploaded,
    suspects: bool = False,
    by_encounter: bool = False,
    preview: Preview | None = None,
) -> dict[str, Any]:
    notes = upload.encounters(console.folder.precedents) if by_encounter else upload.notes()
    if preview:
        return preview_of(upload, notes, preview)
    warnings: list[str] = []
    if suspects:
        notes = _warning_of_blind_spots(notes, console.engine.engine.models.with_exemplars(), warnings)
    queue = console.reviews.load_queue(upload.name, notes, caller, upload.leave_out, of_suspects=suspects)
    return {"queue": queue, "left_out": upload.left_out, "problems": upload.problems, "warnings": warnings}


@router.post("/text")
def text_of_file(upload: Uploaded, preview: Preview | None = None) -> dict[str, Any]:
    if preview:
        return preview_of(upload, upload.notes(), preview)
    note = upload.only_note()
    return {
        "text": note.text,
        "note_id": note.note_id,
        "patient_id": note.patient_id,
        "encounter_id": note.encounter_id,
        "service_date": note.service_date,
        "labels": note.labels,
        "documents": [{"document_id": part.note_id, "text": part.text} for part in documents_of(note)],
        "warnings": upload.problems,
    }


def _warning_of_blind_spots(notes: Iterable[CodedNote], model: CodingModel, warnings: list[str]) -> Iterator[CodedNote]:
    """Yield the notes, and at their end add to `warnings` what `exaudit suspects` would say of them."""
    seen = []
    for note in notes:
        # A text matters to the warnings only if the model learnt it, and a large file's would not fit in memory.
        is_learnt = text_digest(note.text) in model.bundle.trained_on
        seen.append(CodedNote(note.text if is_learnt else "", labels=note.labels))
        yield note
    warnings += map(without_flags, warnings_about(seen, model))
