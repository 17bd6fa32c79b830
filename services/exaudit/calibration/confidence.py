"""The chance that a code is right, by a logistic regression over its audit.

The weights of all features but the logit are shrunk, so with few notes the confidence follows the logit alone.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from exaudit.calibration.observations import Observations
from exaudit.model.arrays import Bools, Floats

MIN_OF_EACH = 10
"""Nothing is learnt from fewer right codes than this, or from fewer wrong ones."""
SHRINKAGE = 10.0
"""The L2 penalty on a feature's weight."""
LOGIT_SHRINKAGE = 0.1
"""The L2 penalty on the logit's weight and on the intercept."""
BIAS_SHRINKAGE = 2.0
"""Draws the bias of a label that has few observations towards 0."""
FARTHEST = 1.0
"""A neighbour counts as at most this much farther than the nearest, in multiples of the nearest's distance."""
Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class TrackRecord:
    """How one label has fared on held-out notes."""

    right: int = 0
    """How many of its suggestions were right."""
    wrong: int = 0
    """How many of its suggestions were wrong."""
    surplus: float = 0.0
    """How many more of its observed codes were right than would be expected from their logits."""
    variance: float = 0.0
    """The variance of that surplus."""

    @property
    def bias(self) -> float:
        """By about how much the label's logits understate its log-odds."""
        return self.surplus / (self.variance + BIAS_SHRINKAGE)


@dataclass(frozen=True)
class Confidence:
    """The fitted regression."""

    weights: list[float]
    """The weights for near misses, whose logit is not above 0."""
    suggested_weights: list[float]
    """The weights for codes with a logit above 0, whose neighbours mean something else than a near miss's do."""
    records: dict[str, TrackRecord]

    def of(self, label: str, row: Observations) -> float:
        """Return the chance that the code which `row` describes is right."""
        record = self.records.get(label, TrackRecord())
        return float(self.predict(row, np.array([record.bias]))[0])

    def predict(self, rows: Observations, label_biases: Doubles) -> Floats:
        """Return the chance that each row's code is right, given the bias of each row's label."""
        features = _features(rows, label_biases)
        log_odds = np.where(rows["logit"] > 0, features @ self.suggested_weights, features @ self.weights)
        chances: Doubles = expit(log_odds)
        return chances.astype(np.float32)


def fit_confidence(rows: Observations, is_training: Bools, labels: list[str]) -> tuple[Confidence, Floats] | None:
    """Fit the regression to `rows[is_training]`, or return None if those rows are too few.

    The confidence of every row is returned too. Only the training rows make the labels' track records, so that the
    others are fit to prove the guarantee. A training row's own patient is left out of its record.
    """
    is_right = rows["is_right"]
    if not _is_enough(is_right[is_training]):
        return None

    logit_only = np.column_stack([rows["logit"], np.ones(len(rows))])
    expected = expit(logit_only @ _regress(logit_only[is_training], is_right[is_training]))
    surplus = (is_right - expected) * is_training
    variance = expected * (1 - expected) * is_training
    label_biases = _sum_over_other_patients(rows, surplus) / (_sum_over_other_patients(rows, variance) + BIAS_SHRINKAGE)

    features = _features(rows, label_biases)
    suggested = is_training & (rows["logit"] > 0)
    if not _is_enough(is_right[suggested]):
        suggested = is_training
    confidence = Confidence(
        weights=_regress(features[is_training], is_right[is_training]),
        suggested_weights=_regress(features[suggested], is_right[suggested]),
        records=_track_records(rows[is_training], surplus[is_training], variance[is_training], labels),
    )
    return confidence, confidence.predict(rows, label_biases)


def _is_enough(is_right: Bools) -> bool:
    return bool(min(is_right.sum(), (~is_right).sum()) >= MIN_OF_EACH)


def _track_records(
    rows: Observations, surplus: Doubles, variance: Doubles, labels: list[str]
) -> dict[str, TrackRecord]:
    """Add up the rows of each label. A label that was never observed gets no record."""

    def by_label(values: Doubles | Bools) -> list[float]:
        totals: list[float] = np.bincount(rows["label"], values, minlength=len(labels)).tolist()
        return totals

    is_suggested = rows["logit"] > 0
    right = by_label(is_suggested & rows["is_right"])
    wrong = by_label(is_suggested & ~rows["is_right"])
    surpluses = by_label(surplus)
    variances = by_label(variance)
    return {
        label: TrackRecord(int(right[number]), int(wrong[number]), surpluses[number], variances[number])
        for number, label in enumerate(labels)
        if variances[number]
    }


def _features(rows: Observations, label_biases: Doubles) -> Doubles:
    """Return the regression's inputs, [rows, features]. `_regress` expects the logit first and the constant last."""
    distances = rows["distances"].astype(np.float64).clip(1e-3, 1e9)
    farther_than_nearest = (distances / distances.min(axis=1, keepdims=True) - 1).clip(max=FARTHEST)
    neighbor_weights = softmax(-distances, axis=1)
    mentions = np.log1p(rows["mentions"])
    constant = np.ones(len(rows))
    return np.column_stack([rows["logit"], farther_than_nearest, neighbor_weights, label_biases, mentions, constant])


def _sum_over_other_patients(rows: Observations, values: Doubles) -> Doubles:
    """For each row, add up `values` over the rows that have the same label and another patient."""
    _, groups = np.unique(rows[["label", "patient"]], return_inverse=True)
    of_label = np.bincount(rows["label"], values)[rows["label"]]
    of_own_patient = np.bincount(groups, values)[groups]
    sums: Doubles = of_label - of_own_patient
    return sums


def _regress(features: Doubles, is_right: Bools) -> list[float]:
    """Fit a penalised logistic regression to scaled features, and return the weights for the unscaled ones."""
    spread = features.std(axis=0).clip(1e-6)
    spread[-1] = 1  # the constant has no spread
    scaled = features / spread
    penalty = np.full(len(spread), SHRINKAGE)
    penalty[[0, -1]] = LOGIT_SHRINKAGE

    def loss_and_gradient(weights: Doubles) -> tuple[float, Doubles]:
        logits = scaled @ weights
        loss = np.logaddexp(0, np.where(is_right, -logits, logits)).sum() + penalty @ weights**2 / 2
        gradient = (expit(logits) - is_right) @ scaled + penalty * weights
        return loss, gradient

    from scipy.optimize import minimize  # slow to import, and only a build needs it

    solution = minimize(loss_and_gradient, np.zeros(len(spread)), jac=True, method="L-BFGS-B")
    weights: list[float] = (solution.x / spread).tolist()
    return weights
