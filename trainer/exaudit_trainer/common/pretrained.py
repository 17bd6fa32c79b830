"""Loading a pretrained encoder from a folder or from Hugging Face's hub. No code of the model's own is run."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from exaudit.errors import InvalidInput

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
import transformers
from transformers.models.auto.tokenization_auto import get_tokenizer_config

CASED_SHARE = 0.01
"""A vocabulary is cased if more than this share of its pieces have a capital."""
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Pretrained:
    model: transformers.PreTrainedModel
    tokenizer: Any
    pieces: bytes
    """The tokenizer's description, as a bundle holds it."""
    positions: int
    """The most pieces that the model reads at once."""


def load_pretrained(name: str) -> Pretrained:
    try:
        model = transformers.AutoModel.from_pretrained(
            name, attn_implementation="eager", dtype=torch.float32, trust_remote_code=False
        )
        tokenizer = _load_tokenizer(name)
        pieces = tokenizer.backend_tokenizer.to_str().encode()
        # RoBERTa's positions start after its padding's.
        positions = model.config.max_position_embeddings - 2 * hasattr(model.embeddings, "padding_idx")
    except (OSError, ValueError, AttributeError) as error:
        raise not_loaded(name, _cause(name, error)) from None
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InvalidInput("ENCODER_NOT_LOADED", f"{name} has no vocabulary; add its vocab.txt or tokenizer.json.")
    if len(tokenizer) > model.config.vocab_size:
        raise not_loaded(name, "its tokenizer has more pieces than its model")
    return Pretrained(model, tokenizer, pieces, positions)


def not_loaded(name: str, cause: str) -> InvalidInput:
    return InvalidInput(
        "ENCODER_NOT_LOADED",
        f"The encoder {name} cannot be loaded ({cause}); "
        "give --encoder a BERT-like model's folder, or its name on a hub that this machine reaches.",
    )


def _load_tokenizer(name: str) -> Any:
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


def _cause(name: str, error: Exception) -> str:
    """Say why loading failed. The library takes a missing folder for a name, and a missing name for a lost network."""
    if isinstance(error, AttributeError):
        return "it is not a BERT-like encoder"
    if Path(name).is_dir() and not Path(name, "config.json").is_file():
        return "the folder has no config.json"
    if isinstance(error, OSError) and not Path(name).is_dir():
        return "there is no such folder, and the hub either has no such model or cannot be reached"
    first_line, _, _ = str(error).strip().partition("\n")
    first_sentence, _, _ = first_line.partition(". ")
    return first_sentence.removesuffix(".")
