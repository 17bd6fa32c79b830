"""The routes of one queued note: opening it, reserving it and deciding about it."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, StringConstraints

from exaudit.access.callers import display_name
from exaudit.access.rights import Right
from exaudit.console.claim_routes import context_fields
from exaudit.console.dependencies import Console, Reviewer, needs
from exaudit.console.json_api import audit_fields
from exaudit.messages import Edit
from exaudit.notes.note import MAX_ID_CHARACTERS
from exaudit.review.decisions import Action, positions_in_effect
from exaudit.review.entries import Entry
from exaudit.review.history import Event
from exaudit.review.queues import Order

router = APIRouter(prefix="/api/entries", dependencies=[needs(Right.SCORE), needs(Right.REVIEW)])
RowId = Annotated[int, Path(ge=1, lt=2**63)]
ShortText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_ID_CHARACTERS)]


class DecisionBody(BaseModel):
    action: Action
    label: ShortText = ""
    reason: ShortText = ""
    model_version: ShortText
    revision: int
    evidence_start: int | None = None
    evidence_end: int | None = None
    only_if_reserved: bool = False


@router.get("/{entry}")
def open_entry(entry: RowId, caller: Reviewer, console: Console) -> JSONResponse:
    opened = console.reviews.open_entry(entry, caller)
    note = opened.entry.note
    dispute = opened.entry.dispute
    return JSONResponse(
        {
            "queue": opened.entry.queue_id,
            "of_suspects": opened.entry.of_suspects,
            "round": opened.entry.round,
            "coded_by": dispute.coded_by if dispute else {},
            "to_decide": opened.prediction.to_decide,
            "text": note.text,
            "note_id": note.note_id,
            "assigned": opened.entry.starting_codes,
            **context_fields(note),
            "result": audit_fields(opened.result),
            "standing": _outcome_fields(opened.entry),
        }
    )


@router.get("/{entry}/standing")
def describe_outcome(entry: RowId, caller: Reviewer, console: Console) -> dict[str, Any]:
    return _outcome_fields(console.reviews.entry(entry, caller))


@router.get("/{entry}/edits")
def check_present_codes(entry: RowId, caller: Reviewer, console: Console) -> tuple[Edit, ...]:
    stored = console.reviews.entry(entry, caller)
    return console.model.look_up(console.engine.engine.settings.book).edits(stored.note, stored.outcome.codes)


@router.get("/{entry}/history")
def describe_history(entry: RowId, caller: Reviewer, console: Console) -> list[Event]:
    return console.reviews.history(entry, caller)


@router.get("/{entry}/next")
def next_entry(entry: RowId, caller: Reviewer, console: Console, order: Order = Order.DOUBT) -> int | None:
    return console.reviews.reservations.peek_next(entry, display_name(caller), order)


@router.post("/{entry}/decisions")
def decide(entry: RowId, body: DecisionBody, caller: Reviewer, console: Console) -> dict[str, Any]:
    return _outcome_fields(console.reviews.decide(entry, caller, **body.model_dump()))


@router.post("/{entry}/reservation")
def reserve(entry: RowId, caller: Reviewer, console: Console) -> dict[str, str]:
    person = display_name(caller)
    return {"person": person, "until": console.reviews.reservations.reserve(entry, person)}


@router.post("/{entry}/reservation/renewal")
def renew_reservation(entry: RowId, caller: Reviewer, console: Console) -> dict[str, str]:
    person = display_name(caller)
    return {"person": person, "until": console.reviews.reservations.renew(entry, person)}


@router.post("/{entry}/reservation/end")
def end_reservation(entry: RowId, until: Annotated[str, Query(max_length=40)], console: Console) -> None:
    """End a lease. This is a POST with no body, since a page that is closing can send nothing else."""
    console.reviews.reservations.release(entry, until)


def _outcome_fields(entry: Entry) -> dict[str, Any]:
    return asdict(entry.outcome) | {
        "revision": entry.revision,
        "is_changed_since_sent": entry.is_changed_since_sent,
        "authors": list(dict.fromkeys(entry.history[position].who for position in positions_in_effect(entry.history))),
    }
