"""The convolutional network, run by ONNX Runtime.

M is the number of filters and C the number of labels. Positions count in the padded note.
"""

import io
from contextlib import redirect_stdout
from dataclasses import dataclass

import numpy as np
import onnxruntime

from exaudit.errors import WrongState
from exaudit.model.arrays import Floats, Ints
from exaudit.model.bundle import HEAD, POOL, WINDOWS, Bundle
from exaudit.model.tokens import PADDING
from exaudit.settings import Settings

CHUNK_TOKENS = 4096
"""A long note is convolved in chunks of this size, so the feature maps' memory does not grow with it."""

_CUDA = "CUDAExecutionProvider"
# cuDNN's DEFAULT search is its slow fallback. TF32's rounding would move winning windows away from the CPU's.
_CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}


@dataclass(frozen=True)
class Pooled:
    values: Floats
    """[M] Each filter's largest output, after the ReLU."""
    starts: Ints
    """[M] Where the first window with that output starts."""


class Network:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._pool, self._head, self._windows = (
            open_session(bundle.read(part), settings) for part in (POOL, HEAD, WINDOWS)
        )

    def pool(self, padded_ids: Ints) -> Pooled:
        # Chunks overlap by the widest window less one, so that each window lies whole in some chunk.
        best, starts = self._pool.run(None, {"ids": padded_ids[: CHUNK_TOKENS + PADDING]})
        for offset in range(CHUNK_TOKENS, len(padded_ids) - PADDING, CHUNK_TOKENS):
            values, found = self._pool.run(None, {"ids": padded_ids[offset : offset + CHUNK_TOKENS + PADDING]})
            starts = np.where(values > best, found + offset, starts)
            best = np.maximum(values, best)
        return Pooled(np.maximum(best, 0), starts)

    def global_logits(self, pooled: Pooled) -> Floats:
        """[C] The paper's o'."""
        logits: Floats = self._head.run(None, {"pooled": pooled.values})[0]
        return logits

    def exemplars(self, padded_ids: Ints, pooled: Pooled, tokens: Ints) -> Floats:
        """[len(tokens), 2M] Each filter's mean over the windows that cover a token, then the pooled vector."""
        if not len(tokens):
            return np.empty((0, 2 * len(pooled.values)), dtype=np.float32)
        contexts = padded_ids[tokens[:, None] + np.arange(2 * PADDING + 1)]
        (means,) = self._windows.run(None, {"contexts": contexts})
        return np.hstack([means, np.broadcast_to(pooled.values, means.shape)])


def open_session(graph: bytes, settings: Settings) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    options.log_severity_level = 4  # failures reach us as exceptions; its own lines would bypass our logging
    # Idle workers would otherwise spin, and use up a container's CPU quota.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if settings.device == "cpu":
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return _cuda_session(graph, options)


def _cuda_session(graph: bytes, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    missing = WrongState(
        "CUDA_UNAVAILABLE",
        "CUDA was asked for and cannot be used; install the NVIDIA driver and the [gpu] extra, or use --device cpu.",
    )
    if _CUDA not in onnxruntime.get_available_providers():
        raise missing
    onnxruntime.set_default_logger_severity(4)
    try:
        with redirect_stdout(io.StringIO()):  # it prints a line for each library that it cannot find
            onnxruntime.preload_dlls()
        session = onnxruntime.InferenceSession(
            graph, options, providers=[(_CUDA, _CUDA_OPTIONS)], enable_fallback=False
        )
    except Exception as error:  # its errors share no narrower base class
        raise missing from error
    # Without the libraries or a device, it warns and gives a CPU session.
    if _CUDA not in session.get_providers():
        raise missing
    return session
