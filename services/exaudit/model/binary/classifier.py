"""What InfoCal and BERT have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from exaudit.model.arrays import Bools, Floats, Ints
from exaudit.model.bundle import Bundle
from exaudit.model.tokens import Tokens


@dataclass(frozen=True)
class Rationale:
    tokens: Tokens
    logits: Floats
    """[1]"""
    scores: Floats
    """[N] Each word's chance of being kept, or its share of the attention."""
    chosen: Bools
    unknown_words: int = 0
    unknown_word_share: float = 0.0

    @property
    def focus_tokens(self) -> Ints:
        return np.array([self.scores.argmax()])


class Classifier(ABC):
    """A loaded bundle. It is safe to share between threads."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.model_version = bundle, bundle.model_version
        self.tokenizer, self.labels = bundle.settings.tokenizer, bundle.labels
        self.label_numbers = {self.labels[0].label: 0}

    @abstractmethod
    def analyse(self, text: str) -> Rationale: ...

    def _at_threshold(self, logit: float) -> Floats:
        return np.array([logit - self.bundle.settings.threshold], np.float32)


def strongest(scores: Floats, share: float) -> Bools:
    """That share of the words, and at least one."""
    chosen = np.zeros(len(scores), dtype=bool)
    chosen[np.argsort(-scores, kind="stable")[: max(int(share * len(scores)), 1)]] = True
    return chosen
