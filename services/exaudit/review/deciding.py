"""Storing a decision, together with all that follows from it."""

from dataclasses import asdict

from sqlalchemy import insert

from exaudit.errors import Conflict
from exaudit.review import reservations, second_coding
from exaudit.review.database import DECISIONS
from exaudit.review.decisions import Decision, State, check_decision, check_evidence, outcome_of
from exaudit.review.entries import Entry, read_entry, update_of
from exaudit.storage.database import Database


def store_decision(
    database: Database, entry_id: int, decision: Decision, revision: int, only_if_reserved: bool = False
) -> Entry:
    """Store a decision, unless the entry has changed since `revision` or is someone else's. It is on disk on return.

    With `only_if_reserved`, it is also refused if a lead has taken the entry back from its author.
    """
    with database.writing() as connection:
        entry = read_entry(connection, entry_id)
        _require_revision(entry, revision)
        require_right = reservations.require_reserved_by if only_if_reserved else reservations.require_free_for
        require_right(connection, entry, decision.who)
        if not entry.prediction:
            raise Conflict("NOTE_CHANGED", "The model has not read this note yet; open it, then decide.")
        check_decision(decision, entry.outcome, entry.prediction.to_decide)
        check_evidence(decision, entry.note.text)

        connection.execute(insert(DECISIONS), {"entry": entry_id, **asdict(decision)})
        state = outcome_of([*entry.history, decision], entry.starting_codes).state
        was_sent = entry.is_indexed or entry.is_changed_since_sent
        connection.execute(update_of(entry_id).values(state=state, is_indexed=0, was_sent=int(was_sent)))
        if state != State.OPEN:
            connection.execute(update_of(entry_id).values(reservations.UNRESERVED))
        if state == State.FINISHED:
            connection.execute(update_of(entry_id).values(assignee=""))
        second_coding.advance(connection, entry.first_entry)
        return read_entry(connection, entry_id)


def _require_revision(entry: Entry, revision: int) -> None:
    if revision != entry.revision:
        who = entry.history[-1].who if entry.history else "Someone"
        raise Conflict("NOTE_CHANGED", f"{who} has changed this note meanwhile; look again, then decide.")
