"""Reservations keep two people off one note.

A reservation is a lease. The page renews it while the person works and gives it up when they leave, so it runs out
only when a browser dies or is left alone. It is kept in the database, where every console replica sees it.
"""

from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, select, true, update

from exaudit.errors import Conflict, WrongState
from exaudit.review.database import ENTRIES, now
from exaudit.review.decisions import State
from exaudit.review.entries import Entry, read_entry, update_of
from exaudit.review.queues import Order, archived_queue, require_active
from exaudit.review.second_coding import has_coded_another_round, require_unsettled, rounds_open_to
from exaudit.storage.database import Database

LEASE = timedelta(minutes=5)
UNRESERVED = {"reserved_by": "", "reserved_until": ""}


class Reservations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def reserve(self, entry_id: int, person: str) -> str:
        """Reserve an entry, or raise with the reason why `person` cannot have it. Return when the lease runs out."""
        with self._database.writing() as connection:
            require_free_for(connection, read_entry(connection, entry_id), person)
            return _lease(connection, entry_id, person)

    def renew(self, entry_id: int, person: str) -> str:
        """Extend a lease. One that has run out is renewed too, unless the entry has been taken since."""
        with self._database.writing() as connection:
            require_reserved_by(connection, read_entry(connection, entry_id), person)
            return _lease(connection, entry_id, person)

    def release(self, entry_id: int, until: str) -> None:
        """End the lease that runs to `until`. A later one, such as a reloaded page has taken, is left alone.

        It ends as if it had run out, so that another window that has the same note open can renew it.
        """
        with self._database.writing() as connection:
            connection.execute(update_of(entry_id).where(ENTRIES.c.reserved_until == until).values(reserved_until=""))

    def release_all(self, person: str) -> None:
        with self._database.writing() as connection:
            connection.execute(update(ENTRIES).where(ENTRIES.c.reserved_by == person).values(UNRESERVED))

    def take_next(self, queue: int, person: str, order: Order, after: int | None = None) -> int | None:
        """Reserve the open entry that follows `after` and return it, or None if none is left for `person`.

        Their own assignments come first. An entry that they have reserved already comes last, since it may be open in
        another of their windows.
        """
        is_free = ENTRIES.c.reserved_until <= now()
        is_for_anyone = (ENTRIES.c.assignee == "") & ~has_coded_another_round(person)
        preferences = (
            is_free & (ENTRIES.c.assignee == person),
            is_free & is_for_anyone,
            ~is_free & (ENTRIES.c.reserved_by == person),
        )
        with self._database.writing() as connection:
            require_active(connection, queue)
            found = (_following(connection, queue, after, order, wanted) for wanted in preferences)
            entry_id = next(filter(None, found), None)
            if entry_id:
                _lease(connection, entry_id, person)
            is_left = (ENTRIES.c.entry == after) & (ENTRIES.c.reserved_by == person)
            connection.execute(update(ENTRIES).where(is_left).values(UNRESERVED))
        return entry_id

    def peek_next(self, after: int, person: str, order: Order) -> int | None:
        """Return the open entry that follows `after` and is nobody else's, without reserving it."""
        is_free = (ENTRIES.c.reserved_until <= now()) | (ENTRIES.c.reserved_by == person)
        is_for_them = (ENTRIES.c.assignee == person) | (ENTRIES.c.assignee == "") & ~has_coded_another_round(person)
        with self._database.reading() as connection:
            queue = connection.scalar(select(ENTRIES.c.queue).where(ENTRIES.c.entry == after))
            return _following(connection, queue, after, order, is_free & is_for_them) if queue else None


def require_free_for(connection: Connection, entry: Entry, person: str) -> None:
    """Raise unless `person` may decide about the entry now."""
    if entry.is_archived:
        raise archived_queue()
    rounds_open_to(connection, entry, person)
    require_unsettled(connection, entry)
    query = select(ENTRIES, has_coded_another_round(person).label("has_coded"))
    row = connection.execute(query.where(ENTRIES.c.entry == entry.entry_id)).one()
    if row.reserved_by != person and row.reserved_until > now():
        raise Conflict("NOTE_RESERVED", f"{row.reserved_by} has this note open; take another, or ask a lead.")
    if row.assignee not in ("", person):
        raise Conflict("NOTE_ASSIGNED", f"This note is assigned to {row.assignee}; take another, or ask a lead.")
    if row.has_coded and row.assignee != person and not entry.has_decision_by(person):
        raise WrongState("CODED_BEFORE", "You have coded this note once, so this round of it is for someone else.")


def require_reserved_by(connection: Connection, entry: Entry, person: str) -> None:
    """Raise unless the entry's latest lease is that of `person`."""
    require_free_for(connection, entry, person)
    if connection.scalar(select(ENTRIES.c.reserved_by).where(ENTRIES.c.entry == entry.entry_id)) != person:
        raise Conflict("RESERVATION_ENDED", "This note is no longer reserved for you; take it again, or take another.")


def _lease(connection: Connection, entry_id: int, person: str) -> str:
    until = now(shifted_by=LEASE)
    connection.execute(update_of(entry_id).values(reserved_by=person, reserved_until=until))
    return until


def _following(
    connection: Connection, queue: int, after: int | None, order: Order, wanted: ColumnElement[bool]
) -> int | None:
    """Return the first open entry that is `wanted` and follows `after`, going round to the start of the queue."""
    candidates = select(ENTRIES.c.entry).where(ENTRIES.c.queue == queue, ENTRIES.c.state == State.OPEN, wanted)
    by = (ENTRIES.c.doubt.desc(), ENTRIES.c.entry) if order == Order.DOUBT else (ENTRIES.c.entry,)
    first = candidates.where(ENTRIES.c.entry != after).order_by(*by).limit(1)
    stretches = _stretches(connection, after, order)
    return next(filter(None, (connection.scalar(first.where(stretch)) for stretch in stretches)), None)


def _stretches(connection: Connection, after: int | None, order: Order) -> Iterator[ColumnElement[bool]]:
    """Yield the parts of a queue that follow an entry, in turn. Each is a range of an index, so none is sorted."""
    is_later = ENTRIES.c.entry > (after or 0)
    if order == Order.FILE:
        yield is_later
        yield true()
        return
    is_unread = ENTRIES.c.doubt.is_(None)
    if after:
        doubt = connection.scalar(select(ENTRIES.c.doubt).where(ENTRIES.c.entry == after))
        if doubt is None:
            yield is_unread & is_later
        else:
            yield (ENTRIES.c.doubt == doubt) & is_later
            yield ENTRIES.c.doubt < doubt
            yield is_unread
    yield ~is_unread
    yield is_unread
