"""A tiny made-up encoder, which needs no download."""

import string
import tempfile
from functools import cache
from pathlib import Path

import torch
import transformers

from exaudit.settings import Settings
from exaudit_trainer.common.encoder import FrozenEncoder

LETTERS = string.ascii_lowercase + string.digits
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", "fever", *LETTERS, *(f"##{one}" for one in LETTERS)]
CHUNK_PIECES = 64


def save_tiny_encoder(folder, seed=0):
    """Save a BERT of one layer that spells out every word but "fever", and return its folder."""
    transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(PIECES)}).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(PIECES),
        max_position_embeddings=CHUNK_PIECES,
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        initializer_range=0.3,
    )
    torch.manual_seed(seed)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@cache
def tiny_encoder():
    """Return that encoder, exported once for the process."""
    with tempfile.TemporaryDirectory() as work:
        return FrozenEncoder.load(str(save_tiny_encoder(Path(work) / "tiny")), Settings(threads=1))
