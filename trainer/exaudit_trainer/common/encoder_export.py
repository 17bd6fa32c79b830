"""Exporting a pretrained encoder as a graph from word pieces to their vectors."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from exaudit.errors import ExauditError, InvalidInput
from exaudit.model.bundle import EncoderSettings
from exaudit.model.onnx_sessions import open_session
from exaudit.settings import Settings
from exaudit_trainer.common.pretrained import load_pretrained, not_loaded
from exaudit_trainer.common.tracing import to_onnx

if TYPE_CHECKING:
    from transformers import PreTrainedModel

LONGEST_CHUNK = 256
"""Attention costs more for each piece in a longer chunk, and a word's vector gains little from it."""
SHORTEST_CHUNK = 8
LARGEST_GRAPH_BYTES = 2**31 - 2**24
"""An ONNX file holds at most 2 GiB, and some of that goes to its nodes."""
TOLERANCE = 1e-2


class MeanOfLayers(nn.Module):
    """Gives each piece the mean of its vectors in all layers. The last alone says little of which word it was."""

    def __init__(self, encoder: "PreTrainedModel") -> None:
        super().__init__()
        self.encoder = encoder
        # The table of pieces is most of a multilingual encoder, so it is stored in 16 bits.
        table = encoder.get_input_embeddings().half()
        table.register_forward_hook(lambda _table, _ids, vectors: vectors.float())

    def forward(self, ids: Tensor) -> Tensor:
        first, *others = self.encoder(input_ids=ids, output_hidden_states=True).hidden_states
        mean: Tensor = sum(others, first) / (1 + len(others))
        return mean


def export_encoder(name: str, settings: Settings) -> tuple[bytes, bytes, EncoderSettings]:
    """Return an encoder's graph, its tokenizer's description and its settings."""
    # Any weights that the files lack are drawn from a fixed seed, so that a resumed run gets the same.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        pretrained = load_pretrained(name)
    model = pretrained.model
    tokenizer = pretrained.tokenizer
    positions = pretrained.positions
    if positions < SHORTEST_CHUNK:
        raise not_loaded(name, f"it reads {positions} pieces at once, and {SHORTEST_CHUNK} are needed")
    stand_ins = (tokenizer.mask_token_id, tokenizer.unk_token_id, 0)
    encoder = EncoderSettings(
        name=Path(name).resolve().name if Path(name).is_dir() else name,
        size=model.config.hidden_size,
        chunk_pieces=min(LONGEST_CHUNK, positions),
        mask_id=next(piece for piece in stand_ins if piece is not None),
    )
    module = MeanOfLayers(model).eval()
    if sum(weight.nbytes for weight in module.parameters()) > LARGEST_GRAPH_BYTES:
        raise InvalidInput("ENCODER_NOT_LOADED", f"{name} has over 2 GiB of weights; give --encoder a smaller model.")
    graph = _trace(module, name, encoder.chunk_pieces)
    _check(module, graph, encoder.chunk_pieces, len(tokenizer), settings)
    return graph, pretrained.pieces, encoder


def _trace(module: MeanOfLayers, name: str, longest: int) -> bytes:
    """Export the graph from ids [1, length] to vectors [1, length, size]."""
    example = {"ids": torch.ones(1, SHORTEST_CHUNK - 1, dtype=torch.long)}
    try:
        return to_onnx(module, example, ["vectors"], longest)
    except torch.onnx.OnnxExporterError:
        raise not_loaded(name, "it cannot be exported to ONNX") from None


@torch.no_grad()
def _check(module: MeanOfLayers, graph: bytes, longest: int, piece_count: int, settings: Settings) -> None:
    """Raise unless ONNX Runtime gives PyTorch's vectors, on a short chunk and on the longest."""
    session = open_session(graph, settings)
    for length in (3, longest):
        ids = np.random.default_rng(length).integers(piece_count, size=(1, length))
        (exported,) = session.run(None, {"ids": ids})
        if not np.allclose(exported, module(torch.from_numpy(ids)).numpy(), rtol=TOLERANCE, atol=TOLERANCE):
            raise ExauditError(
                "EXPORT_MISMATCH",
                "ONNX Runtime and PyTorch disagree on the encoder's vectors; install the versions in constraints.txt.",
            )
