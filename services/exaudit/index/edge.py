"""The embedded store: a Qdrant Edge shard in the index's folder, which one process at a time may open."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import qdrant_edge as edge
from filelock import BaseFileLock, FileLock, Timeout

from exaudit.errors import WrongState
from exaudit.index import store
from exaudit.index.store import FULL_VECTOR, KEY_VECTOR, Filter, Hit, Point, Search
from exaudit.storage import damaged, make_private_folder

HANDOVER_SECONDS = 3
"""How long to wait for a shard. A server lets go of an index this soon after the release stops naming it."""


class EdgeStore:
    def __init__(self, shard: edge.EdgeShard, path: Path, lock: BaseFileLock) -> None:
        self._shard, self._path, self._lock = shard, path, lock

    @classmethod
    def create(cls, path: Path, dimensions: int, key_dimensions: int) -> "EdgeStore":
        config = edge.EdgeConfig(
            vectors={
                FULL_VECTOR: edge.EdgeVectorParams(dimensions, edge.Distance.Euclid, memory=edge.Memory.Cold),
                KEY_VECTOR: edge.EdgeVectorParams(key_dimensions, edge.Distance.Euclid),
            },
            # A log would hold every vector twice, and the index replays from the precedents anyway.
            wal_enabled=False,
        )
        make_private_folder(path)
        with _owning(path) as lock, _translating(path):
            shard = edge.EdgeShard.create(str(path), config)
            shard.update(edge.UpdateOperation.create_field_index(store.NOTE_FIELD, edge.PayloadSchemaType.Integer))
            for field in store.KEYWORD_FIELDS:
                shard.update(edge.UpdateOperation.create_field_index(field, edge.PayloadSchemaType.Keyword))
            shard.flush()
            return cls(shard, path, lock)

    @classmethod
    def open(cls, path: Path) -> "EdgeStore":
        if not path.is_dir():
            raise damaged(path, store.REBUILD)
        with _owning(path) as lock, _translating(path):
            return cls(edge.EdgeShard.load(str(path)), path, lock)

    def upsert(self, points: Sequence[Point]) -> None:
        converted = [edge.Point(point.id, dict(point.vectors), point.payload) for point in points]
        with _translating(self._path):
            self._shard.update(edge.UpdateOperation.upsert_points(converted))

    def delete(self, which: Filter) -> None:
        with _translating(self._path):
            self._shard.update(edge.UpdateOperation.delete_points_by_filter(_filter(which)))

    def nearest(self, searches: Sequence[Search]) -> list[Hit | None]:
        # Edge holds the GIL during a call, so one call for each label lets other threads in between.
        with _translating(self._path):
            found = [hits for search in searches for hits in self._shard.query_batch(_requests(search))]
        return [Hit(int(hits[0].id), hits[0].score) if hits else None for hits in found]

    def count(self) -> int:
        with _translating(self._path):
            return self._shard.count(edge.CountRequest(exact=True))

    def ping(self) -> None:
        """An open shard is in this process."""

    def flush(self) -> None:
        with _translating(self._path):
            self._shard.flush()

    def close(self) -> None:
        try:
            with _translating(self._path):
                self._shard.close()
        finally:
            self._lock.release()


def _take(path: Path) -> BaseFileLock:
    lock = FileLock(path.with_suffix(".lock"), thread_local=False, mode=0o600)
    try:
        lock.acquire(timeout=HANDOVER_SECONDS)
    except Timeout:
        raise WrongState(
            "INDEX_IN_USE",
            "Another process holds the embedded index. If it is `exaudit serve`, use --server HOST:PORT in place of "
            "the folder, where the command has that flag; otherwise stop that process or wait for it.",
        ) from None
    return lock


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Keep every other process from opening the shard."""
    with _owning(path) as lock:
        yield
    lock.release()


@contextmanager
def _owning(path: Path) -> Iterator[BaseFileLock]:
    lock = _take(path)
    try:
        yield lock
    except BaseException:
        lock.release()
        raise


@contextmanager
def _translating(path: Path) -> Iterator[None]:
    """Edge raises plain exceptions, and panics on some damaged files."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        if os.strerror(errno.ENOSPC) in str(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from error
        raise damaged(path, store.REBUILD) from error


def _requests(search: Search) -> edge.QueryBatchRequest:
    full, key = edge.Query.Nearest(search.vector, FULL_VECTOR), edge.Query.Nearest(search.key, KEY_VECTOR)
    scan = edge.SearchParams(exact=True)

    def request(which: edge.Filter) -> edge.QueryRequest:
        if search.shortlist is None:
            return edge.QueryRequest(limit=1, query=full, filter=which, params=scan)
        shortlist = edge.Prefetch(limit=search.shortlist, query=key, filter=which, params=scan)
        return edge.QueryRequest(limit=1, query=full, prefetches=[shortlist])

    return edge.QueryBatchRequest([request(_filter(which)) for which in search.filters])


def _filter(which: Filter) -> edge.Filter:
    def conditions(matches: Sequence[store.AnyOf]) -> "list[edge.ConditionType] | None":
        return [edge.FieldCondition(match.field, edge.MatchAny(match.values)) for match in matches] or None

    return edge.Filter(must=conditions(which.must), must_not=conditions(which.must_not))
