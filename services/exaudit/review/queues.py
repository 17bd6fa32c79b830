"""Queues: loading, listing, archiving and removing them."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, update

from exaudit.errors import InvalidInput, NotFound, WrongState
from exaudit.notes.note import CodedNote, text_digest
from exaudit.precedents.store import Precedents
from exaudit.review import forgetting
from exaudit.review.database import DECISIONS, ENTRIES, FORGOTTEN_WHILE_LOADING, QUEUES, TEXTS, delete_entries, now
from exaudit.review.decisions import State
from exaudit.review.entries import IS_FINAL
from exaudit.storage.database import Database

_LOADED_AT_ONCE = 256
_INSERT_ENTRY = insert(ENTRIES).returning(ENTRIES.c.entry)
_INSERT_TEXT = insert(TEXTS)


class Order(StrEnum):
    DOUBT = "doubt"
    FILE = "file"


@dataclass(frozen=True)
class Queue:
    """A queue, with how many of its entries are in each state. The fields' names are those of the JSON reply."""

    queue: int
    name: str
    of_suspects: int
    who: str
    created: str
    open: int
    held: int
    finished: int
    unread: int
    """How many the model has not scored yet."""
    unindexed: int
    """How many are finished, and not yet sent to the index."""
    changed_since_sent: int
    """How many the index has with the codes that they had before someone reopened them."""
    archived_by: str
    second_coding_share: float


class Queues:
    def __init__(self, database: Database, precedents: Precedents) -> None:
        self._database = database
        self._precedents = precedents

    def load(
        self, name: str, of_suspects: bool, who: str, notes: Iterable[CodedNote], leave_out: Callable[[str], None]
    ) -> int:
        """Store a new queue, and return its id. `leave_out` is told of each note that was forgotten.

        The queue appears whole or not at all. Decisions on other queues wait for one batch at most.
        """
        with self._database.writing() as connection:
            row = {"name": name, "of_suspects": int(of_suspects), "who": who, "created": now()}
            queue: int = connection.execute(insert(QUEUES).returning(QUEUES.c.queue), row).scalar_one()
        try:
            remaining = iter(notes)
            while batch := list(islice(remaining, _LOADED_AT_ONCE)):
                self._load_batch(queue, batch, leave_out)
            with self._database.writing() as connection:
                connection.execute(update(QUEUES).where(QUEUES.c.queue == queue).values(is_loaded=1))
                connection.execute(delete(FORGOTTEN_WHILE_LOADING).where(FORGOTTEN_WHILE_LOADING.c.queue == queue))
        except BaseException:
            with self._database.writing() as connection:
                _delete_queue(connection, queue)
            raise
        return queue

    def _load_batch(self, queue: int, notes: Sequence[CodedNote], leave_out: Callable[[str], None]) -> None:
        self._database.require_room()
        with self._database.writing() as connection:
            forgotten = forgetting.forgotten_among(connection, self._precedents, queue, notes)
            for note in notes:
                if text_digest(note.text) in forgotten:
                    leave_out(f"{note.source}: The note was forgotten, and stays so.")
                else:
                    _insert(connection, queue, note)

    def drop_half_loaded(self, begun_before: str) -> None:
        half_loaded = select(QUEUES.c.queue).where(QUEUES.c.is_loaded == 0, QUEUES.c.created <= begun_before)
        with self._database.writing() as connection:
            for queue in connection.scalars(half_loaded).all():
                _delete_queue(connection, queue)

    def has_decisions(self, queue: int) -> bool:
        with self._database.reading() as connection:
            return _has_decisions(connection, queue)

    def remove(self, queue: int) -> None:
        with self._database.writing() as connection:
            if _has_decisions(connection, queue):
                raise InvalidInput(
                    "QUEUE_HAS_DECISIONS", "A queue with decisions is kept; archive it, or forget its notes."
                )
            _delete_queue(connection, queue)

    def archive(self, queue: int, by: str) -> None:
        """Put a queue out of the way and stop all work on it. With nobody's name, restore it."""
        with self._database.writing() as connection:
            if not connection.execute(update(QUEUES).where(QUEUES.c.queue == queue).values(archived_by=by)).rowcount:
                raise _no_such_queue()

    def newest_first(self, only: int | None = None) -> list[Queue]:
        def count(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
            return func.count(ENTRIES.c.entry).filter(*conditions)

        is_unindexed = ENTRIES.c.is_indexed == 0
        is_replaced = (ENTRIES.c.state == State.FINISHED) & (ENTRIES.c.is_provisional == 1)
        query = (
            select(QUEUES.c.queue, QUEUES.c.name, QUEUES.c.of_suspects, QUEUES.c.who, QUEUES.c.created)
            .add_columns(*(count(is_listed_as(state)) for state in State))
            .add_columns(count(ENTRIES.c.doubt.is_(None)), count(IS_FINAL, is_unindexed))
            .add_columns(count(ENTRIES.c.was_sent == 1, is_unindexed, ~is_replaced))
            .add_columns(QUEUES.c.archived_by, QUEUES.c.second_coding_share)
            .outerjoin(ENTRIES, ENTRIES.c.queue == QUEUES.c.queue)
            .where(QUEUES.c.is_loaded == 1, true() if only is None else QUEUES.c.queue == only)
            .group_by(QUEUES.c.queue)
            .order_by(QUEUES.c.queue.desc())
        )
        with self._database.reading() as connection:
            return [Queue(*row) for row in connection.execute(query)]

    def get(self, queue: int) -> Queue:
        found = self.newest_first(only=queue)
        if not found:
            raise _no_such_queue()
        return found[0]


def is_listed_as(state: State) -> ColumnElement[bool]:
    """Make the condition that an entry counts as in that state. A note is finished once, when its codes stand."""
    return IS_FINAL if state == State.FINISHED else ENTRIES.c.state == state


def require_active(connection: Connection, queue: int) -> None:
    """Raise unless the queue exists and is not archived."""
    archived_by = connection.scalar(
        select(QUEUES.c.archived_by).where(QUEUES.c.queue == queue, QUEUES.c.is_loaded == 1)
    )
    if archived_by is None:
        raise _no_such_queue()
    if archived_by:
        raise archived_queue()


def archived_queue() -> WrongState:
    return WrongState("QUEUE_ARCHIVED", "This queue is archived; ask a lead to restore it.")


def _no_such_queue() -> NotFound:
    return NotFound("QUEUE_NOT_FOUND", "There is no such queue; it may have been removed.")


def _has_decisions(connection: Connection, queue: int) -> bool:
    decisions = select(DECISIONS.c.entry).join(ENTRIES, ENTRIES.c.entry == DECISIONS.c.entry)
    return connection.scalar(decisions.where(ENTRIES.c.queue == queue).limit(1)) is not None


def _insert(connection: Connection, queue: int, note: CodedNote) -> None:
    row = {
        "queue": queue,
        "digest": text_digest(note.text),
        "note_id": note.note_id,
        "patient_id": note.patient_id,
        "encounter_id": note.encounter_id,
        "assigned": json.dumps(note.labels),
        "service_date": note.service_date,
        "other_columns": json.dumps({column.name: column.value for column in note.columns}),
    }
    entry = connection.execute(_INSERT_ENTRY, row).scalar_one()
    connection.execute(_INSERT_TEXT, {"entry": entry, "text": note.text})


def _delete_queue(connection: Connection, queue: int) -> None:
    delete_entries(connection, ENTRIES.c.queue == queue)
    for table in (QUEUES, FORGOTTEN_WHILE_LOADING):
        connection.execute(delete(table).where(table.c.queue == queue))
