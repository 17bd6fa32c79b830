"""Time a search for winning windows in int8, and count the codes that keep their evidence under it.

The search chooses each filter's window from words and filters of 8 bits. That window's output is then computed exactly.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.bundle_weights import convolution_of
from benchmarks.scale.measuring import report, time_in_turns
from benchmarks.suggestions import agreement, joined, suggestions
from exaudit.model.arrays import Floats, Ints
from exaudit.model.blade import Blade
from exaudit.model.bundle import Bundle
from exaudit.model.convolution import Pooled
from exaudit.model.onnx_sessions import open_session
from exaudit.notes.corpus import read_test
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.blade.graphs import FILTER_BLOCK, Graph, ints, window_starts, winning_windows

LARGEST = 127
ZERO = 128
"""The processor multiplies unsigned bytes by signed ones, so the words are shifted by this much."""


class Int8Search:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        network = convolution_of(bundle).requires_grad_(False)
        self._embeddings = network.embeddings.numpy()
        self._weights = [weight.numpy() for weight in network.weights]
        self._bias = network.bias.numpy()
        self._session = open_session(search_graph(self._embeddings, self._weights), settings)

    def pool(self, padded_ids: Ints) -> Pooled:
        (starts,) = self._session.run(None, {"ids": padded_ids})
        bounds = np.cumsum([len(weight) for weight in self._weights[:-1]])
        outputs = []
        for weight, own_starts in zip(self._weights, np.split(starts, bounds), strict=True):
            windows = padded_ids[own_starts[:, None] + np.arange(weight.shape[1])]
            outputs.append(np.einsum("fkd,fkd->f", self._embeddings[windows], weight))
        return Pooled(np.maximum(np.concatenate(outputs) + self._bias, 0), starts)


def search_graph(embeddings: Floats, weights: Sequence[Floats]) -> bytes:
    """Build the graph from padded word ids to the start of each filter's best window.

    A window's products are summed as integers, so all words share one scale. Each filter has its own.
    """
    graph = Graph()
    words = graph.constant((np.round(LARGEST * embeddings / np.abs(embeddings).max()) + ZERO).astype(np.uint8))
    starts = []
    for weight in weights:
        width = weight.shape[1]
        positions = graph("Add", graph("Unsqueeze", window_starts(graph, "ids", width), [2]), np.arange(width))
        windows = graph("Reshape", graph("Gather", words, graph("Gather", "ids", positions)), [0, 0, -1])
        for first in range(0, len(weight), FILTER_BLOCK):
            block = weight[first : first + FILTER_BLOCK].reshape(-1, weight[0].size).T
            columns = np.round(LARGEST * block / np.abs(block).max(axis=0)).astype(np.int8)
            _, start = winning_windows(graph, graph("MatMulInteger", windows, columns, np.uint8(ZERO)), block.shape[1])
            starts.append(start)
    graph("Concat", *starts, axis=0, outputs=["starts"])
    return graph.serialise("search", ints("ids", "tokens"), ints("starts", sum(map(len, weights))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    folder = ModelFolder(arguments.folder)
    bundle = folder.bundle(folder.release().model_version)
    texts = [note.text for note in read_test(arguments.data)]
    settings = Settings(threads=1)
    exact = Blade(bundle, settings)
    rough = Blade(bundle, settings)
    rough.network.convolution.pool = Int8Search(bundle, settings).pool

    report("Codes with the same evidence", agreement(suggestions(exact, texts), suggestions(rough, texts)))
    for name, notes in (("A note", texts), ("A long note", joined(texts))):
        in_float32, in_int8 = time_in_turns((exact.score_text, notes), (rough.score_text, notes))
        report(name, f"float32 {in_float32}", f"int8 {in_int8}")


if __name__ == "__main__":
    main()
