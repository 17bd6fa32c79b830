"""The routes of queues and decisions."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, StringConstraints

from exaudit.access.rights import Right
from exaudit.console.dependencies import Console, Reviewer, needs
from exaudit.console.json_api import audit_fields
from exaudit.messages import Bill
from exaudit.notes.claims.packed import packed_bill
from exaudit.notes.note import MAX_ID_CHARACTERS
from exaudit.reports.reviews import corpus_lines, decision_lines
from exaudit.review.decisions import Action, State
from exaudit.review.entries import Entry
from exaudit.review.queues import Order, Queue
from exaudit.review.service import Page, SentToIndex

router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE), needs(Right.REVIEW)])
_RowId = Annotated[int, Path(ge=1, lt=2**63)]
_ShortText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_ID_CHARACTERS)]


class DecisionBody(BaseModel):
    action: Action
    label: _ShortText = ""
    reason: _ShortText = ""
    model_version: _ShortText
    revision: int


@router.get("/queues")
def list_queues(console: Console) -> list[Queue]:
    return console.reviews.list_queues()


@router.get("/queues/{queue}")
def page_of_queue(
    queue: _RowId,
    console: Console,
    state: State = State.OPEN,
    order: Order = Order.DOUBT,
    page: Annotated[int, Query(ge=0, lt=2**32)] = 0,
) -> Page:
    return console.reviews.page(queue, state, order, page)


@router.delete("/queues/{queue}")
def remove_queue(queue: _RowId, console: Console) -> None:
    console.reviews.remove_queue(queue)


@router.get("/queues/{queue}/corpus.jsonl")
def export_corpus(queue: _RowId, console: Console) -> StreamingResponse:
    notes = console.reviews.finished_notes(queue)
    return _download(corpus_lines(notes), f"queue-{queue}-corpus.jsonl", "application/jsonl")


@router.get("/queues/{queue}/decisions.csv")
def export_decisions(queue: _RowId, console: Console) -> StreamingResponse:
    entries = console.reviews.decided_entries(queue)
    return _download(decision_lines(entries), f"queue-{queue}-decisions.csv", "text/csv")


@router.post("/queues/{queue}/index", dependencies=[needs(Right.ADMIN)])
def send_to_index(queue: _RowId, console: Console) -> SentToIndex:
    return console.reviews.send_to_index(queue)


@router.get("/jobs/{job_id}", dependencies=[needs(Right.ADMIN)])
def describe_job(job_id: str, console: Console) -> dict[str, Any]:
    return asdict(console.admin.queue.get(job_id))


@router.get("/entries/{entry}")
def open_entry(entry: _RowId, caller: Reviewer, console: Console) -> JSONResponse:
    opened = console.reviews.open_entry(entry, caller)
    note = opened.entry.note
    return JSONResponse(
        {
            "queue": opened.entry.queue_id,
            "of_suspects": opened.entry.of_suspects,
            "to_decide": opened.prediction.to_decide,
            "text": note.text,
            "note_id": note.note_id,
            "assigned": note.labels,
            "claim": _claim_facts(packed_bill(note)),
            "result": audit_fields(opened.result),
            "standing": _outcome_fields(opened.entry),
        }
    )


@router.get("/entries/{entry}/next")
def next_entry(entry: _RowId, console: Console, order: Order = Order.DOUBT) -> int | None:
    return console.reviews.next_entry(entry, order)


@router.post("/entries/{entry}/decisions")
def decide(entry: _RowId, body: DecisionBody, caller: Reviewer, console: Console) -> dict[str, Any]:
    return _outcome_fields(console.reviews.decide(entry, caller, **body.model_dump()))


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
    return asdict(entry.outcome) | {"revision": entry.revision}


def _download(lines: Iterator[str], name: str, media_type: str) -> StreamingResponse:
    headers = {"content-disposition": f"attachment; filename={name}"}
    return StreamingResponse(lines, headers=headers, media_type=media_type)
