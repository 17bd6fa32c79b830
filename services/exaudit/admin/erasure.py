"""All of erasure: every place where a note's text or vectors can be, and the order in which they are cleared.

`erase_text` clears these. From the first on, no audit shows the note.

1. The precedents hold its text, ids and labels. A hash of the text stays as a tombstone, so that the note can never be
   added or queued again. It is made also for a note that was only in a queue.
2. The review queues hold its text and ids, with the predictions and decisions about it. So may one that is loading.
3. SQLite's files hold stale copies of rows that it has moved, until they are written anew.
4. The files that `storage move` has copied to PostgreSQL hold all of the above.
5. An upload or a run of `train --folds` that was killed has left a copy of its notes. A run of `train --encoder`, an
   evaluation or a report that was killed has left vectors of them.
6. The audit cache holds offsets into it, and distances to it.

`catching_up` clears the indexes, which hold its vectors and logits. It needs the live index, so a running service
leaves it to a job. It works from the tombstones, so that job holds no id, and any later catch-up finishes an erasure
that a crash cut short.

`_remaining` names whatever of this could not be reached. Erasure never reaches:

- what a model learnt from the note, and the hash and fold logits that its bundle keeps;
- deleted vectors in Qdrant's files, and dead rows and the write-ahead log in PostgreSQL's;
- the cache in another process's memory, or in Redis's append-only file;
- the keyed hash by which a patient keeps their side of the split;
- ids in the access trail; backups; and samples, reports and other files that a command has written for its user.
"""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from exaudit.engine import Engine
from exaudit.errors import Damaged, ExauditError, InvalidInput, NotFound, Unavailable, WrongState
from exaudit.messages import Erased
from exaudit.notes.note import check_unicode, text_digest
from exaudit.observability.progress import Progress
from exaudit.release.cleanup import clean_up_indexes, discard_index
from exaudit.release.folder import FOLD_AUDITS, INDEXING, TRAINING, ModelFolder, Release
from exaudit.release.releases import Releases
from exaudit.release.shard_copy import remove_abandoned_copies
from exaudit.review import database as reviews
from exaudit.review import forgetting
from exaudit.storage.scratch import remove_abandoned

Ids = list[tuple[str, str]]
"""The note id and the patient id of each of some notes."""


def erase(engine: Engine, note_ids: Sequence[str], patient_ids: Sequence[str], progress: Progress) -> Erased:
    """Erase those notes, and those patients' notes, from every place before returning.

    An index that is damaged or out of reach does not keep the text from being erased.
    """
    erased = None
    try:
        with catching_up(engine, progress):
            erased = erase_text(engine, note_ids, patient_ids)
    except (Damaged, NotFound, Unavailable, WrongState) as error:
        # Another process is at work, and the command can be given again or sent to it. Nothing has changed yet.
        if error.reason in ("INDEX_IN_USE", "FOLDER_BUSY") and not erased:
            raise
        erased = erased or erase_text(engine, note_ids, patient_ids)
        vectors = f"The indexes, which hold vectors but no text, were not cleared. {error.message}"
        return replace(erased, remaining=(*erased.remaining, vectors))
    return replace(erased, remaining=_remaining(engine))


def erase_text(engine: Engine, note_ids: Sequence[str], patient_ids: Sequence[str]) -> Erased:
    """Erase the notes, and every copy of their texts. Their vectors stay until the indexes catch up."""
    _check_ids([*note_ids, *patient_ids])
    folder = engine.folder
    from_precedents, from_queues, from_encounters = _erase_from_state(folder, note_ids, patient_ids)
    if moved := _moved_files(folder):
        with suppress(OSError, ExauditError):  # They may be on a read-only volume, and `_remaining` names them.
            _erase_from_state(moved, note_ids, patient_ids, folder.precedents.forgotten_digests())
    with suppress(OSError, Unavailable):  # On a full disk, the next catch-up does this.
        _remove_stale_copies(folder)
    _clear_cache(engine)

    found = from_precedents + from_queues + from_encounters
    unknown_notes = set(note_ids) - {note_id for note_id, _ in found}
    unknown_patients = set(patient_ids) - {patient_id for _, patient_id in found}
    return Erased(
        forgotten=len(from_precedents),
        unmatched_ids=len(unknown_notes) + len(unknown_patients),
        removed_from_queues=len(from_queues),
        remaining=_remaining(engine),
    )


@contextmanager
def catching_up(engine: Engine, progress: Progress) -> Iterator[None]:
    """Let the block change the precedents, then update the live index and erase forgotten notes from the others.

    Adding notes comes through here too, because the precedents may hold erasures that the indexes have yet to see.
    """
    folder = engine.folder
    with folder.lock(INDEXING):
        live = folder.release()
        _finish_erasures(folder)
        with Releases(folder, engine.settings, progress).updating_live_index(live, engine.indexes, engine.models):
            yield
        clean_up_indexes(folder, live, engine.settings)
        _erase_from_other_indexes(engine, live)


def catch_up(engine: Engine, progress: Progress) -> None:
    """Apply to the indexes what has been added to the precedents, or erased from them, already."""
    with catching_up(engine, progress):
        pass


