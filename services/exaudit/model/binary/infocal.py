"""InfoCal: a selector keeps some words, and a predictor reads those alone."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, compress

import numpy as np
from scipy.special import expit

from exaudit.language.tokens import Tokens
from exaudit.model.arrays import Bools, Floats, Ints
from exaudit.model.binary.classifier import Classifier
from exaudit.model.bundle import Bundle
from exaudit.model.encoder import WordEncoder
from exaudit.model.onnx_sessions import open_session
from exaudit.model.scored_note import ScoredNote
from exaudit.model.tokenized_note import TokenizedNote
from exaudit.model.vocabulary import UNKNOWN_ID, unknown_share
from exaudit.observability.metrics import stage
from exaudit.settings import Settings

SELECTOR = "selector.onnx"
PREDICTOR = "predictor.onnx"
ENCODED = "encoded"
"""The input of both graphs that takes an encoder's vectors [1, words, size]. A model without an encoder lacks it."""


def encode_rationale(
    encode: Callable[[str, Tokens], Floats], text: str, tokens: Tokens, kept: Bools, size: int
) -> Floats:
    """Encode a text that has the kept words alone, and return a vector for each of the note's words [words, size].

    A dropped word's vector is 0. The encoder sees neither the dropped words, nor their lengths, nor any punctuation.
    """
    vectors = np.zeros((len(kept), size), np.float32)
    written = [text[start:end] for start, end in compress(tokens.spans, kept)]
    if written:
        starts = accumulate((len(word) + 1 for word in written[:-1]), initial=0)
        spans = [(start, start + len(word)) for start, word in zip(starts, written, strict=True)]
        rationale = Tokens(list(compress(tokens.words, kept)), spans, truncated=False)
        vectors[kept] = encode(" ".join(written), rationale)
    return vectors


class InfoCal(Classifier):
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        super().__init__(bundle, settings)
        self._selector = open_session(bundle.file(SELECTOR), settings)
        self._predictor = open_session(bundle.file(PREDICTOR), settings)
        self._vocabulary = bundle.vocabulary
        self._encoder = WordEncoder.of_bundle(bundle, settings) if bundle.settings.encoder else None

    def score_tokens(self, note: TokenizedNote) -> ScoredNote:
        tokens = note.tokens
        ids = self._vocabulary.encode(tokens.words)
        keep_logits = self._keep_logits(note, ids)
        kept = keep_logits >= 0
        encoded = None
        if self._encoder:
            encoded = encode_rationale(self._encoder.vectors, note.text, tokens, kept, self._encoder.size)
        scored = self._scored_note(tokens, self.predict(ids, kept, encoded), expit(keep_logits), kept)
        return replace(
            scored, is_known=ids != UNKNOWN_ID, unknown_word_share=unknown_share(tokens.words, ids != UNKNOWN_ID)
        )

    def predict(self, ids: Ints, kept: Bools, encoded: Floats | None = None) -> float:
        """Return the predictor's logit for the kept words, before the threshold is taken off.

        A model with an encoder also needs `encoded`, which comes from `encode_rationale`.
        """
        inputs = {"ids": ids[None], "kept": kept[None].astype(np.float32)}
        if encoded is not None:
            inputs[ENCODED] = encoded[None]
        with stage("convolution"):
            return float(self._predictor.run(None, inputs)[0].item())

    def _keep_logits(self, note: TokenizedNote, ids: Ints) -> Floats:
        inputs: dict[str, Ints | Floats] = {"ids": ids[None]}
        if self._encoder:
            inputs[ENCODED] = self._encoder.vectors(note.text, note.tokens)[None]
        with stage("convolution"):
            keep_logits: Floats = self._selector.run(None, inputs)[0][0]
        return keep_logits
