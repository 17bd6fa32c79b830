"""A second look at each label that a note's phrases speak for, which corrects its score by their context."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from exaudit.model.arrays import Floats
from exaudit.model.terms.phrases_context import Background, Matches, NoteWords, describe_matches

LEAST_RESCORED_WEIGHT = 0.1


@dataclass(frozen=True)
class Correction:
    """A network with one hidden layer, which says what to add to a match's weight. F features, H hidden units."""

    limits: Floats
    """[2, F] The range that training saw. A note that is far longer than any of those is read as the longest."""
    hidden_weights: Floats
    """[F, H]"""
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats

    def __call__(self, features: Floats) -> Floats:
        # `@` would wake OpenBLAS's threads, which then spin on every other core for longer than a note takes.
        hidden = np.einsum("mf,fh->mh", features.clip(*self.limits), self.hidden_weights) + self.hidden_bias
        correction: Floats = np.einsum("mh,h->m", np.maximum(hidden, 0), self.output_weights) + self.output_bias
        return correction


@dataclass(frozen=True)
class Rescorer:
    background: Background
    correction: Correction
    scales: Floats
    """[C] What each label's weights have been multiplied by since the correction was learnt."""

    def factors(self, matches: Matches, words: NoteWords) -> Floats:
        """Return what to multiply each label's token scores by [C], so that the best is its best corrected weight.

        One factor for the whole note leaves a label's mentions in their order, and equal words with equal scores.
        """
        matches = replace(matches, weights=matches.weights / self.scales[matches.labels])
        labels, features = describe_matches(matches, words, self.background)
        weights = features[..., 0]
        corrections = self.correction(features.reshape(-1, features.shape[-1])).reshape(weights.shape)
        factors = np.ones(len(self.scales), np.float32)
        factors[labels] = (weights + corrections).max(axis=1).clip(LEAST_RESCORED_WEIGHT) / weights[:, 0]
        return factors

    def to_arrays(self) -> Iterator[NDArray[Any]]:
        """Yield the scales, and then the fields of the correction and the background. A sparse matrix takes three."""
        yield self.scales
        for value in (*vars(self.correction).values(), *vars(self.background).values()):
            if isinstance(value, csr_array):
                entries = value.tocoo()
                yield from (np.array(value.shape), np.array(entries.coords, np.int32), entries.data)
            else:
                yield value

    @classmethod
    def from_arrays(cls, arrays: list[NDArray[Any]]) -> Self:
        scales, *rest = arrays
        layers = len(fields(Correction))
        hashes, commonness, naming, shape, places, values, *of_labels = rest[layers:]
        meanings = csr_array((values, tuple(places)), shape=tuple(shape))
        return cls(Background(hashes, commonness, naming, meanings, *of_labels), Correction(*rest[:layers]), scales)
