"""Checking an index against brute force in NumPy, over exemplars computed afresh from the model and the precedents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from exaudit.index.exemplars import IndexedNote, index_notes
from exaudit.index.index import Index
from exaudit.index.qdrant.store import REBUILD
from exaudit.messages import Note, Status
from exaudit.model.arrays import Floats
from exaudit.model.coding import CodingModel
from exaudit.observability.progress import Progress
from exaudit.precedents.store import Precedents

QUERY_NOTES = 50
"""How many precedents a self-test of the live index takes its queries from."""
REQUIRED_AGREEMENT = 0.99
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Query:
    label: str
    vector: Floats
    excluded: frozenset[int]


@dataclass(frozen=True)
class Agreement:
    """How often the index and brute force find a neighbour at the same distance."""

    searches: int
    """The searches in which either of them finds a neighbour."""
    default_agrees: int
    exact_agrees: int

    @property
    def passed(self) -> bool:
        return (
            self.searches > 0
            and self.exact_agrees == self.searches
            and self.default_agrees >= REQUIRED_AGREEMENT * self.searches
        )

    def __str__(self) -> str:
        verdict = "passed" if self.passed else f"FAILED; {REBUILD}"
        return (
            f"Of {self.searches:,} searches, brute force agrees with {self.default_agrees:,} by default "
            f"and {self.exact_agrees:,} in exact mode: {verdict}."
        )


def queries_for(note: Note, model: CodingModel, precedents: Precedents, most: int = 5) -> list[Query]:
    """Make a query for each of the note's `most` best labels."""
    scored_note = model.score_text(note.text)
    excluded = precedents.related_to(note)
    labels = np.argsort(-scored_note.logits, kind="stable")[:most]
    vectors = scored_note.exemplars(scored_note.focus_tokens[labels])
    return [Query(model.labels[label].label, vector, excluded) for label, vector in zip(labels, vectors, strict=True)]


def compare(
    index: Index, model: CodingModel, precedents: Precedents, queries: Sequence[Query], progress: Progress
) -> Agreement:
    """Run the queries by brute force, and in the index both by default and in exact mode."""
    expected = _brute_force(queries, _all_notes(model, precedents, progress))
    default = _search(index, queries, exact=False)
    exact = _search(index, queries, exact=True)
    counted = np.isfinite(expected) | np.isfinite(default) | np.isfinite(exact)

    def count_agreeing(found: Floats) -> int:
        return int(np.isclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE)[counted].sum())

    return Agreement(int(counted.sum()), count_agreeing(default), count_agreeing(exact))


def _all_notes(model: CodingModel, precedents: Precedents, progress: Progress) -> Iterable[IndexedNote]:
    total = precedents.count_changes(0)
    done = 0
    for page in precedents.changes(0):
        yield from index_notes(model, page)
        done += len(page)
        progress("brute force", done, total)


def _brute_force(queries: Sequence[Query], notes: Iterable[IndexedNote]) -> Floats:
    """Return the least distance for each query and status, [queries, statuses], or infinity where there is none."""
    from scipy.spatial.distance import cdist  # slow to import, and only the self-test needs it

    nearest = np.full((len(queries), len(Status)), np.inf, dtype=np.float32)
    vectors = np.array([query.vector for query in queries], dtype=np.float64)
    column = {status: number for number, status in enumerate(Status)}
    for note in notes:
        if not note.exemplars or not queries:
            continue
        distances = cdist(vectors, [exemplar.vector for exemplar in note.exemplars])
        statuses = note.statuses
        for row, query in enumerate(queries):
            if note.number in query.excluded:
                continue
            status = statuses.get(query.label, Status.TRUE_NEGATIVE)
            # Any exemplar of the note stands for a true negative. The other statuses have the label's own.
            eligible = [
                status == Status.TRUE_NEGATIVE or query.label in exemplar.statuses for exemplar in note.exemplars
            ]
            nearest[row, column[status]] = min(nearest[row, column[status]], distances[row, eligible].min())
    return nearest


def _search(index: Index, queries: Sequence[Query], exact: bool) -> Floats:
    """Return the distances that the index finds, laid out as those of `_brute_force` are."""

    nearest = np.full((len(queries), len(Status)), np.inf, dtype=np.float32)
    for row, query in enumerate(queries):
        (matches,), _ = index.search([query.label], query.vector[None], query.excluded, exact)
        for match in matches:
            nearest[row, list(Status).index(match.status)] = match.distance
    return nearest
