"""A note's history: what each person decided in each round, and whom it was given to."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from exaudit.review.database import ASSIGNMENTS
from exaudit.review.decisions import Action, Round, positions_in_effect
from exaudit.review.entries import Entry, read_entry
from exaudit.review.second_coding import rounds_open_to
from exaudit.storage.database import Database


@dataclass(frozen=True, kw_only=True)
class Event:
    time: str
    who: str
    round: Round
    action: str
    """A decision's action, or else `assign` or `take_back`."""
    label: str = ""
    reason: str = ""
    evidence: str = ""
    """The words that were marked."""
    person: str = ""
    """Whom the note was assigned to, or taken back from."""
    is_undone: bool = False


def history_of(database: Database, entry_id: int, person: str) -> list[Event]:
    """List what has happened to an entry's note, oldest first, in the rounds that `person` may see."""
    with database.reading() as connection:
        rounds = rounds_open_to(connection, read_entry(connection, entry_id), person)
        events = [event for entry in rounds for event in (*_assignments(connection, entry), *_decisions(entry))]
    return sorted(events, key=lambda event: event.time)


def _decisions(entry: Entry) -> list[Event]:
    in_effect = set(positions_in_effect(entry.history))
    return [
        Event(
            time=decision.time,
            who=decision.who,
            round=entry.round,
            action=decision.action,
            label=decision.label,
            reason=decision.reason,
            evidence=entry.note.text[decision.evidence_start or 0 : decision.evidence_end or 0],
            is_undone=position not in in_effect and decision.action != Action.UNDO,
        )
        for position, decision in enumerate(entry.history)
    ]


def _assignments(connection: Connection, entry: Entry) -> list[Event]:
    query = select(ASSIGNMENTS).where(ASSIGNMENTS.c.entry == entry.entry_id).order_by(ASSIGNMENTS.c.assignment)
    return [
        Event(time=row.time, who=row.who, round=entry.round, action=row.action, person=row.person)
        for row in connection.execute(query)
    ]
