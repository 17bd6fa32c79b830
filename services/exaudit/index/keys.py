"""The short key of an exemplar: its coordinates along the sample's principal directions.

The directions are orthonormal, so the distance between two keys never exceeds that between their exemplars.
"""

import numpy as np

from exaudit.model.arrays import Floats

KEY_DIMENSIONS = 128


def fit_projection(sample: Floats) -> Floats:
    """[dimensions, key dimensions] A small sample gives a shorter key."""
    count, dimensions = sample.shape
    size = min(KEY_DIMENSIONS, count - 1, dimensions)
    if size < 1:
        return np.eye(dimensions, 1, dtype=np.float32)
    # There are far fewer samples than dimensions, so decompose the samples' Gram matrix.
    centred = sample - sample.mean(axis=0)
    _, mixtures = np.linalg.eigh(centred @ centred.T)
    directions, _ = np.linalg.qr(centred.T @ mixtures[:, : -size - 1 : -1])
    return np.ascontiguousarray(directions, dtype=np.float32)


def project(vectors: Floats, projection: Floats) -> Floats:
    # einsum stays off the BLAS threads, which would spin on after this small product and slow the next note.
    keys: Floats = np.einsum("nd,dk->nk", vectors, projection)
    return keys
