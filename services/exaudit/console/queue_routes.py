"""The routes of whole queues: listing, working through, exporting and removing them."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from fastapi.responses import StreamingResponse

from exaudit.access.callers import display_name
from exaudit.access.rights import Right
from exaudit.console.dependencies import Console, Reviewer, needs
from exaudit.console.entry_routes import RowId, ShortText
from exaudit.reports.reviews import corpus_lines, decision_lines
from exaudit.review.decisions import State
from exaudit.review.queues import Order, Queue
from exaudit.review.service import Page, SentToIndex

router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE), needs(Right.REVIEW)])
_PageNumber = Annotated[int, Query(ge=0, lt=2**32)]


@router.get("/queues")
def list_queues(caller: Reviewer, console: Console, archived: bool = False) -> list[Queue]:
    console.reviews.welcome(caller)
    return console.reviews.list_queues(archived)


@router.get("/queues/{queue}")
def page_of_queue(
    queue: RowId,
    caller: Reviewer,
    console: Console,
    state: State = State.OPEN,
    order: Order = Order.DOUBT,
    page: _PageNumber = 0,
) -> Page:
    console.reviews.welcome(caller)
    return console.reviews.page(queue, state, order, page)


@router.post("/queues/{queue}/search")
def search_queue(
    queue: RowId,
    words: Annotated[ShortText, Body(embed=True)],
    console: Console,
    state: State = State.OPEN,
    order: Order = Order.DOUBT,
    page: _PageNumber = 0,
) -> Page:
    """Filter a queue. The words may be a patient's id, so they are kept out of the address, which proxies log."""
    return console.reviews.page(queue, state, order, page, words)


@router.post("/queues/{queue}/next")
def take_next(
    queue: RowId,
    caller: Reviewer,
    console: Console,
    order: Order = Order.DOUBT,
    after: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
) -> int | None:
    console.reviews.welcome(caller)
    return console.reviews.reservations.take_next(queue, display_name(caller), order, after)


@router.delete("/queues/{queue}")
def remove_queue(queue: RowId, console: Console) -> None:
    console.reviews.remove_queue(queue)


@router.get("/queues/{queue}/corpus.jsonl")
def export_corpus(queue: RowId, console: Console) -> StreamingResponse:
    notes = console.reviews.finished_notes(queue)
    return _download(corpus_lines(notes), f"queue-{queue}-corpus.jsonl", "application/jsonl")


@router.get("/queues/{queue}/decisions.csv")
def export_decisions(queue: RowId, caller: Reviewer, console: Console) -> StreamingResponse:
    entries = console.reviews.decided_entries(queue, caller)
    return _download(decision_lines(entries), f"queue-{queue}-decisions.csv", "text/csv")


@router.post("/queues/{queue}/index", dependencies=[needs(Right.ADMIN)])
def send_to_index(queue: RowId, console: Console) -> SentToIndex:
    return console.reviews.send_to_index(queue)


@router.get("/jobs/{job_id}", dependencies=[needs(Right.ADMIN)])
def describe_job(job_id: str, console: Console) -> dict[str, Any]:
    return asdict(console.admin.queue.get(job_id))


def _download(lines: Iterator[str], name: str, media_type: str) -> StreamingResponse:
    headers = {"content-disposition": f"attachment; filename={name}"}
    return StreamingResponse(lines, headers=headers, media_type=media_type)
