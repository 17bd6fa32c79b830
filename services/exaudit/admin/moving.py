"""Copies a model folder's state from its own files to PostgreSQL, in one transaction, and checks the copy."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, Row, Table, insert, select, tuple_

from exaudit.access import session_store
from exaudit.calibration.stored import FILE as CALIBRATION
from exaudit.errors import Damaged, InvalidInput, WrongState
from exaudit.index import catalogue
from exaudit.index.manifest import CATALOGUE, MANIFEST, MARKS, PROJECTION
from exaudit.observability.progress import Progress
from exaudit.precedents import tables as precedents
from exaudit.release.folder import INDEXING, ModelFolder
from exaudit.review import database as reviews
from exaudit.settings import Settings
from exaudit.storage.database import Schema
from exaudit.storage.postgres.places import PostgresPlace

_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Moved:
    """What `storage move` reports. The fields are those of its JSON."""

    precedents: int
    """With the tombstones."""
    queued_notes: int
    decisions: int
    indexes: int
    files_removed: bool


def move_state(path: Path, settings: Settings, remove_files: bool, progress: Progress) -> Moved:
    if not settings.database_url:
        raise InvalidInput("BAD_SETTING", "Set EXAUDIT_DATABASE_URL to the PostgreSQL database to move the state to.")
    target = ModelFolder(path, settings)
    if target.database_marker.exists():
        raise WrongState(
            "STATE_MOVED",
            f"The state of {path} is in PostgreSQL already; add --remove-files to delete the folder's own copy.",
        )
    source = ModelFolder.existing(path)
    if target.is_made():
        raise WrongState("DATABASE_IN_USE", "The database holds a model folder's state already; name an empty one.")
    with source.lock(INDEXING), ExitStack() as held:
        databases = _databases(source)
        records = _records(source)
        # A write transaction keeps other writers out until the copy is committed. Erasure locks in the same order.
        originals = {
            name: held.enter_context((source.state / name).database(schema).writing())
            for name, schema in reversed(databases.items())
        }
        counts: Counter[tuple[str, str]] = Counter()
        with cast(PostgresPlace, target.state).server.transaction():
            for done, (name, schema) in enumerate(databases.items()):
                progress("copying", done, len(databases))
                with (target.state / name).database(schema).creating() as copy:
                    for table in schema.tables.sorted_tables:
                        counts[name, table.name] = _copy_table(table, originals[name], copy)
            for name in records:
                _copy_record(name, source, target)
        progress("copying", len(databases), len(databases))
        target.mark_as_moved()
    if remove_files:
        remove_moved_files(path, settings)
    return Moved(
        precedents=counts[source.precedents_file.name, "notes"],
        queued_notes=counts[source.reviews_file.name, "entries"],
        decisions=counts[source.reviews_file.name, "decisions"],
        indexes=len(target.index_manifests()),
        files_removed=remove_files,
    )


def remove_moved_files(path: Path, settings: Settings) -> None:
    """Delete the folder's own copy of the state, once the database has been found to hold this folder's."""
    ModelFolder.existing(path, settings).check_usable()
    files = ModelFolder(path)
    # The precedents go last, so that whatever a crash leaves is still known for a copy that erasure must reach.
    for name in (*_records(files), *reversed(_databases(files))):
        (path / name).unlink(missing_ok=True)


def _databases(folder: ModelFolder) -> dict[str, Schema]:
    optional = {f"indexes/{index_id}/{CATALOGUE}": catalogue.SCHEMA for index_id in folder.index_manifests()}
    optional[folder.reviews_file.name] = reviews.SCHEMA
    optional[session_store.FILE] = session_store.SCHEMA
    present = {name: schema for name, schema in optional.items() if (folder.path / name).exists()}
    return {folder.precedents_file.name: precedents.SCHEMA} | present


def _records(folder: ModelFolder) -> list[str]:
    places = (folder.release_file, folder.keys_file, folder.retired_file, folder.jobs_file, folder.splits_file)
    names = [place.name for place in places]
    parts = (MANIFEST, PROJECTION, CALIBRATION, MARKS)
    names += [f"indexes/{index_id}/{part}" for index_id in folder.index_manifests() for part in parts]
    return [name for name in names if (folder.path / name).exists()]


def _copy_record(name: str, source: ModelFolder, target: ModelFolder) -> None:
    content = (source.state / name).read() or b""
    (target.state / name).write(content)
    if (target.state / name).read() != content:
        raise _differs(name)


def _copy_table(table: Table, original: Connection, copy: Connection) -> int:
    """Copy a table's rows, read them back to compare them, and return their number."""
    written = 0
    count = 0
    for rows in _pages(table, original):
        copy.execute(insert(table), [row._asdict() for row in rows])
        written += sum(map(_checksum, rows))
        count += len(rows)
    if written != sum(_checksum(row) for rows in _pages(table, copy) for row in rows):
        raise _differs(f"the table {table.name}")
    return count


def _pages(table: Table, connection: Connection) -> Iterator[list[Row[Any]]]:
    """Yield a table's rows a few at a time. The tables that have no key are small."""
    key = list(table.primary_key)
    query = select(table).order_by(*key).limit(_ROWS_AT_ONCE if key else None)
    rows = list(connection.execute(query))
    while rows:
        yield rows
        last = tuple(rows[-1]._mapping[column] for column in key)
        rows = list(connection.execute(query.where(tuple_(*key) > last))) if key else []


def _checksum(row: Row[Any]) -> int:
    """Return a number that can be added up over a table, since the two databases may sort text differently."""
    return int.from_bytes(hashlib.sha256(ascii(tuple(row)).encode()).digest())


def _differs(what: str) -> Damaged:
    return Damaged("STORAGE_DAMAGED", f"The copy of {what} differs from the original, so nothing was moved.")
