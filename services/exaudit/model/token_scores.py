"""The decomposition of the max-pool into a score for each token and label.

The network's term is the label's bias plus weight * pooled value for each filter whose winning window covers the token.
A filter covers at most 5 tokens however long the note is, so the tokens x filters matrix is kept sparse, and all the
tokens that no filter or phrase covers share one row. Rows add their filters in one order, so exact ties stay exact.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from exaudit.model.arrays import Floats, Ints
from exaudit.model.network import Pooled
from exaudit.model.phrases import PhraseScores
from exaudit.model.tokens import PADDING

LABEL_BLOCK = 128
"""Labels are scored in blocks whose sums stay in the processor's cache."""
ROW_GROUP = 32
"""A maximum over rows is vectorised and its position is not, so the best group is found first, then its best row."""


@dataclass(frozen=True)
class Coverage:
    matrix: csc_array
    """[rows, M] The pooled value of each filter that covers a row's token. Empty rows fill the last group.

    It is stored by filter, so that a product reads the weights once and in order.
    """
    tokens: Ints
    """[rows] The first token of each row, ascending."""
    rows: Ints
    """[N] The row of each token."""


class TokenHead:
    def __init__(self, weights: Floats, bias: Floats, filters: dict[int, int], threads: int) -> None:
        self._blocks = [
            np.ascontiguousarray(weights[:, first : first + LABEL_BLOCK]) for first in range(0, len(bias), LABEL_BLOCK)
        ]
        self._bias = bias
        widths = np.repeat(list(filters), list(filters.values()))
        # One entry for each position of each filter's window.
        self._filter = np.repeat(np.arange(len(widths)), widths)
        self._offset = np.concatenate([np.arange(width) for width in widths])
        self._map = ThreadPoolExecutor(threads).map if threads > 1 and len(self._blocks) > 1 else map

    def cover(self, pooled: Pooled, length: int, phrases: PhraseScores) -> Coverage:
        token = pooled.starts[self._filter] + self._offset - PADDING
        counts = (token >= 0) & (token < length) & (pooled.values[self._filter] > 0)
        token, filters = token[counts], self._filter[counts]

        covered = np.zeros(length, dtype=bool)
        covered[token] = covered[phrases.tokens] = True
        first_uncovered = covered.argmin()
        has_row = covered.copy()
        has_row[first_uncovered] = True
        rows = np.cumsum(has_row) - 1
        rows[~covered] = rows[first_uncovered]

        tokens = np.flatnonzero(has_row)
        bounds = np.searchsorted(filters, np.arange(len(pooled.values) + 1))
        shape = (ROW_GROUP * math.ceil(len(tokens) / ROW_GROUP), len(pooled.values))
        return Coverage(csc_array((pooled.values[filters], rows[token], bounds), shape=shape), tokens, rows)

    def best(self, coverage: Coverage, phrases: PhraseScores) -> tuple[Floats, Ints]:
        """[C], [C] Each label's largest token score, and the first token that has it."""

        def best_in(block: int) -> tuple[Floats, Ints]:
            first = block * LABEL_BLOCK
            sums, own = coverage.matrix @ self._blocks[block], phrases.between(first, first + LABEL_BLOCK)
            sums[coverage.rows[own.tokens], own.labels - first] += own.values
            sums[len(coverage.tokens) :] = -np.inf
            return _column_max(sums)

        sums, rows = zip(*self._map(best_in, range(len(self._blocks))), strict=True)
        return np.concatenate(sums) + self._bias, coverage.tokens[np.concatenate(rows)]

    def scores(self, coverage: Coverage, label: int) -> Floats:
        """[N] The network's term of one label's score, for every token."""
        block, column = divmod(label, LABEL_BLOCK)
        scores: Floats = coverage.matrix @ self._blocks[block][:, column] + self._bias[label]
        return scores[coverage.rows]


def _column_max(sums: Floats) -> tuple[Floats, Ints]:
    groups, columns = sums.reshape(-1, ROW_GROUP, sums.shape[1]), np.arange(sums.shape[1])
    best_group = groups.max(axis=1).argmax(axis=0)
    rows = ROW_GROUP * best_group + groups[best_group, :, columns].argmax(axis=1)
    return sums[rows, columns], rows
