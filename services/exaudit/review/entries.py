"""A note in a queue, with its predictions and its decisions, which are stored apart and never rewritten."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Select,
    Update,
    bindparam,
    cast,
    exists,
    func,
    insert,
    select,
    true,
    update,
)

from exaudit.errors import NotFound
from exaudit.messages import Column
from exaudit.messages.validation import adapter_for
from exaudit.notes.note import CodedNote, MarkedSpan
from exaudit.review.database import DECISIONS, ENTRIES, PREDICTIONS, QUEUES, TEXTS, delete_entries, now
from exaudit.review.decisions import Decision, Outcome, Round, State, outcome_of
from exaudit.review.predictions import Prediction
from exaudit.storage.database import Database

HAS_A_DECISION = exists().where(DECISIONS.c.entry == ENTRIES.c.entry)
IS_FINAL = (ENTRIES.c.state == State.FINISHED) & (ENTRIES.c.is_provisional == 0)
"""Whether an entry is finished, and no other coding of its note is awaited or takes its place."""
_READ_AT_ONCE = 64
_LATEST_PREDICTION = (
    select(PREDICTIONS.c.content)
    .where(PREDICTIONS.c.entry == ENTRIES.c.entry)
    .order_by(PREDICTIONS.c.prediction.desc())
    .limit(1)
    .scalar_subquery()
)
_ENTRIES = (
    select(ENTRIES, QUEUES.c.of_suspects, QUEUES.c.archived_by, TEXTS.c.text, _LATEST_PREDICTION.label("prediction"))
    .join(TEXTS, TEXTS.c.entry == ENTRIES.c.entry)
    .join(QUEUES, QUEUES.c.queue == ENTRIES.c.queue)
)
_HISTORY = (
    select(*(DECISIONS.c[field.name] for field in fields(Decision)))
    .where(DECISIONS.c.entry == bindparam("entry"))
    .order_by(DECISIONS.c.decision)
)


@dataclass(frozen=True)
class Dispute:
    """How the first and the second coding of a note differ."""

    agreed: tuple[str, ...]
    coded_by: dict[str, str]
    """Each code that only one of the two has, with the person who finished that one."""
    evidence: tuple[MarkedSpan, ...] = ()
    """The words that either of the two marked."""


@dataclass(frozen=True)
class Entry:
    entry_id: int
    queue_id: int
    of_suspects: bool
    note: CodedNote
    """The note, with the codes that it came with."""
    prediction: Prediction | None
    """The latest one. It is None until the model has scored the note."""
    history: list[Decision]
    round: Round
    first_entry: int
    """The id of the note's first coding, which may be this one."""
    dispute: Dispute | None
    """What a settling round is to settle."""
    is_archived: bool
    is_indexed: bool
    is_changed_since_sent: bool
    """Whether the index has the note with the codes that it had before its latest decisions."""

    @property
    def revision(self) -> int:
        """Counts the decisions, so that a person who decides can say which of them they have seen."""
        return len(self.history)

    @property
    def starting_codes(self) -> tuple[str, ...]:
        """The codes that the note has until someone decides otherwise."""
        return self.dispute.agreed if self.dispute else self.note.labels

    @property
    def outcome(self) -> Outcome:
        outcome = outcome_of(self.history, self.starting_codes)
        inherited = [span for span in self.dispute.evidence if span.label in outcome.codes] if self.dispute else []
        return replace(outcome, evidence=tuple(dict.fromkeys((*inherited, *outcome.evidence))))

    @property
    def as_coded(self) -> CodedNote:
        """The note, with the codes and the evidence that the decisions leave it with."""
        outcome = self.outcome
        return replace(self.note, labels=outcome.codes, evidence=outcome.evidence)

    def has_decision_by(self, person: str) -> bool:
        return any(decision.who == person for decision in self.history)


