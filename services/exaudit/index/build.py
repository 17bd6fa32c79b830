"""Filling an index from a model and the precedents, and checking it before it is served."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, tee

import numpy as np

from exaudit.errors import Damaged
from exaudit.index.exemplars import Exemplar, IndexedNote, index_notes
from exaudit.index.index import Index
from exaudit.index.projection import Projection
from exaudit.index.qdrant.store import REBUILD
from exaudit.model.arrays import Floats
from exaudit.model.coding import CodingModel
from exaudit.observability.progress import Progress
from exaudit.precedents.store import PAGE, Precedent, Precedents

# The projection is fitted to a few exemplars each of many notes, since a note's exemplars share half of their numbers.
PROJECTION_EXEMPLARS = 3000
PROJECTION_NOTES = 1000
VERIFIED_NOTES = 8

IndexPages = Callable[[CodingModel, Iterable[Sequence[Precedent]]], Iterator[list[IndexedNote]]]
"""Yields what each page of precedents contributes to an index, in order. It may read pages ahead."""


def index_pages_here(model: CodingModel, pages: Iterable[Sequence[Precedent]]) -> Iterator[list[IndexedNote]]:
    return (index_notes(model, page) for page in pages)


def learn_projection(
    model: CodingModel, precedents: Precedents, progress: Progress, index_pages: IndexPages = index_pages_here
) -> Projection:
    """Fit the projection to a repeatable sample of the precedents' exemplars."""
    dimensions = model.bundle.settings.exemplar_dimensions
    if model.bundle.settings.method == "book":  # its index begins with no notes to learn from
        return Projection.keeping_all(dimensions)
    numbers = sample_numbers(precedents, PROJECTION_NOTES)
    per_note = math.ceil(PROJECTION_EXEMPLARS / max(len(numbers), 1))
    sampler = random.Random(0)
    vectors: list[Floats] = []
    pages = (precedents.fetch(numbers[first : first + PAGE]) for first in range(0, len(numbers), PAGE))
    for done, note in enumerate(chain.from_iterable(index_pages(model, pages))):
        progress("fitting keys", done, len(numbers))
        chosen = sampler.sample(note.exemplars, min(per_note, len(note.exemplars)))
        vectors += [exemplar.vector.copy() for exemplar in chosen]  # a copy lets go of the note's other vectors
    progress("fitting keys", len(numbers), len(numbers))
    return Projection.fit(np.array(vectors, dtype=np.float32).reshape(-1, dimensions))


def catch_up(
    index: Index,
    model: CodingModel,
    precedents: Precedents,
    progress: Progress,
    index_pages: IndexPages = index_pages_here,
) -> None:
    """Apply every change since the index's checkpoint, including those made meanwhile."""
    done = 0
    # Workers read ahead, so changes can arrive between the reading of the last page and its writing.
    while waiting := precedents.count_changes(index.catalogue.sequence()):
        total = done + waiting
        pages, read_ahead = tee(precedents.changes(index.catalogue.sequence()))
        indexed_pages = index_pages(model, read_ahead)
        for page in pages:
            progress("indexing", done, max(total, done + len(page)))
            index.replace([precedent.number for precedent in page], next(indexed_pages), page[-1].sequence)
            done += len(page)
    progress("indexing", done, done)


def verify(index: Index, model: CodingModel, precedents: Precedents) -> None:
    """Raise unless the store has every point, and a search for a stored vector finds it."""
    if error := index.missing_points():
        raise error
    checkpoint = index.catalogue.sequence()
    sample = precedents.fetch(sample_numbers(precedents, VERIFIED_NOTES))
    indexed = [precedent for precedent in sample if precedent.sequence <= checkpoint]
    for note in index_notes(model, indexed):
        if note.exemplars and not _finds(index, note.exemplars[0]):
            raise Damaged("STORAGE_DAMAGED", f"Index {index.id} does not find its own exemplars; {REBUILD}.")


def sample_numbers(precedents: Precedents, count: int) -> list[int]:
    """Return the numbers of up to `count` precedents, chosen at random but the same each time."""
    numbers = sorted(precedents.numbers())
    return random.Random(0).sample(numbers, min(count, len(numbers)))


def _finds(index: Index, exemplar: Exemplar) -> bool:
    label = next(iter(exemplar.statuses))
    (matches,), _ = index.search([label], exemplar.vector[None], excluded=(), exact=False)
    tolerance = 1e-3 * float(np.linalg.norm(exemplar.vector))
    return any(match.distance <= tolerance for match in matches)
