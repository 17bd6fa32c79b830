"""Figures for multi-label predictions. Every matrix is [notes, labels]; a figure with nothing to count is 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from exaudit.model.arrays import Bools, Floats
from exaudit.notes.note import CodedNote

MISSED = np.float32(-1e30)
"""The logit of a gold label that the model does not know: never predicted, and never found by a ranking."""


@dataclass(frozen=True)
class SetFigures:
    """Precision, recall and F1 are micro averages."""

    precision: float
    recall: float
    f1: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    """The mean of each label's F1."""
    macro_f1_caml: float
    """The harmonic mean of macro precision and macro recall, which CAML and the paper report."""


def gold_matrix(notes: Sequence[CodedNote], labels: Sequence[str]) -> Bools:
    columns = {label: column for column, label in enumerate(labels)}
    gold = np.zeros((len(notes), len(labels)), dtype=bool)
    for row, note in enumerate(notes):
        gold[row, [columns[label] for label in note.labels if label in columns]] = True
    return gold


def set_figures(gold: Bools, predicted: Bools) -> SetFigures:
    right, guessed, wanted = (gold & predicted).sum(axis=0), predicted.sum(axis=0), gold.sum(axis=0)
    precision, recall = _ratio(right, guessed).mean(), _ratio(right, wanted).mean()
    return SetFigures(
        precision=float(_ratio(right.sum(), guessed.sum())),
        recall=float(_ratio(right.sum(), wanted.sum())),
        f1=float(_ratio(2 * right.sum(), guessed.sum() + wanted.sum())),
        macro_precision=float(precision),
        macro_recall=float(recall),
        macro_f1=float(_ratio(2 * right, guessed + wanted).mean()),
        macro_f1_caml=float(_ratio(2 * precision * recall, precision + recall)),
    )


def precision_at(gold: Bools, logits: Floats, k: int) -> float:
    """Divides by k, also for a note with fewer gold labels."""
    return float(_hits_by_rank(gold, logits)[:, :k].sum(axis=1).mean() / k)


def mean_average_precision(gold: Bools, logits: Floats) -> float:
    """Over the notes that have a gold label."""
    hits = _hits_by_rank(gold, logits)
    precisions = hits * hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return float(_ratio(_ratio(precisions.sum(axis=1), gold.sum(axis=1)).sum(), gold.any(axis=1).sum()))


def micro_auc(gold: Bools, logits: Floats) -> float:
    return float(roc_auc_score(gold.ravel(), logits.ravel())) if 0 < gold.sum() < gold.size else 0.0


def macro_auc(gold: Bools, logits: Floats) -> float:
    """Over the labels that have both classes."""
    scored = np.flatnonzero(gold.any(axis=0) & ~gold.all(axis=0))
    return float(_ratio(sum(roc_auc_score(gold[:, label], logits[:, label]) for label in scored), len(scored)))


def micro_average_precision(gold: Bools, logits: Floats) -> float:
    return float(average_precision_score(gold.ravel(), logits.ravel())) if gold.any() else 0.0


def best_threshold(gold: Bools, logits: Floats) -> float:
    """The threshold with the best micro-F1, midway between two logits so that rounding moves no prediction."""
    order = np.argsort(-logits, axis=None, kind="stable")
    ranked = np.append(logits.ravel()[order], logits.min() - 1)
    f1 = 2 * gold.ravel()[order].cumsum() / (np.arange(1, len(order) + 1) + gold.sum())
    last = np.where(ranked[:-1] > ranked[1:], f1, -1).argmax()  # no threshold separates equal logits
    return float(ranked[last] + ranked[last + 1]) / 2


def _hits_by_rank(gold: Bools, logits: Floats) -> Bools:
    return np.take_along_axis(gold & (logits > MISSED), np.argsort(-logits, axis=1, kind="stable"), axis=1)


def _ratio(numerator: ArrayLike, denominator: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(np.divide(numerator, np.where(np.equal(denominator, 0), np.inf, denominator)))
