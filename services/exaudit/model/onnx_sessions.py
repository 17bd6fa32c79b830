"""Opening an ONNX graph on the device that the settings name."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import onnxruntime

from exaudit.errors import WrongState
from exaudit.settings import Settings

_CUDA = "CUDAExecutionProvider"
# cuDNN's DEFAULT search is its slow fallback. TF32's rounding would move winning windows away from the CPU's.
_CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}


def open_session(graph: Path | bytes, settings: Settings, threads: int | None = None) -> onnxruntime.InferenceSession:
    """Open a graph. Give its file if it has one, since a session that is made from bytes keeps them in memory."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or settings.threads
    options.log_severity_level = 4  # failures reach us as exceptions; its own lines would bypass our logging
    # Idle workers would otherwise spin, and use up a container's CPU quota.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if settings.device == "cpu":
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return _cuda_session(graph, options)


def _cuda_session(graph: Path | bytes, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    """Open a graph on the GPU, or refuse. It never falls back to the CPU unasked."""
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
