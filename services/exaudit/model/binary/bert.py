"""A BERT-like encoder that reads a note in chunks of word pieces, explained by its attention."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, logsumexp

from exaudit.language.tokens import Tokens
from exaudit.model.arrays import Floats, Ints
from exaudit.model.binary.classifier import Classifier, strongest
from exaudit.model.bundle import Bundle
from exaudit.model.encoder_pieces import PieceTokenizer
from exaudit.model.onnx_sessions import open_session
from exaudit.model.scored_note import ScoredNote
from exaudit.model.tokenized_note import TokenizedNote
from exaudit.observability.metrics import stage
from exaudit.settings import Settings

ENCODER = "encoder.onnx"
PIECES = "tokenizer.json"


@dataclass(frozen=True)
class Chunk:
    ids: Ints
    ends: Ints
    """Where each piece ends in the note; 0 for the special ones."""


class Chunker(PieceTokenizer):
    """Cuts a note into chunks of word pieces, each between the special pieces that the encoder expects."""

    def __call__(self, text: str) -> list[Chunk]:
        """Return as few chunks as hold the note. They have equal lengths, so that no short tail counts as a chunk."""
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        pieces = np.array([encoded.ids, [end for _, end in encoded.offsets]], np.int64)
        frame = (len(self._before), len(self._after))
        count = max(math.ceil(len(encoded) / self._room), 1)
        return [
            Chunk(np.array([*self._before, *ids, *self._after], np.int64), np.pad(ends, frame))
            for ids, ends in np.array_split(pieces, count, axis=1)
        ]


def chunk_weights(logits: Floats) -> NDArray[np.float64]:
    """Return the weights that make a mean of n chunks' probabilities equal (max + mean * n/2) / (1 + n/2)."""
    weights = np.full(len(logits), 0.5)
    weights[logits.argmax()] += 1
    weights /= 1 + len(logits) / 2
    return weights


def combined_logit(logits: Floats) -> float:
    """Return the logit of the weighted mean of the chunks' probabilities."""
    weights = chunk_weights(logits)
    log_present = logsumexp(log_expit(logits), b=weights)
    log_absent = logsumexp(log_expit(-logits), b=weights)
    return float(log_present - log_absent)


def by_word(tokens: Tokens, chunks: Sequence[Chunk], logits: Floats, scores: Sequence[Floats]) -> Floats:
    """Add up each word's pieces, weighted as their chunk is. Punctuation and special pieces belong to no word."""
    starts, ends = np.array(tokens.spans).T
    piece_ends = np.concatenate([chunk.ends for chunk in chunks])
    values = np.concatenate([weight * own for weight, own in zip(chunk_weights(logits), scores, strict=True)])
    words = np.searchsorted(starts, piece_ends) - 1
    inside = (words >= 0) & (piece_ends <= ends[words])
    return np.bincount(words[inside], values[inside], len(starts)).astype(np.float32)


class Bert(Classifier):
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        super().__init__(bundle, settings)
        self.chunks_of = Chunker(bundle.read(PIECES), bundle.settings.chunk_pieces)
        self._encoder = open_session(bundle.file(ENCODER), settings)

    def score_tokens(self, note: TokenizedNote) -> ScoredNote:
        tokens = note.tokens
        with stage("tokens"):
            chunks = self.chunks_of(note.text)
        outputs, attention = zip(*map(self._read, chunks), strict=True)
        logits = np.concatenate(outputs)
        scores = by_word(tokens, chunks, logits, attention)
        chosen = strongest(scores, self.bundle.settings.keep_share)
        return self._scored_note(tokens, combined_logit(logits), scores, chosen)

    def _read(self, chunk: Chunk) -> tuple[Floats, Floats]:
        with stage("encoder"):
            logit, attention = self._encoder.run(None, {"ids": chunk.ids[None]})
        return logit, attention[0]
