"""InfoCal's selector and predictor as a bundle holds them: each looks up its own words' vectors and weights."""

import torch
from torch import Tensor, nn

from exaudit.model.binary.infocal import PREDICTOR, SELECTOR
from exaudit_trainer.binary.infocal import Predictor, Selector, Words
from exaudit_trainer.binary.infocal_vectors import WordVectors
from exaudit_trainer.common.tracing import to_onnx

EXAMPLE_WORDS = 16


class _Graph(nn.Module):
    weights: Tensor

    def __init__(self, network: nn.Module, vectors: WordVectors, weights: Tensor) -> None:
        super().__init__()
        self.network = network
        self.vectors = vectors
        self.register_buffer("weights", weights.clone())

    def words(self, ids: Tensor, encoded: Tensor | None) -> Words:
        vectors = self.vectors(ids) if encoded is None else self.vectors(ids, encoded)
        return Words(ids, vectors, self.weights[ids])


class _SelectorGraph(_Graph):
    def forward(self, ids: Tensor, encoded: Tensor | None = None) -> Tensor:
        keep_logits: Tensor = self.network(self.words(ids, encoded))
        return keep_logits


class _PredictorGraph(_Graph):
    def forward(self, ids: Tensor, kept: Tensor, encoded: Tensor | None = None) -> Tensor:
        logit: Tensor = self.network(self.words(ids, encoded), kept)
        return logit


def export_graphs(selector: Selector, predictor: Predictor, vectors: WordVectors, weights: Tensor) -> dict[str, bytes]:
    """Return the two graphs by file name. `weights` has one weight for each word of the vocabulary."""
    ids = torch.ones(1, EXAMPLE_WORDS, dtype=torch.long)
    further = vectors.example_inputs(EXAMPLE_WORDS)
    selector_inputs = {"ids": ids, **further}
    predictor_inputs = {"ids": ids, "kept": ids.float(), **further}
    return {
        SELECTOR: to_onnx(_SelectorGraph(selector, vectors, weights), selector_inputs, ["keep_logits"]),
        PREDICTOR: to_onnx(_PredictorGraph(predictor, vectors, weights), predictor_inputs, ["logit"]),
    }