class Entries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, entry_id: int) -> Entry:
        with self._database.reading() as connection:
            return read_entry(connection, entry_id)

    def respell(self, entry: Entry, assigned: tuple[str, ...]) -> Entry:
        """Store another spelling of the codes that an entry came with, unless it has been decided meanwhile."""
        change = update_of(entry.entry_id).where(~HAS_A_DECISION).values(assigned=json.dumps(assigned))
        with self._database.writing() as connection:
            is_changed = connection.execute(change).rowcount
        return replace(entry, note=replace(entry.note, labels=assigned)) if is_changed else entry

    def record(self, predictions: Mapping[int, Prediction], dropped: Sequence[int] = ()) -> None:
        """Store predictions by their entries' ids, and take the `dropped` entries out of their queues.

        An entry that has gone meanwhile is passed over, and one that has a decision is not dropped.
        """
        with self._database.writing() as connection:
            for entry_id, prediction in predictions.items():
                store_prediction(connection, entry_id, prediction)
            if dropped:
                delete_entries(connection, ENTRIES.c.entry.in_(dropped) & ~HAS_A_DECISION)

    def unscored(self, but_for_queues: Collection[int] = ()) -> Iterator[Entry]:
        is_wanted = (QUEUES.c.archived_by == "") & ENTRIES.c.queue.not_in(but_for_queues)
        return self._where(ENTRIES.c.doubt.is_(None), is_wanted)

    def every(self, queue: int) -> Iterator[Entry]:
        """Yield one entry for each note: its settling round if it has one, and otherwise its first."""
        is_replaced = ENTRIES.c.entry.in_(first_entries_with(Round.SETTLING, queue))
        return self._where(ENTRIES.c.queue == queue, ENTRIES.c.round != Round.SECOND, ~is_replaced)

    def finished_and_unindexed(self) -> Iterator[Entry]:
        """Yield the entries of every queue whose final codes are not among the precedents, oldest first."""
        return self._where(IS_FINAL, ENTRIES.c.is_indexed == 0)

    def decided(self, queue: int) -> Iterator[Entry]:
        return self._where(ENTRIES.c.queue == queue, HAS_A_DECISION)

    def finished(self, queue: int, only_unindexed: bool = False) -> Iterator[Entry]:
        is_wanted = ENTRIES.c.is_indexed == 0 if only_unindexed else true()
        return self._where(ENTRIES.c.queue == queue, IS_FINAL, is_wanted)

    def mark_indexed(self, entries: Sequence[Entry]) -> None:
        """Mark the entries as sent to the index, except any that has had a decision since it was read."""
        with self._database.writing() as connection:
            for entry in entries:
                revision = select(func.count()).where(DECISIONS.c.entry == entry.entry_id).scalar_subquery()
                is_unchanged = cast(revision == entry.revision, Integer)
                connection.execute(update_of(entry.entry_id).values(is_indexed=is_unchanged, was_sent=1))

    def _where(self, *conditions: ColumnElement[bool]) -> Iterator[Entry]:
        """Yield the entries that meet the conditions. They are read in batches, and no lock is held in between."""
        query = _ENTRIES.where(QUEUES.c.is_loaded == 1, *conditions).order_by(ENTRIES.c.entry).limit(_READ_AT_ONCE)
        last_id = 0
        while True:
            with self._database.reading() as connection:
                rows = connection.execute(query.where(ENTRIES.c.entry > last_id)).all()
                batch = [_entry(connection, row) for row in rows]
            if not batch:
                return
            yield from batch
            last_id = batch[-1].entry_id


def update_of(entry_id: int) -> Update:
    return update(ENTRIES).where(ENTRIES.c.entry == entry_id)


def read_entry(connection: Connection, entry_id: int) -> Entry:
    row = connection.execute(_ENTRIES.where(ENTRIES.c.entry == entry_id)).first()
    if not row:
        raise NotFound("NOTE_NOT_FOUND", "There is no such note in any queue; it may have been forgotten.")
    return _entry(connection, row)


def read_rounds(connection: Connection, first_entry: int) -> dict[Round, Entry]:
    """Read every coding of a note, in the order in which they were begun."""
    is_of_the_note = (ENTRIES.c.entry == first_entry) | (ENTRIES.c.first_entry == first_entry)
    rows = connection.execute(_ENTRIES.where(is_of_the_note).order_by(ENTRIES.c.entry)).all()
    return {Round(row.round): _entry(connection, row) for row in rows}


def read_history(connection: Connection, entry_id: int) -> list[Decision]:
    rows = connection.execute(_HISTORY, {"entry": entry_id}).mappings()
    return [adapter_for(Decision).validate_python(dict(row)) for row in rows]


def first_entries_with(later_round: Round, queue: int) -> Select[int]:
    """Select the first entries of the queue's notes that have reached that round."""
    later = ENTRIES.alias()
    return select(later.c.first_entry).where(later.c.queue == queue, later.c.round == later_round)


def store_prediction(connection: Connection, entry_id: int, prediction: Prediction) -> None:
    """Store a prediction, unless its entry has gone."""
    summary = update_of(entry_id).values(doubt=prediction.doubt, to_decide=len(prediction.to_decide))
    if connection.execute(summary).rowcount:
        content = json.dumps(asdict(prediction))
        connection.execute(insert(PREDICTIONS), {"entry": entry_id, "time": now(), "content": content})


def _entry(connection: Connection, row: Any) -> Entry:
    labels = tuple(json.loads(row.assigned))
    return Entry(
        entry_id=row.entry,
        queue_id=row.queue,
        of_suspects=bool(row.of_suspects),
        note=CodedNote(
            row.text,
            row.note_id,
            row.patient_id,
            row.encounter_id,
            labels,
            service_date=row.service_date,
            columns=tuple(Column(*named) for named in json.loads(row.other_columns).items()),
        ),
        prediction=adapter_for(Prediction).validate_json(row.prediction) if row.prediction else None,
        history=read_history(connection, row.entry),
        round=Round(row.round),
        first_entry=row.first_entry or row.entry,
        dispute=adapter_for(Dispute).validate_json(row.dispute) if row.dispute else None,
        is_archived=bool(row.archived_by),
        is_indexed=bool(row.is_indexed),
        is_changed_since_sent=bool(row.was_sent and not row.is_indexed),
    )
