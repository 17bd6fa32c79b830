"""A frozen contextual encoder, which gives a vector for each of a note's own words.

Training and serving both run this class on the same ONNX graph, so a model is served the vectors that it learnt from.
"""

import hashlib
from pathlib import Path
from typing import Self

import numpy as np

from exaudit.language.tokens import Tokens
from exaudit.model.arrays import Bools, Floats
from exaudit.model.bundle import Bundle, EncoderSettings
from exaudit.model.encoder_cache import Halves, shared_vectors
from exaudit.model.encoder_pieces import PieceCutter, Pieces
from exaudit.model.onnx_sessions import open_session
from exaudit.observability.metrics import stage
from exaudit.settings import Settings

GRAPH = "word_encoder.onnx"
PIECES = "tokenizer.json"


def fingerprint_of(encoder: EncoderSettings, graph_checksum: str, pieces_checksum: str) -> str:
    """Return a hash of all that decides an encoder's vectors."""
    described = repr((graph_checksum, pieces_checksum, encoder.chunk_pieces))
    return hashlib.sha256(described.encode()).hexdigest()


class WordEncoder:
    """It is safe to share between threads."""

    def __init__(
        self, graph: Path | bytes, pieces: bytes, encoder: EncoderSettings, fingerprint: str, settings: Settings
    ) -> None:
        self.size = encoder.size
        self._mask_id = encoder.mask_id
        self._fingerprint = fingerprint
        self._cutter = PieceCutter(pieces, encoder.chunk_pieces)
        self._session = open_session(graph, settings)

    @classmethod
    def of_bundle(cls, bundle: Bundle, settings: Settings) -> Self:
        encoder = bundle.required_encoder()
        graph = bundle.file(GRAPH)
        pieces = bundle.read(PIECES)
        checksums = bundle.manifest.checksums
        return cls(graph, pieces, encoder, fingerprint_of(encoder, checksums[GRAPH], checksums[PIECES]), settings)

    def vectors(self, text: str, tokens: Tokens, masked: Bools | None = None) -> Floats:
        """Return the mean of each word's pieces [words, size], rounded to the 16 bits that training keeps on disk.

        The encoder reads its mask in the place of each word that `masked` [words] marks. It still reads punctuation.
        """
        if masked is None and (kept := shared_vectors(self._fingerprint, text, tokens)) is not None:
            return kept.astype(np.float32)
        with stage("tokens"):
            pieces = self._cutter.cut(text[: tokens.spans[-1][1]] if tokens.truncated else text)
            if masked is not None:
                pieces = pieces.masking(tokens, masked, self._mask_id)
        return self._encode(pieces, tokens).astype(np.float32)

    def _encode(self, pieces: Pieces, tokens: Tokens) -> Halves:
        """Add each chunk's pieces to their words as it is read, so that a long note's pieces are never all held."""
        shares = pieces.of_words(tokens).tocsc()
        vectors = np.zeros((len(tokens.words), self.size), np.float32)
        for chunk in self._cutter.chunks(pieces.ids):
            with stage("encoder"):
                (outputs,) = self._session.run(None, {"ids": chunk.ids[None]})
            own_shares = shares[:, chunk.pieces]
            words = np.unique(own_shares.indices)
            vectors[words] += own_shares[words] @ outputs[0, chunk.own]
        return vectors.astype(np.float16)
