"""Figures for multi-label predictions. Every matrix is [notes, labels]; a figure with nothing to count is 0."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from exaudit.model.arrays import Bools, Floats
from exaudit.notes.note import CodedNote

RANKS = (1, 5, 8, 15)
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


def with_unknown(notes: Sequence[CodedNote], labels: Sequence[str], top_labels: int | None) -> list[str]:
    """The columns to judge by: a model's labels, then the gold ones that it lacks, unless it set those aside."""
    unknown = {label for note in notes for label in note.labels}.difference(labels)
    return [*labels, *([] if top_labels else sorted(unknown))]


def widened(logits: Floats, gold: Bools) -> Floats:
    return np.pad(logits, ((0, 0), (0, gold.shape[1] - logits.shape[1])), constant_values=MISSED)


def set_figures(gold: Bools, predicted: Bools) -> SetFigures:
    right, guessed, wanted = (gold & predicted).sum(axis=0), predicted.sum(axis=0), gold.sum(axis=0)
    precision, recall = ratio(right, guessed).mean(), ratio(right, wanted).mean()
    return SetFigures(
        precision=float(ratio(right.sum(), guessed.sum())),
        recall=float(ratio(right.sum(), wanted.sum())),
        f1=float(ratio(2 * right.sum(), guessed.sum() + wanted.sum())),
        macro_precision=float(precision),
        macro_recall=float(recall),
        macro_f1=float(ratio(2 * right, guessed + wanted).mean()),
        macro_f1_caml=float(ratio(2 * precision * recall, precision + recall)),
    )


def precision_at(gold: Bools, logits: Floats, k: int) -> float:
    """Divides by k, also for a note with fewer gold labels."""
    return float(_hits_by_rank(gold, logits)[:, :k].sum(axis=1).mean() / k)


def precision_at_ranks(gold: Bools, logits: Floats) -> dict[str, float]:
    return {str(k): precision_at(gold, logits, k) for k in RANKS}


def mean_average_precision(gold: Bools, logits: Floats) -> float:
    """Over the notes that have a gold label."""
    return float(ratio(average_precisions(gold, logits).sum(), gold.any(axis=1).sum()))


def average_precisions(gold: Bools, logits: Floats) -> NDArray[np.float64]:
    """[notes]"""
    hits = _hits_by_rank(gold, logits)
    return ratio((hits * hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)).sum(axis=1), gold.sum(axis=1))


def evidence_hit_rate(notes: Sequence[CodedNote], foci: Iterable[tuple[int, str, int, int]]) -> float | None:
    """Of the correct codes that people marked spans for, the share whose focus overlaps one. None without spans.

    `foci` has the row, label, start and end of each predicted code.
    """
    if not any(note.evidence for note in notes):
        return None
    hits = []
    for row, label, start, end in foci:
        marked = [span for span in notes[row].evidence if span.label == label]
        if marked and label in notes[row].labels:
            hits.append(any(span.start < end and start < span.end for span in marked))
    return float(ratio(sum(hits), len(hits)))


def micro_auc(gold: Bools, logits: Floats) -> float:
    return float(roc_auc_score(gold.ravel(), logits.ravel())) if 0 < gold.sum() < gold.size else 0.0


def macro_auc(gold: Bools, logits: Floats) -> float:
    """Over the labels that have both classes."""
    scored = np.flatnonzero(gold.any(axis=0) & ~gold.all(axis=0))
    return float(ratio(sum(roc_auc_score(gold[:, label], logits[:, label]) for label in scored), len(scored)))


def micro_average_precision(gold: Bools, logits: Floats) -> float:
    return float(average_precision_score(gold.ravel(), logits.ravel())) if gold.any() else 0.0


def best_threshold(gold: Bools, logits: Floats) -> float:
    """The threshold with the best micro-F1, midway between two logits so that rounding moves no prediction."""
    order = np.argsort(-logits, axis=None, kind="stable")[: np.count_nonzero(logits > MISSED)]
    ranked = np.append(logits.ravel()[order], logits.ravel()[order[-1]] - 1)
    f1 = 2 * gold.ravel()[order].cumsum() / (np.arange(1, len(order) + 1) + gold.sum())
    last = np.where(ranked[:-1] > ranked[1:], f1, -1).argmax()  # no threshold separates equal logits
    return float(ranked[last] + ranked[last + 1]) / 2


def _hits_by_rank(gold: Bools, logits: Floats) -> Bools:
    return np.take_along_axis(gold & (logits > MISSED), np.argsort(-logits, axis=1, kind="stable"), axis=1)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(np.divide(numerator, np.where(np.equal(denominator, 0), np.inf, denominator)))
