"""Read a bundle's weights back into PyTorch, for the benchmarks that rebuild its network there."""

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array

from exaudit.model.bundle import WINDOWS, Bundle
from exaudit_trainer.blade.network import MultiBlade


def graph_weights(bundle: Bundle, part: str) -> list[torch.Tensor]:
    """Return the floating-point constants of one of the bundle's ONNX graphs, in the order that they were written."""
    graph = onnx.load_from_string(bundle.read(part)).graph
    constants = [to_array(initializer) for initializer in graph.initializer]
    return [torch.tensor(constant) for constant in constants if constant.dtype == np.float32]


@torch.no_grad()
def convolution_of(bundle: Bundle) -> MultiBlade:
    """Rebuild the bundle's embeddings and filters. Its heads are left out: only their differences were exported."""
    embeddings, *weights, bias = graph_weights(bundle, WINDOWS)
    model = MultiBlade(embeddings, bundle.settings.filters, labels=1).eval()
    for parameter, weight in zip(model.weights, weights, strict=True):
        parameter.copy_(weight.T.reshape_as(parameter))
    model.bias.copy_(bias)
    return model
