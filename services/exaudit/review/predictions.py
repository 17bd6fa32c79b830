"""What the model makes of a queued note: which codes need a person's decision, and how much doubt they hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from exaudit.messages import LabelResult, Result


@dataclass(frozen=True)
class Prediction:
    model_version: str
    suggested: tuple[str, ...] = ()
    to_decide: tuple[str, ...] = ()
    doubt: float = 0.0
    """About how many of the note's codes would be wrong if nobody looked."""


def prediction_of(result: Result, assigned: Sequence[str]) -> Prediction:
    """A suggestion needs a decision unless the note came with it, and so does a code that only the note has."""
    asked = [one for one in result.labels if one.predicted or one.label in assigned]
    differing = [one for one in asked if one.predicted != (one.label in assigned)]
    if assigned:
        doubt = sum(1 - _chance(one) if one.label in assigned else _chance(one) for one in differing)
    else:
        doubt = sum(1 - _chance(one) for one in asked) if asked else 1.0  # a note with no code deserves a look
    suggested = tuple(one.label for one in asked if one.predicted)
    return Prediction(result.model_version, suggested, tuple(one.label for one in differing), round(doubt, 3))


def _chance(label: LabelResult) -> float:
    return label.probability if label.confidence is None else label.confidence
