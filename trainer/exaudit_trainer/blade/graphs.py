"""The network as three ONNX graphs, written node by node.

Tracing the PyTorch module would export a plain convolution, with stack traces that make its bytes depend on the
machine. These graphs use the same shortcut as `convolution`, and `export` checks them against the module.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from exaudit.model.arrays import Floats
from exaudit.model.vocabulary import PADDING

OPSET = 20
IR_VERSION = 10
FILTER_BLOCK = 128
COMMON_WORDS = 2048
"""Ids ascend with rarity. ONNX Runtime multiplies these words by the filters once, when it loads the graph."""
GROUP = 32
"""ArgMax is not vectorised and ReduceMax is, so the best group of windows is found first, then its best window."""


class Graph:
    """An ONNX graph that is being written."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(
        self, operator: str, *inputs: str | ArrayLike, outputs: Sequence[str] = (), **attributes: object
    ) -> str:
        """Add a node and return the name of its first output. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = outputs or [f"{operator}_{len(self._nodes)}"]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))  # type: ignore[arg-type]
        return outputs[0]

    def constant(self, value: ArrayLike) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def serialise(self, name: str, takes: onnx.ValueInfoProto, *gives: onnx.ValueInfoProto) -> bytes:
        graph = helper.make_graph(self._nodes, name, [takes], gives, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        onnx.checker.check_model(model)
        return bytes(model.SerializeToString())


def pool_graph(embeddings: Floats, weights: Sequence[Floats], bias: Floats) -> bytes:
    """Build the graph from padded word ids to each filter's largest output before the ReLU, and where that starts."""
    graph = Graph()
    distinct = graph("Unique", "ids", outputs=["distinct", "", "slots"])
    is_common = graph("Less", distinct, COMMON_WORDS)
    common_vectors = graph.constant(embeddings[:COMMON_WORDS])
    common = graph("Compress", distinct, is_common)
    rare_vectors = graph("Gather", embeddings, graph("Compress", distinct, graph("Not", is_common)))

    def products(block: Floats) -> str:
        """Multiply each distinct word by some filters. Row (slot * width + k) is a word at position k of a window."""
        columns = graph.constant(block.transpose(2, 1, 0).reshape(block.shape[2], -1))
        known = graph("Gather", graph("MatMul", common_vectors, columns), common)
        rare = graph("MatMul", rare_vectors, columns)
        return graph("Reshape", graph("Concat", known, rare, axis=0), [-1, len(block)])

    maxima = []
    starts = []
    for weight in weights:
        rows = _window_rows(graph, width=weight.shape[1])
        for first in range(0, len(weight), FILTER_BLOCK):
            block = weight[first : first + FILTER_BLOCK]
            largest, start = winning_windows(graph, _window_sums(graph, products(block), rows), len(block))
            maxima.append(largest)
            starts.append(start)
    graph("Add", graph("Concat", *maxima, axis=0), bias, outputs=["maxima"])
    graph("Concat", *starts, axis=0, outputs=["starts"])
    return graph.serialise("pool", ints("ids", "tokens"), floats("maxima", len(bias)), ints("starts", len(bias)))


def window_starts(graph: Graph, note: str, width: int) -> str:
    """List the starts [groups, GROUP] of a note's windows.

    The last window is repeated to fill the last group; a repeat never wins, since the first of equals does.
    """
    last = graph("Sub", graph("Size", note), width)
    filled = graph("Mul", graph("Add", graph("Div", last, GROUP), 1), GROUP)
    return graph("Reshape", graph("Min", graph("Range", 0, filled, 1), last), [-1, GROUP])


def _window_rows(graph: Graph, width: int) -> list[str]:
    """Find, for each position of a window, the row [groups, GROUP] of the products that it adds."""
    starts = window_starts(graph, "slots", width)
    first_rows = graph("Mul", "slots", width)
    return [graph("Add", graph("Gather", first_rows, graph("Add", starts, k)), k) for k in range(width)]


def _window_sums(graph: Graph, products: str, rows: Sequence[str]) -> str:
    """Sum each window's products into the outputs [groups, GROUP, filters]."""
    outputs = ""
    for at_position in rows:
        term = graph("Gather", products, at_position)
        outputs = graph("Add", outputs, term) if outputs else term
    return outputs


def winning_windows(graph: Graph, outputs: str, filters: int) -> tuple[str, str]:
    """Return each filter's largest output, and the first window that has it."""
    group_maxima = graph("ReduceMax", outputs, [1], keepdims=0)
    group = graph("ArgMax", group_maxima, axis=0, keepdims=0)
    members = graph("GatherElements", outputs, graph("Expand", group, [1, GROUP, filters]), axis=0)
    member = graph("Reshape", graph("ArgMax", members, axis=1, keepdims=0), [-1])
    return graph("ReduceMax", group_maxima, [0], keepdims=0), graph("Add", graph("Mul", group, GROUP), member)


def head_graph(weight: Floats, bias: Floats) -> bytes:
    """Build the graph from the pooled vector to the global logits, for a weight [C, M]."""
    graph = Graph()
    logits = graph("Gemm", graph("Unsqueeze", "pooled", [0]), weight, bias, transB=1)
    graph("Squeeze", logits, [0], outputs=["logits"])
    return graph.serialise("head", floats("pooled", weight.shape[1]), floats("logits", len(bias)))


def windows_graph(embeddings: Floats, weights: Sequence[Floats], bias: Floats) -> bytes:
    """Build the graph from the word ids around each focus to each filter's mean over the windows that cover it."""
    graph = Graph()
    vectors = graph("Gather", embeddings, "contexts")
    means = []
    for weight in weights:
        # A filter is linear, so its mean over K windows is its output on their mean.
        width = weight.shape[1]
        covering = PADDING - np.arange(width)[:, None] + np.arange(width)  # [window, position]
        mean_window = graph("ReduceMean", graph("Gather", vectors, covering, axis=1), [1], keepdims=0)
        means.append(graph("MatMul", graph("Flatten", mean_window), weight.reshape(len(weight), -1).T))
    graph("Add", graph("Concat", *means, axis=1), bias, outputs=["means"])
    return graph.serialise("windows", ints("contexts", "foci", 2 * PADDING + 1), floats("means", "foci", len(bias)))


def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def ints(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.INT64, shape)
