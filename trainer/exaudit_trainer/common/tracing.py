"""Exporting a module as an ONNX graph that takes one note of any length."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


def to_onnx(module: nn.Module, example: dict[str, Tensor], outputs: list[str], longest: int | None = None) -> bytes:
    """Trace the module on `example`. Every input is [1, length], for any length up to `longest`."""
    length = torch.export.Dim("length", min=1, max=longest)
    with _quietly():
        program = torch.onnx.export(
            module.cpu().eval(),
            tuple(example.values()),
            input_names=list(example),
            output_names=outputs,
            dynamic_shapes=tuple({1: length} for _ in example),
            verbose=False,
        )
    assert program
    model = program.model_proto
    # The exporter's notes hold paths of this machine, which would make the model's version depend on it.
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
    return bytes(model.SerializeToString())


@contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
