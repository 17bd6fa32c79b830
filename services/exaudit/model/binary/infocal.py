"""InfoCal: a selector keeps some words, and a predictor reads those alone."""

import numpy as np
from scipy.special import expit

from exaudit.metrics import stage
from exaudit.model.arrays import Bools, Ints
from exaudit.model.binary.classifier import Classifier, Rationale
from exaudit.model.bundle import Bundle
from exaudit.model.network import open_session
from exaudit.model.tokens import UNKNOWN_ID, unknown_share
from exaudit.settings import Settings

SELECTOR, PREDICTOR = "selector.onnx", "predictor.onnx"


class InfoCal(Classifier):
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        super().__init__(bundle)
        self._selector, self._predictor = (open_session(bundle.file(part), settings) for part in (SELECTOR, PREDICTOR))
        self._vocabulary = bundle.vocabulary

    def analyse(self, text: str) -> Rationale:
        with stage("tokens"):
            tokens = self.tokenizer(text)
            ids = self._vocabulary.encode(tokens.words)
        with stage("convolution"):
            (keep_logits,) = self._selector.run(None, {"ids": ids[None]})[0]
            logits = self._at_threshold(self.predict(ids, kept := keep_logits >= 0))
        unknown = int(np.count_nonzero(ids == UNKNOWN_ID)), unknown_share(tokens.words, ids)
        return Rationale(tokens, logits, expit(keep_logits), kept, *unknown)

    def predict(self, ids: Ints, kept: Bools) -> float:
        return float(self._predictor.run(None, {"ids": ids[None], "kept": kept[None].astype(np.float32)})[0].item())
