"""The routes of one queued note: opening it, reserving it and deciding about it."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, StringConstraints

from exaudit.access.callers import display_name
from exaudit.access.rights import Right
from exaudit.console.dependencies import Console, Reviewer, needs
from exaudit.console.json_api import audit_fields
from exaudit.messages import Bill
from exaudit.notes.claims.packed import packed_bill
from exaudit.notes.note import MAX_ID_CHARACTERS
from exaudit.review.decisions import Action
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
            "claim": _claim_facts(packed_bill(note)),
            "result": audit_fields(opened.result),
            "standing": _outcome_fields(opened.entry),
        }
    )


@router.get("/{entry}/standing")
def describe_outcome(entry: RowId, caller: Reviewer, console: Console) -> dict[str, Any]:
    return _outcome_fields(console.reviews.entry(entry, caller))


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


def _claim_facts(bill: Bill | None) -> list[str]:
    """List what a reviewer must know of a claim to apply its coding rules."""
    if not bill:
        return []
    age = "" if bill.patient_age is None else f"age {bill.patient_age}"
    principal = f"principal {bill.principal_diagnosis}" if bill.principal_diagnosis else ""
    flags = ", ".join(f"{flag.label} {flag.flag}" for flag in bill.present_on_admission if flag.flag)
    facts = (bill.setting, age, bill.patient_sex, principal, f"POA {flags}" if flags else "")
    return [str(fact) for fact in facts if fact]


def _outcome_fields(entry: Entry) -> dict[str, Any]:
    return asdict(entry.outcome) | {"revision": entry.revision, "is_changed_since_sent": entry.is_changed_since_sent}
