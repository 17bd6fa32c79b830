"""Products of sparse matrices that are too large to hold, read a row at a time."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from exaudit.model.arrays import Floats, Ints

BLOCK_ENTRIES = 4_000_000
"""About this many entries of a product are in memory at once."""

Row = tuple[Ints, Floats]
"""The columns of a row's entries, and their values."""


def product_rows(left: csr_array, right: csr_array) -> Iterator[Row]:
    """Yield each row of `left @ right`."""
    # SciPy would otherwise convert all of `right` to the wider types, once for each block.
    left = with_types(left, right.dtype, right.indices.dtype)
    terms = np.cumsum(np.diff(right.indptr)[left.indices], dtype=np.int64)
    most_entries = np.diff(np.append(0, terms)[left.indptr]).clip(max=right.shape[1])
    _, firsts = np.unique(np.cumsum(most_entries) // BLOCK_ENTRIES, return_index=True)
    for first, last in pairwise([*firsts, left.shape[0]]):
        yield from _rows(left[first:last] @ right)


def sums_at(left: csr_array, right: csr_array, rows: Ints, columns: Ints) -> Floats:
    """Compute `(left @ right)[rows, columns]` for ascending `rows`, each of which may have several `columns`."""
    distinct, firsts = np.unique(rows, return_index=True)
    return _pick(product_rows(left[distinct], right), right.shape[1], firsts, columns)


def values_at(matrix: csr_array, rows: Ints, columns: Ints) -> Floats:
    """Compute `matrix[rows, columns]` in the same way. SciPy would search a row once for each of its columns."""
    distinct, firsts = np.unique(rows, return_index=True)
    return _pick(_rows(matrix[distinct]), matrix.shape[1], firsts, columns)


def with_types(matrix: csr_array, values: DTypeLike, indices: DTypeLike) -> csr_array:
    """Return the matrix with these types of values and of indices. It shares the arrays that already have them."""
    arrays = (np.asarray(matrix.data, values), np.asarray(matrix.indices, indices), np.asarray(matrix.indptr, indices))
    return csr_array(arrays, shape=matrix.shape)


def _rows(matrix: csr_array) -> Iterator[Row]:
    for first, last in pairwise(matrix.indptr):
        yield matrix.indices[first:last], matrix.data[first:last]


def _pick(rows: Iterable[Row], width: int, firsts: Ints, columns: Ints) -> Floats:
    """Read from each row its own run of `columns`, which begins at its entry of `firsts`."""
    picked = np.zeros(columns.shape, np.float32)
    dense_row = np.zeros(width, np.float32)
    for (present, values), (first, last) in zip(rows, pairwise([*firsts, len(columns)]), strict=True):
        dense_row[present] = values
        picked[first:last] = dense_row[columns[first:last]]
        dense_row[present] = 0
    return picked
