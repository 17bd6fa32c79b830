"""Loading a Hugging Face encoder, and exporting it as a graph from word pieces to their vectors."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from exaudit.errors import ExauditError, InvalidInput
from exaudit.model.bundle import EncoderSettings
from exaudit.model.onnx_sessions import open_session
from exaudit.settings import Settings
from exaudit_trainer.common.tracing import to_onnx

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
import transformers
from transformers.models.auto.tokenization_auto import get_tokenizer_config

LONGEST_CHUNK = 256
"""Attention costs more for each piece in a longer chunk, and a word's vector gains little from it."""
SHORTEST_CHUNK = 8
LARGEST_GRAPH_BYTES = 2**31 - 2**24
"""An ONNX file holds at most 2 GiB, and some of that goes to its nodes."""
CASED_SHARE = 0.01
"""A vocabulary is cased if more than this share of its pieces have a capital."""
TOLERANCE = 1e-2
_FIX = "give --encoder a BERT-like model's folder, or its name on a hub that this machine reaches"
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class MeanOfLayers(nn.Module):
    """Gives each piece the mean of its vectors in all layers. The last alone says little of which word it was."""

    def __init__(self, encoder: transformers.PreTrainedModel) -> None:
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
    """Return an encoder's graph, its tokenizer's description and its settings. No code of the model's own is run."""
    try:
        tokenizer = load_tokenizer(name)
        pieces = tokenizer.backend_tokenizer.to_str().encode()
        model = _load_model(name)
        # RoBERTa's positions start after its padding's.
        positions = model.config.max_position_embeddings - 2 * hasattr(model.embeddings, "padding_idx")
    except (OSError, ValueError, AttributeError) as error:
        raise _not_loaded(name, str(error).partition(".")[0][:120]) from None
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InvalidInput("ENCODER_NOT_LOADED", f"{name} has no vocabulary; add its vocab.txt or tokenizer.json.")
    if len(tokenizer) > model.config.vocab_size:
        raise _not_loaded(name, "its tokenizer has more pieces than its model")
    if positions < SHORTEST_CHUNK:
        raise _not_loaded(name, f"it reads {positions} pieces at once, and {SHORTEST_CHUNK} are needed")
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
    return graph, pieces, encoder


def _load_model(name: str) -> Any:
    """Load the weights. Any that the files lack are drawn from a fixed seed, so that a resumed run gets the same."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return transformers.AutoModel.from_pretrained(
            name, attn_implementation="eager", dtype=torch.float32, trust_remote_code=False
        )


def load_tokenizer(name: str) -> Any:
    """Load an encoder's tokenizer, and keep case if the vocabulary has capitals and the authors left that unsaid.

    BERT's tokenizer lower-cases unless told not to, and cased encoders such as Bio_ClinicalBERT do not tell it.
    """
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    lowers_by_default = getattr(tokenizer, "do_lower_case", False) and "do_lower_case" not in get_tokenizer_config(name)
    pieces = tokenizer.get_vocab().keys() - set(tokenizer.all_special_tokens)
    is_cased = sum(piece != piece.lower() for piece in pieces) > CASED_SHARE * len(pieces)
    if lowers_by_default and is_cased:
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False, do_lower_case=False)
    return tokenizer


def _trace(module: MeanOfLayers, name: str, longest: int) -> bytes:
    """Export the graph from ids [1, length] to vectors [1, length, size]."""
    example = {"ids": torch.ones(1, SHORTEST_CHUNK - 1, dtype=torch.long)}
    try:
        return to_onnx(module, example, ["vectors"], longest)
    except torch.onnx.OnnxExporterError:
        raise _not_loaded(name, "it cannot be exported to ONNX") from None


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


def _not_loaded(name: str, cause: str) -> InvalidInput:
    return InvalidInput("ENCODER_NOT_LOADED", f"The encoder {name} cannot be loaded ({cause}); {_FIX}.")
