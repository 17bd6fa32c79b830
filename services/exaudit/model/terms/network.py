"""The network's term: the label's bias, plus weight times pooled value for each filter that covers the token."""

from dataclasses import dataclass

import numpy as np

from exaudit.model.arrays import Floats, Ints
from exaudit.model.bundle import TOKEN_BIAS, TOKEN_WEIGHTS, Bundle
from exaudit.model.convolution import Convolution, Pooled
from exaudit.model.encoder import WordEncoder
from exaudit.model.encoder_filters import EncoderFilters
from exaudit.model.terms.scores import SparseScores, TermScores
from exaudit.model.token_head import Coverage, TokenHead
from exaudit.model.tokenized_note import TokenizedNote
from exaudit.model.vocabulary import padded
from exaudit.settings import Settings

NO_VECTORS: Floats = np.empty((0, 0), np.float32)
"""What an encoder makes of no words, and what a model without one makes of any note."""


@dataclass(frozen=True)
class NetworkScores(TermScores):
    head: TokenHead
    coverage: Coverage
    global_logits: Floats
    """[C] The paper's o'."""
    focus_scores: Floats
    """[C] The largest token score, counting every term."""
    focus_tokens: Ints
    """[C] The first token that has it."""

    def of_label(self, label: int, length: int) -> Floats:
        if label >= len(self.global_logits):
            return np.zeros(length, np.float32)  # only the book has this code
        return self.head.scores(self.coverage, label)


class NetworkTerm:
    name = "network"

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self.convolution = Convolution(bundle, settings)
        has_encoder = bundle.settings.encoder is not None
        self._encoder = WordEncoder.of_bundle(bundle, settings) if has_encoder else None
        self._encoder_filters = EncoderFilters(bundle, settings) if has_encoder else None
        weights = bundle.array(TOKEN_WEIGHTS)
        bias = bundle.array(TOKEN_BIAS)
        self._head = TokenHead(weights, bias, bundle.settings.filters, settings.threads)

    def vectors(self, note: TokenizedNote) -> Floats:
        """Return the frozen encoder's vector for each of a note's words, if the network reads one."""
        return self._encoder.vectors(note.text, note.tokens) if self._encoder else NO_VECTORS

    def pool(self, ids: Ints, vectors: Floats = NO_VECTORS) -> Pooled:
        """Convolve a note's word ids and their vectors, and keep each filter's winning window."""
        of_ids = self.convolution.pool(padded(ids))
        if not self._encoder_filters:
            return of_ids
        of_vectors = self._encoder_filters.pool(vectors)
        values = np.concatenate([of_vectors.values, of_ids.values])
        return Pooled(values, np.concatenate([of_vectors.starts, of_ids.starts]))

    def score(self, pooled: Pooled, length: int, others: SparseScores) -> NetworkScores:
        """Score a note of `length` tokens, and find each label's focus.

        The other terms are added here, a block of labels at a time, so that no matrix of tokens x labels is held.
        """
        coverage = self._head.cover(pooled, length, others)
        focus_scores, focus_tokens = self._head.best(coverage, others)
        global_logits = self.convolution.global_logits(pooled)
        return NetworkScores(self._head, coverage, global_logits, focus_scores, focus_tokens)

    def exemplars(self, ids: Ints, vectors: Floats, pooled: Pooled, tokens: Ints) -> Floats:
        """Return the exemplar vector [len(tokens), 2M] at each of `tokens`."""
        tokens = np.asarray(tokens, dtype=np.int64)
        if not self._encoder_filters or not len(tokens):
            return self.convolution.exemplars(padded(ids), pooled, tokens)
        first = self._encoder_filters.count
        of_ids = self.convolution.exemplars(padded(ids), Pooled(pooled.values[first:], pooled.starts[first:]), tokens)
        means, _ = np.hsplit(of_ids, 2)
        repeated = np.broadcast_to(pooled.values, (len(tokens), len(pooled.values)))
        return np.hstack([self._encoder_filters.outputs(vectors[tokens]), means, repeated])
