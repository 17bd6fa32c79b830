"""What is kept in Qdrant and what is asked of it, said once. `edge` and `server` only translate.

A point is one token of one precedent. It has the full exemplar vector, and a short key that finds a shortlist to
compare in full. Neither vector has a graph: keys are scanned under the filter, since a graph search can miss the
few points that a rare label's filter leaves. A point holds no text and no id of the hospital's.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from exaudit.errors import WrongState
from exaudit.messages import Status

FULL_VECTOR, KEY_VECTOR = "exemplar", "key"

NOTE_FIELD = "note"
"""The precedent's number."""
NOTE_LABELS_FIELD = "note_labels"
"""Every label that is gold or predicted in the note."""
STATUS_FIELDS = {Status.TRUE_POSITIVE: "tp", Status.FALSE_NEGATIVE: "fn", Status.FALSE_POSITIVE: "fp"}
"""The labels that the point was stored for, by their status in the note."""
KEYWORD_FIELDS = (NOTE_LABELS_FIELD, *STATUS_FIELDS.values())

REBUILD = "run `exaudit index build` to make it again"
MAX_BATCH_BYTES = 4_000_000
_TOKEN_BITS = 20  # a note of 1,000,000 characters has at most 500,000 tokens
_Item = TypeVar("_Item")


def point_id(note: int, token: int) -> int:
    """Repeatable, so that storing a note twice changes nothing."""
    return note << _TOKEN_BITS | token


def note_of(point: int) -> int:
    return point >> _TOKEN_BITS


@dataclass(frozen=True)
class Point:
    id: int
    vectors: dict[str, list[float]]
    payload: dict[str, int | list[str]]


@dataclass(frozen=True)
class AnyOf:
    field: str
    values: list[str] | list[int]


@dataclass(frozen=True)
class Filter:
    must: tuple[AnyOf, ...] = ()
    must_not: tuple[AnyOf, ...] = ()


@dataclass(frozen=True)
class Search:
    """For each filter, the one point nearest to `vector`."""

    vector: list[float]
    key: list[float]
    filters: Sequence[Filter]
    shortlist: int | None
    """How many points to fetch by key first. None compares every full vector."""


@dataclass(frozen=True)
class Hit:
    point: int
    distance: float


class Store(Protocol):
    def upsert(self, points: Sequence[Point]) -> None: ...

    def delete(self, which: Filter) -> None: ...

    def nearest(self, searches: Sequence[Search]) -> list[Hit | None]:
        """One entry for each filter of each search, in order."""

    def count(self) -> int: ...

    def ping(self) -> None:
        """Raise if a search would fail now."""

    def flush(self) -> None:
        """Return once every change so far would survive a crash."""

    def close(self) -> None: ...


def status_filter(label: str, status: Status, excluded_notes: Collection[int]) -> Filter:
    excluded = (AnyOf(NOTE_FIELD, sorted(excluded_notes)),) if excluded_notes else ()
    if status == Status.TRUE_NEGATIVE:
        # No vector is stored for a true negative, so any point of a note without the label stands for one.
        return Filter(must_not=(AnyOf(NOTE_LABELS_FIELD, [label]), *excluded))
    return Filter(must=(AnyOf(STATUS_FIELDS[status], [label]),), must_not=excluded)


def notes_filter(notes: Collection[int]) -> Filter:
    return Filter(must=(AnyOf(NOTE_FIELD, sorted(notes)),))


def in_batches(items: Sequence[_Item], floats_each: int) -> Iterator[Sequence[_Item]]:
    """Split by bytes and not by count, so that a request stays small at any dimension."""
    size = max(1, MAX_BATCH_BYTES // (4 * floats_each))
    return (items[first : first + size] for first in range(0, len(items), size))


def index_mismatch(what: str, model_version: str) -> WrongState:
    return WrongState("INDEX_MISMATCH", f"{what} was made by another model than {model_version}; {REBUILD}.")
