"""A page of a queue's notes, with whose each of them is and why."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select, true

from exaudit.review.database import DECISIONS, ENTRIES, TEXTS, now
from exaudit.review.decisions import Round, State, outcome_of
from exaudit.review.entries import read_history
from exaudit.review.queues import Order, is_listed_as
from exaudit.storage.database import AnyText, Database

PAGE_SIZE = 50
_ORDER_BY = {Order.DOUBT: (ENTRIES.c.doubt.desc().nulls_last(), ENTRIES.c.entry), Order.FILE: (ENTRIES.c.entry,)}


@dataclass(frozen=True, kw_only=True)
class Row:
    """An entry, as a page of its queue lists it."""

    entry: int
    note_id: str
    patient_id: str
    doubt: float | None
    to_decide: int | None
    beginning: str
    round: Round
    assignee: str
    reserved_by: str
    """Who has it open now, or empty."""
    decided_by: str
    """Who made the last decision that is in effect. For a held or a finished note, that is who held or finished it."""
    reason: str
    """Why it is held."""
    is_changed_since_sent: bool


def rows_of(database: Database, queue: int, state: State, order: Order, page: int, words: str) -> tuple[list[Row], int]:
    """Return a page of the entries that are in that state and match `words`, and how many match in all."""
    matching = select(ENTRIES.c.entry).where(ENTRIES.c.queue == queue, is_listed_as(state), _matches(words))
    on_the_page = matching.order_by(*_ORDER_BY[order]).limit(PAGE_SIZE).offset(page * PAGE_SIZE).correlate(None)
    query = (
        select(ENTRIES, func.substr(TEXTS.c.text, 1, 160, type_=AnyText).label("beginning"))
        .join(TEXTS, TEXTS.c.entry == ENTRIES.c.entry)
        .where(ENTRIES.c.entry.in_(on_the_page))
        .order_by(*_ORDER_BY[order])
    )
    with database.reading() as connection:
        total = connection.execute(select(func.count()).select_from(matching.subquery())).scalar_one()
        return [_row(connection, found) for found in connection.execute(query).all()], total


def _matches(words: str) -> ColumnElement[bool]:
    """Make the condition that `words` are in an entry's ids or round, in its people's names, or in a hold's reason."""
    if not words:
        return true()

    def has_words(*columns: ColumnElement[str]) -> ColumnElement[bool]:
        return or_(*(column.icontains(words, autoescape=True) for column in columns))

    return or_(
        has_words(ENTRIES.c.note_id, ENTRIES.c.patient_id, ENTRIES.c.encounter_id, ENTRIES.c.assignee),
        ENTRIES.c.round == words.lower(),
        has_words(ENTRIES.c.reserved_by) & (ENTRIES.c.reserved_until > now()),
        exists().where(DECISIONS.c.entry == ENTRIES.c.entry, has_words(DECISIONS.c.who, DECISIONS.c.reason)),
    )


def _row(connection: Connection, found: Any) -> Row:
    last = outcome_of(read_history(connection, found.entry), ()).last
    return Row(
        entry=found.entry,
        note_id=found.note_id,
        patient_id=found.patient_id,
        doubt=found.doubt,
        to_decide=found.to_decide,
        beginning=found.beginning,
        round=Round(found.round),
        assignee=found.assignee,
        reserved_by=found.reserved_by if found.reserved_until > now() else "",
        decided_by=last.who if last else "",
        reason=last.reason if last else "",
        is_changed_since_sent=bool(found.was_sent and not found.is_indexed),
    )