def _check_ids(ids: Sequence[str]) -> None:
    check_unicode(*ids)
    if not ids or not all(ids):
        raise InvalidInput("BAD_OPTION", "Name at least one note or patient to forget, and no empty id.")


def _erase_from_state(
    folder: ModelFolder, note_ids: Sequence[str], patient_ids: Sequence[str], digests: Collection[bytes] = ()
) -> tuple[Ids, Ids, Ids]:
    """Erase from the precedents and from the queues. No queue can change meanwhile.

    Return what the precedents had, what the queues had, and what lay inside the queues' encounters and claims.
    """
    precedents = folder.precedents
    database = folder.reviews_file.database(reviews.SCHEMA)
    if not database.exists():
        return precedents.forget(note_ids, patient_ids, digests), [], []
    with database.writing() as connection:
        queued = forgetting.digests_of(connection, note_ids, patient_ids)
        packed = forgetting.packed_notes(connection, note_ids, patient_ids)
        queued.update(text_digest(note.text) for note in packed)
        from_precedents = precedents.forget(note_ids, patient_ids, queued.union(digests))
        forgetting.tell_loading_queues(connection, precedents, note_ids, patient_ids)
        from_queues = forgetting.erase(connection, precedents.forgotten_digests())
        return from_precedents, from_queues, [(note.note_id, note.patient_id) for note in packed]


def _finish_erasures(folder: ModelFolder) -> None:
    """Do what a crash or a full disk may have kept `erase_text` from doing after it had made its tombstones."""
    database = folder.reviews_file.database(reviews.SCHEMA)
    if database.exists():
        with database.reading() as connection:
            left = forgetting.queued_among(connection, folder.precedents.forgotten_digests())
        if left:
            with database.writing() as connection:
                forgetting.erase(connection, left)
    _remove_stale_copies(folder)


def _moved_files(folder: ModelFolder) -> ModelFolder | None:
    """Return the folder's own files, if they still hold the state that was copied to PostgreSQL."""
    files = ModelFolder(folder.path)
    return files if folder.has_database and files.precedents.database.exists() else None


def _remove_stale_copies(folder: ModelFolder) -> None:
    remove_abandoned(folder.scratch, folder.upload_prefix)
    remove_abandoned_copies()
    fold_audits = folder.training / FOLD_AUDITS
    if fold_audits.exists():
        with suppress(Unavailable), folder.lock(TRAINING):
            shutil.rmtree(fold_audits, ignore_errors=True)
    if moved := _moved_files(folder):
        with suppress(OSError, ExauditError):
            _remove_stale_copies(moved)
    for database in (folder.precedents.database, folder.reviews_file.database(reviews.SCHEMA)):
        if database.exists():
            database.scrub()


def _clear_cache(engine: Engine) -> None:
    """Empty the cache if it can be reached.

    Its keys depend on the state of the precedents, so no old entry can be found any more. If Redis is down, the
    entries expire by themselves.
    """
    if engine.cache:
        with suppress(Unavailable):
            engine.cache.clear()


def _erase_from_other_indexes(engine: Engine, live: Release) -> None:
    """Delete the vectors of forgotten notes now, since an index that is not live may not catch up for a long time."""
    folder = engine.folder
    for index_id, manifest in folder.index_manifests().items():
        if index_id == live.index_id or not manifest:
            continue
        if not manifest.is_in_reach(index_id, engine.settings):
            # An embedded index can be deleted though the settings name a server. It can always be built again.
            if not manifest.collection and folder.precedents.forgotten_since(0):
                discard_index(folder, index_id, engine.settings)
            continue
        try:
            with engine.indexes.use(index_id, manifest.model_version) as index:
                if forgotten := folder.precedents.forgotten_since(index.catalogue.sequence()):
                    index.replace(forgotten, [])
        except Damaged:
            discard_index(folder, index_id, engine.settings)
        except WrongState as error:
            if error.reason != "INDEX_OVERTAKEN":
                raise


def _remaining(engine: Engine) -> tuple[str, ...]:
    """Name each place that may hold a forgotten note and that this process cannot clear."""
    folder = engine.folder
    places = []
    if (folder.training / FOLD_AUDITS).exists():
        places.append(f"{folder.training / FOLD_AUDITS} has a copy of the training notes, until training ends.")
    if (moved := _moved_files(folder)) and _lacks_tombstones(moved, folder):
        places.append(
            f"{folder.path} has the files that were moved to PostgreSQL; "
            "delete them with `exaudit storage move --remove-files`."
        )
    for index_id, manifest in folder.index_manifests().items():
        if manifest and manifest.collection and not manifest.is_in_reach(index_id, engine.settings):
            places.append(
                f"Qdrant's collection {manifest.collection} has their vectors, and is out of reach under these "
                "settings; forget the notes also in the folder that uses it, or delete it if none does."
            )
    return tuple(places)


def _lacks_tombstones(moved: ModelFolder, folder: ModelFolder) -> bool:
    try:
        return not folder.precedents.forgotten_digests() <= moved.precedents.forgotten_digests()
    except (OSError, ExauditError):
        return True
