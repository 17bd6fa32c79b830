"""Names for the arrays that the model passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def as_float32(value: float | np.floating) -> float:
    """Round as the wire format does, so that a result is the same in process and over gRPC."""
    return float(np.float32(value))
