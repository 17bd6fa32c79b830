"""The routes by which a lead shares out a queue."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from exaudit.access.callers import display_name
from exaudit.access.rights import Right
from exaudit.console.dependencies import Console, Reviewer, needs
from exaudit.console.entry_routes import RowId

MAX_ENTRIES = 5000
router = APIRouter(prefix="/api/queues", dependencies=[needs(Right.SCORE), needs(Right.REVIEW), needs(Right.LEAD)])


class Handover(BaseModel):
    entries: Annotated[list[Annotated[int, Field(ge=1, lt=2**63)]], Field(max_length=MAX_ENTRIES)] = []
    person: str = ""


@router.get("/{queue}/team")
def describe_team(queue: RowId, console: Console) -> dict[str, Any]:
    team = console.reviews.team
    return {
        "queue": console.reviews.queue(queue),
        "people": team.people(),
        "workloads": team.workloads(queue),
        "second_coding": team.second_coding(queue),
    }


@router.post("/{queue}/assign")
def assign(queue: RowId, body: Handover, caller: Reviewer, console: Console) -> dict[str, int]:
    return {"assigned": console.reviews.team.assign(queue, body.entries, body.person, display_name(caller))}


@router.post("/{queue}/take-back")
def take_back(queue: RowId, body: Handover, caller: Reviewer, console: Console) -> dict[str, int]:
    """Take back the listed entries, or else all that the person has."""
    team = console.reviews.team
    entries = body.entries or team.entries_of(queue, body.person)
    return {"taken_back": team.take_back(queue, entries, display_name(caller))}


@router.post("/{queue}/second-coding")
def draw_for_second_coding(
    queue: RowId, share: Annotated[float, Body(embed=True, ge=0, le=1)], console: Console
) -> None:
    console.reviews.team.draw_for_second_coding(queue, share)


@router.post("/{queue}/archive")
def archive(queue: RowId, caller: Reviewer, console: Console) -> None:
    console.reviews.archive_queue(queue, caller)


@router.delete("/{queue}/archive")
def restore(queue: RowId, console: Console) -> None:
    console.reviews.restore_queue(queue)
