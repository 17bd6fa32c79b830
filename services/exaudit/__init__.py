"""Code suggestions for clinical notes, with the words and the precedents behind each."""

import os

# ONNX Runtime reports to its maker unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from exaudit.api import Model, connect, load
from exaudit.errors import ExauditError
from exaudit.messages import LabelResult, Neighbor, Result, Span

__all__ = ["ExauditError", "LabelResult", "Model", "Neighbor", "Result", "Span", "connect", "load"]
