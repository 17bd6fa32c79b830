"""The convolutional network, run by ONNX Runtime.

M is the number of filters and C the number of labels. Positions count in the padded note.
"""

import io
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from exaudit.errors import WrongState
from exaudit.model.arrays import Floats, Ints
from exaudit.model.bundle import HEAD, POOL, WINDOWS, Bundle
from exaudit.model.tokens import PADDING
from exaudit.settings import Settings

LEAST_CHUNK_TOKENS, CHUNK_TOKENS = 256, 4096
"""A note is convolved in chunks. Shorter ones would share too few words, and longer ones take too much memory."""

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
        # The pool's steps are too small to share out, so each thread takes a chunk of the note instead.
        self._pool = open_session(bundle.file(POOL), settings, threads=1)
        self._head, self._windows = (open_session(bundle.file(part), settings) for part in (HEAD, WINDOWS))
        self._on_gpu = settings.device == "cuda"
        self._threads = 1 if self._on_gpu else settings.threads
        self._executor = ThreadPoolExecutor(self._threads)

    def pool(self, padded_ids: Ints) -> Pooled:
        chunks = cut(padded_ids, self._threads, few_shapes=self._on_gpu)
        found: list[list[Any]] = []
        # A round at a time, so that a short note does not queue behind the whole of a long one.
        for first in range(0, len(chunks), self._threads):
            run = self._executor.map if len(chunks) > 1 else map
            found += run(lambda ids: self._pool.run(None, {"ids": ids}), chunks[first : first + self._threads])
        values, starts = map(np.stack, zip(*found, strict=True))
        winners, filters = values.argmax(axis=0), np.arange(values.shape[1])
        offsets = winners * (chunks.shape[1] - PADDING)
        return Pooled(np.maximum(values[winners, filters], 0), starts[winners, filters] + offsets)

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


def cut(padded_ids: Ints, threads: int, few_shapes: bool) -> Ints:
    """[chunks, length] They overlap by the widest window less one, so that each window lies whole in some chunk.

    The last is filled by starting the note again. That only repeats windows, and the first of equal windows wins.
    """
    length = len(padded_ids) - PADDING
    at_once = max(1, min(threads, length // LEAST_CHUNK_TOKENS))
    size = math.ceil(length / (at_once * math.ceil(length / (at_once * CHUNK_TOKENS))))
    if few_shapes:  # cuDNN plans anew for each shape that it meets
        size = max(LEAST_CHUNK_TOKENS, 2 ** math.ceil(math.log2(size)))
    return padded_ids[(np.arange(0, length, size)[:, None] + np.arange(size + PADDING)) % length]


def open_session(graph: Path, settings: Settings, threads: int | None = None) -> onnxruntime.InferenceSession:
    """From a file, since a session would keep the bytes that it was made from."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or settings.threads
    options.log_severity_level = 4  # failures reach us as exceptions; its own lines would bypass our logging
    # Idle workers would otherwise spin, and use up a container's CPU quota.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if settings.device == "cpu":
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return _cuda_session(graph, options)


def _cuda_session(graph: Path, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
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
