"""The routes of an audit queue: a claim's facts, what is at stake in it, and the compliance report."""

import io
from collections.abc import Callable
from functools import partial
from typing import IO, Annotated, Any

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field, StringConstraints

from exaudit.access.rights import Caller, Right
from exaudit.console.dependencies import Console, ConsoleServices, Reviewer, needs
from exaudit.errors import WrongState
from exaudit.messages import Bill
from exaudit.notes.claims.packed import documents_of, packed_bill
from exaudit.notes.note import DOCUMENT_BREAK, MAX_ID_CHARACTERS, CodedNote
from exaudit.reports.compliance.auditing import report_on_queue
from exaudit.reports.compliance.report import Report
from exaudit.reports.compliance.stake import Stake, stake_of

MAX_CODES = 1000
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_RowId = Annotated[int, Path(ge=1, lt=2**63)]
_Codes = Annotated[list[Annotated[str, StringConstraints(max_length=MAX_ID_CHARACTERS)]], Field(max_length=MAX_CODES)]
router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE), needs(Right.REVIEW)])


class StakeBody(BaseModel):
    codes: _Codes
    model_codes: _Codes


@router.post("/entries/{entry}/stake")
def show_stake(entry: _RowId, body: StakeBody, console: Console) -> Stake:
    bill = packed_bill(console.reviews.note_of(entry))
    if not bill:
        raise WrongState("NOT_A_CLAIM", "The note is not a claim; load a file that `exaudit sample` wrote.")
    return stake_of(bill, body.codes, body.model_codes)


@router.get("/queues/{queue}/report.html")
def report_as_page(queue: _RowId, caller: Reviewer, console: Console) -> Response:
    from exaudit.reports.compliance.page import write_page  # A server that makes no report need not load its writers.

    return _download(_report(console, queue, caller), write_page, f"queue-{queue}-report.html", "text/html")


@router.get("/queues/{queue}/report.xlsx")
def report_as_workbook(queue: _RowId, caller: Reviewer, console: Console) -> Response:
    from exaudit.reports.compliance.workbook import write_workbook

    return _download(_report(console, queue, caller), write_workbook, f"queue-{queue}-report.xlsx", _WORKBOOK)


def context_fields(note: CodedNote) -> dict[str, Any]:
    """Return the fields of an entry's JSON that give its claim, its documents and its date."""
    bill = packed_bill(note)
    return {
        "claim": _claim_facts(bill),
        "documents": _document_ranges(note),
        "service_date": (bill.discharge_date if bill else "") or note.service_date,
    }


def _claim_facts(bill: Bill | None) -> list[str]:
    """List what a reviewer must know of a claim to apply its coding rules."""
    if not bill:
        return []
    age = "" if bill.patient_age is None else f"age {bill.patient_age}"
    principal = f"principal {bill.principal_diagnosis}" if bill.principal_diagnosis else ""
    flags = ", ".join(f"{flag.label} {flag.flag}" for flag in bill.present_on_admission if flag.flag)
    facts = (bill.setting, age, bill.patient_sex, principal, f"POA {flags}" if flags else "")
    return [str(fact) for fact in facts if fact]


def _document_ranges(note: CodedNote) -> list[dict[str, Any]]:
    """Say where each document lies in the note's text, in a browser's offsets."""
    ranges = []
    start = 0
    for document in documents_of(note):
        end = start + len(document.text.encode("utf-16-le")) // 2
        ranges.append({"id": document.note_id, "start": start, "end": end})
        start = end + len(DOCUMENT_BREAK)
    return ranges


def _report(console: ConsoleServices, queue: int, caller: Caller) -> Report:
    """Each audit takes its turn at the gate, and quotes precedents only if the caller may see them."""
    console.reviews.require_open_to(queue, caller)
    audit = partial(console.engine.audit, caller=caller, wait=True)
    return report_on_queue(console.engine.engine, queue, audit)


def _download(report: Report, write: Callable[[IO[bytes], Report], None], name: str, media_type: str) -> Response:
    content = io.BytesIO()
    write(content, report)
    return Response(
        content.getvalue(), headers={"content-disposition": f"attachment; filename={name}"}, media_type=media_type
    )
