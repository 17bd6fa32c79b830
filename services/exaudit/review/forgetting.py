"""The queues' part in an erasure, and how a queue that is being loaded keeps to it.

Both sides work in a transaction on the reviews, so one of them always sees what the other did.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import Connection, delete, exists, insert, select

from exaudit.messages import Column
from exaudit.notes.claims.packed import document_ids_of, documents_of
from exaudit.notes.note import CodedNote, text_digest
from exaudit.precedents.store import Precedents
from exaudit.review.database import ENTRIES, FORGOTTEN_WHILE_LOADING, QUEUES, TEXTS, delete_entries
from exaudit.storage.database import in_batches


def digests_of(connection: Connection, note_ids: Collection[str], patient_ids: Collection[str]) -> set[bytes]:
    """Return the digests of the queued notes that have one of these ids."""
    digests: set[bytes] = set()
    for column, ids in ((ENTRIES.c.note_id, note_ids), (ENTRIES.c.patient_id, patient_ids)):
        for batch in in_batches(ids):
            digests.update(connection.scalars(select(ENTRIES.c.digest).where(column.in_(batch))))
    return digests


def packed_notes(connection: Connection, note_ids: Collection[str], patient_ids: Collection[str]) -> list[CodedNote]:
    """Return the notes with these ids that lie inside a queued encounter or claim, and each entry that holds one."""
    named_notes = set(note_ids)
    named_patients = set(patient_ids)
    columns = (ENTRIES.c.entry, ENTRIES.c.note_id, ENTRIES.c.patient_id, ENTRIES.c.other_columns)
    found: list[CodedNote] = []
    for row in connection.execute(select(*columns).where(ENTRIES.c.other_columns != "{}")).all():
        other_columns = tuple(Column(*named) for named in json.loads(row.other_columns).items())
        packed = CodedNote("", row.note_id, row.patient_id, columns=other_columns)
        inner_ids = document_ids_of(packed)
        is_named_whole = row.note_id in named_notes or row.patient_id in named_patients
        if inner_ids and (is_named_whole or named_notes.intersection(inner_ids)):
            text = connection.execute(select(TEXTS.c.text).where(TEXTS.c.entry == row.entry)).scalar_one()
            packed = replace(packed, text=text)
            found.append(packed)
            found += [part for part in documents_of(packed) if is_named_whole or part.note_id in named_notes]
    return found


def queued_among(connection: Connection, digests: Collection[bytes]) -> set[bytes]:
    queries = (select(ENTRIES.c.digest).where(ENTRIES.c.digest.in_(batch)) for batch in in_batches(digests))
    return {digest for query in queries for digest in connection.scalars(query)}


def erase(connection: Connection, digests: Collection[bytes]) -> list[tuple[str, str]]:
    """Delete the entries with these texts, and return each one's note id and patient id."""
    erased = [ids for batch in in_batches(digests) for ids in delete_entries(connection, ENTRIES.c.digest.in_(batch))]
    # A queue is named after its file, which may be named after its only note.
    has_entries = exists().where(ENTRIES.c.queue == QUEUES.c.queue)
    connection.execute(delete(QUEUES).where(QUEUES.c.is_loaded == 1, ~has_entries))
    return erased


def tell_loading_queues(
    connection: Connection, precedents: Precedents, note_ids: Sequence[str], patient_ids: Sequence[str]
) -> None:
    """Leave word of the ids for each queue that is being loaded, since its file may have more of their notes."""
    for queue in connection.scalars(select(QUEUES.c.queue).where(QUEUES.c.is_loaded == 0)).all():
        rows = [{"queue": queue, "signed_id": name} for name in _signed(precedents, note_ids, patient_ids)]
        connection.execute(insert(FORGOTTEN_WHILE_LOADING), rows)


def forgotten_among(
    connection: Connection, precedents: Precedents, queue: int, notes: Sequence[CodedNote]
) -> set[bytes]:
    """Return the digests of the notes that may not be queued. Any whose id was forgotten meanwhile is erased now."""
    table = FORGOTTEN_WHILE_LOADING
    if signed_ids := set(connection.scalars(select(table.c.signed_id).where(table.c.queue == queue))):
        late = {
            text_digest(note.text)
            for note in notes
            if not signed_ids.isdisjoint(_signed(precedents, [note.note_id, *document_ids_of(note)], [note.patient_id]))
        }
        if late:
            precedents.forget([], [], late)
            erase(connection, late)
    return precedents.forgotten_among([text_digest(note.text) for note in notes])


def _signed(precedents: Precedents, note_ids: Sequence[str], patient_ids: Sequence[str]) -> list[str]:
    names = [f"note {name}" for name in note_ids] + [f"patient {name}" for name in patient_ids]
    return [precedents.sign(name.encode()) for name in names]
