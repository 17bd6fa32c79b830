"""Turning any label's logit into true log-odds, with no audit.

The mapping is a line with a bend at 0, fitted to every label of the held-out notes. One slope will not do, since a
model can be surer of an absence than its logit says, and less sure of a code.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from exaudit.model.arrays import Floats, Ints

BINS = np.arange(-80, 81) / 4
"""The centres of the bins that logits are counted in."""
LEAST_SLOPE = 0.05


@dataclass(frozen=True)
class Odds:
    """The bent line. The default leaves a logit as it is."""

    slope_below: float = 1.0
    slope_above: float = 1.0
    intercept: float = 0.0

    def of(self, logits: Floats) -> Floats:
        """Return the log-odds that each label is coded."""
        slopes = np.where(logits > 0, self.slope_above, self.slope_below)
        return (slopes * logits + self.intercept).astype(np.float32)


def count_logits(logits: Floats, coded: Sequence[int]) -> Ints:
    """Count one note's logits in BINS, giving [2, bins]: first those of all labels, then those of the coded ones."""
    edges = (BINS[1:] + BINS[:-1]) / 2
    bins = np.digitize(logits, edges)
    of_all = np.bincount(bins, minlength=len(BINS))
    of_coded = np.bincount(bins[list(coded)], minlength=len(BINS))
    return np.stack([of_all, of_coded])


def fit_odds(counts: Sequence[Ints]) -> Odds:
    """Fit the line to the notes' `count_logits`. A prior keeps it near the logit itself when the notes are few."""
    of_all, of_coded = sum(counts, np.zeros((2, len(BINS))))
    prior = np.array(astuple(Odds()))

    def loss(weights: NDArray[np.float64]) -> float:
        slope_below, slope_above, intercept = weights
        log_odds = slope_below * BINS.clip(max=0) + slope_above * BINS.clip(min=0) + intercept
        return float(of_all @ np.logaddexp(0, log_odds) - of_coded @ log_odds + ((weights - prior) ** 2).sum())

    from scipy.optimize import minimize  # slow to import, and only a build needs it

    solution = minimize(loss, prior, bounds=[(LEAST_SLOPE, None), (LEAST_SLOPE, None), (None, None)])
    return Odds(*solution.x.tolist())
