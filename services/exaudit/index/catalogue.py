"""The part of an index that is fetched after a search: where each point lies in its note, and the note's logits.

A true negative carries the logit of the label that was asked about, so every logit of every note is kept, once.
Of the codes that only a code book has, just those that the note touches are kept.
The catalogue also records the last change to the precedents that the index holds, which is a build's checkpoint.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import (
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy import Index as TableIndex

from exaudit.index.exemplars import UNTOUCHED, IndexedNote
from exaudit.index.qdrant.store import REBUILD
from exaudit.messages import Provenance
from exaudit.storage.database import BIG_INTEGER, AnyText, Schema, in_batches
from exaudit.storage.places import Place

SCHEMA = Schema(MetaData(), newest_format=2, fix=REBUILD)
"""Format 1 lacks `book_logits`, which only a model with a code book uses."""
_LABELS = Table(
    "labels", SCHEMA.tables, Column("label", AnyText, primary_key=True), Column("position", Integer, nullable=False)
)
_NOTES = Table(
    "notes",
    SCHEMA.tables,
    Column("note", BIG_INTEGER, primary_key=True, autoincrement=False),
    Column("provenance", AnyText, nullable=False),
    Column("logits", LargeBinary, nullable=False),
)
_POINTS = Table(
    "points",
    SCHEMA.tables,
    Column("point", BIG_INTEGER, primary_key=True, autoincrement=False),
    Column("note", BIG_INTEGER, nullable=False),
    Column("start", Integer, nullable=False),
    Column("end", Integer, nullable=False),
    TableIndex("points_by_note", "note"),
)
_STATUSES = Table(
    "statuses",
    SCHEMA.tables,
    Column("note", BIG_INTEGER, primary_key=True),
    Column("label", AnyText, primary_key=True),
    Column("status", AnyText, nullable=False),
    sqlite_with_rowid=False,
)
_BOOK_LOGITS = Table(
    "book_logits",
    SCHEMA.tables,
    Column("note", BIG_INTEGER, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("logit", Double),
    sqlite_with_rowid=False,
)
_CHECKPOINT = Table("checkpoint", SCHEMA.tables, Column("sequence", BIG_INTEGER, nullable=False))

_LOGIT = np.dtype("<f4")
_SEQUENCE = select(_CHECKPOINT.c.sequence)
_ENTRIES = (
    select(_POINTS, _NOTES.c.provenance, _NOTES.c.logits)
    .join_from(_POINTS, _NOTES, _POINTS.c.note == _NOTES.c.note)
    .where(_POINTS.c.point.in_(bindparam("points", expanding=True)))
)
_SOME_BOOK_LOGITS = select(_BOOK_LOGITS).where(
    _BOOK_LOGITS.c.note.in_(bindparam("notes", expanding=True)),
    _BOOK_LOGITS.c.position.in_(bindparam("positions", expanding=True)),
)


@dataclass(frozen=True)
class Entry:
    """Where a point lies in its precedent, and the logit there of the label that was asked about."""

    note: int
    start: int
    end: int
    logit: float
    provenance: Provenance


@dataclass(frozen=True)
class Counts:
    notes: int
    exemplars: int
    labels: list[str]
    statuses: Counter[tuple[str, str]]
    """The number of notes for each label and status. True negatives are not counted."""


@dataclass(frozen=True)
class HeldOutCounts:
    """Counts only the precedents that the model was not trained on."""

    notes: int
    statuses: Counter[tuple[str, str]]
    """The number of notes for each label and status. True negatives are not counted."""


class Catalogue:
    def __init__(self, place: Place) -> None:
        self.database = place.database(SCHEMA)
        self._counted: tuple[int, int] | None = None
        """The checkpoint at which the exemplars were last counted, and their number."""

    def create(self, labels: Sequence[str]) -> None:
        with self.database.creating() as connection:
            connection.execute(insert(_CHECKPOINT), {"sequence": 0})
            _insert_all(connection, _LABELS, [(label, position) for position, label in enumerate(labels)])

    def sequence(self) -> int:
        """Return the checkpoint: the sequence number of the last change to the precedents that the index holds."""
        with self.database.reading() as connection:
            return int(connection.execute(_SEQUENCE).scalar_one())

    def replace(self, numbers: Collection[int], notes: Sequence[IndexedNote], sequence: int | None = None) -> None:
        """Remove the precedents with these `numbers`, add `notes`, and move the checkpoint to `sequence` if given."""
        rows: dict[Table, list[tuple[Any, ...]]] = {_NOTES: [], _POINTS: [], _STATUSES: [], _BOOK_LOGITS: []}
        for note in notes:
            number = note.number
            rows[_NOTES].append((number, note.provenance.value, note.logits.astype(_LOGIT).tobytes()))
            rows[_POINTS] += [(exemplar.point, number, exemplar.start, exemplar.end) for exemplar in note.exemplars]
            rows[_STATUSES] += [(number, label, status.value) for label, status in note.statuses.items()]
            rows[_BOOK_LOGITS] += [(number, position, logit) for position, logit in note.book_logits.items()]
        self._counted = None
        with self.database.writing() as connection:
            for table, new_rows in rows.items():
                for batch in in_batches(numbers):
                    connection.execute(delete(table).where(table.c.note.in_(batch)))
                _insert_all(connection, table, new_rows)
            if sequence is not None:
                connection.execute(update(_CHECKPOINT).values(sequence=sequence))

    def look_up(self, wanted: Sequence[tuple[int, int]]) -> list[Entry | None]:
        """Return the entry for each point and label's position, or None for a point that is not in the catalogue."""
        with self.database.reading() as connection:
            found = connection.execute(_ENTRIES, {"points": list({point for point, _ in wanted})})
            rows = {row.point: row for row in found}
            own_labels = max((len(row.logits) // _LOGIT.itemsize for row in rows.values()), default=0)
            positions = {position for point, position in wanted if point in rows and position >= own_labels}
            book_logits = _book_logits(connection, {row.note for row in rows.values()}, positions)

        def entry(point: int, position: int) -> Entry | None:
            if point not in rows:
                return None
            row = rows[point]
            if position < own_labels:
                logit = np.frombuffer(row.logits, _LOGIT)[position]
            else:
                logit = book_logits.get((row.note, position), book_logits.get((row.note, UNTOUCHED)))
            if logit is None:
                return None  # The note was removed between the two queries.
            return Entry(row.note, row.start, row.end, float(logit), Provenance(row.provenance))

        return [entry(point, position) for point, position in wanted]

    def labels(self) -> list[str]:
        with self.database.reading() as connection:
            return list(connection.scalars(select(_LABELS.c.label).order_by(_LABELS.c.position)))

    def count_exemplars(self) -> int:
        """Count the points. They are counted again only after a change, since health checks ask all the time."""
        with self.database.reading() as connection:
            counted = self._counted
            if counted is None or counted[0] != connection.scalar(_SEQUENCE):
                points = select(func.count()).select_from(_POINTS).scalar_subquery()
                sequence, count = connection.execute(select(_CHECKPOINT.c.sequence, points)).one()
                counted = (sequence, count)
        self._counted = counted
        return counted[1]

    def count_exemplars_of(self, numbers: Collection[int]) -> int:
        with self.database.reading() as connection:
            return connection.execute(select(func.count()).where(_POINTS.c.note.in_(numbers))).scalar_one()

    def counts(self) -> Counts:
        kinds = (_STATUSES.c.label, _STATUSES.c.status)
        with self.database.reading() as connection:
            notes = connection.execute(select(func.count()).select_from(_NOTES)).scalar_one()
            groups = connection.execute(select(*kinds, func.count()).group_by(*kinds))
            statuses = Counter({(label, status): count for label, status, count in groups})
        return Counts(notes, self.count_exemplars(), self.labels(), statuses)

    def held_out_counts(self) -> HeldOutCounts:
        is_held_out = _NOTES.c.provenance.in_([Provenance.HELD_OUT.value, Provenance.ADDED.value])
        held_out = select(_NOTES.c.note).where(is_held_out)
        kinds = (_STATUSES.c.label, _STATUSES.c.status)
        with self.database.reading() as connection:
            notes = connection.execute(select(func.count()).where(is_held_out)).scalar_one()
            query = select(*kinds, func.count()).where(_STATUSES.c.note.in_(held_out)).group_by(*kinds)
            statuses = Counter({(label, status): count for label, status, count in connection.execute(query)})
        return HeldOutCounts(notes, statuses)


def _insert_all(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    if rows:
        names = table.columns.keys()
        connection.execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])


def _book_logits(connection: Connection, notes: set[int], positions: set[int]) -> dict[tuple[int, int], float]:
    if not positions:
        return {}
    rows = connection.execute(_SOME_BOOK_LOGITS, {"notes": list(notes), "positions": [UNTOUCHED, *positions]})
    return {(note, position): logit for note, position, logit in rows}
