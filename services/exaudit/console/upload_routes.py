"""The routes that take a file: a batch to be queued, or one note to be tried."""

from typing import Any

from fastapi import APIRouter

from exaudit.access.rights import Right
from exaudit.console.dependencies import Console, Reviewer, needs
from exaudit.console.uploads import Uploaded

router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE)])


@router.post("/queues")
def load_queue(caller: Reviewer, console: Console, upload: Uploaded, suspects: bool = False) -> dict[str, Any]:
    queue = console.reviews.load_queue(upload.name, upload.notes(), caller, upload.leave_out, of_suspects=suspects)
    return {"queue": queue, "left_out": upload.left_out, "problems": upload.problems}


@router.post("/text")
def text_of_file(upload: Uploaded) -> dict[str, str | list[str]]:
    note = upload.only_note()
    return {
        "text": note.text,
        "note_id": note.note_id,
        "patient_id": note.patient_id,
        "service_date": note.service_date,
        "warnings": upload.problems,
    }
