"""Table 1 of Taylor et al., for a task with one label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from exaudit.errors import InvalidInput
from exaudit.model.arrays import Bools, Floats, Ints
from exaudit.notes.note import CodedNote
from exaudit_trainer.common import metrics
from exaudit_trainer.evaluation.binary import binary_figures
from exaudit_trainer.evaluation.bootstrap import Draws, Interval, resample
from exaudit_trainer.evaluation.contender import Contender
from exaudit_trainer.task.task import Task


@dataclass(frozen=True)
class BinaryRow:
    method: str
    auc: Interval
    auprc: float
    r80: float
    macro_f1: float
    training_seconds: float


def prevalence(task: Task, test: Sequence[CodedNote]) -> float:
    """Return the share of test notes that have the label, and refuse a split with only one class."""
    share = float(task.gold(test)[:, 0].mean())
    if share in (0, 1):
        raise InvalidInput("NO_LABELS", "The test split needs notes with the label and notes without it; add some.")
    return share


def tabulate_binary(task: Task, test: Sequence[CodedNote], contenders: Mapping[str, Contender]) -> list[BinaryRow]:
    """Measure each method on the test notes, at the threshold that gives it the best F1 on all of dev."""
    dev = task.with_all_dev().dev
    gold = task.gold(test)[:, 0]
    weights = resample(test, task.choices.seed)
    rows = []
    for name, contender in contenders.items():
        threshold = metrics.best_threshold(task.gold(dev)[:, :1], contender.predict(dev).logits)
        logits = contender.predict(test).logits[:, 0] - np.float32(threshold)
        figures = binary_figures(gold, logits)
        auc = Interval.of(auc_draws(gold, logits, weights))
        rows.append(BinaryRow(name, auc, figures.auprc, figures.r80, figures.macro_f1, contender.seconds))
    return rows


def auc_draws(gold: Bools, logits: Floats, weights: Ints) -> Draws:
    """Return each resample's AUC: the share of its positive and negative pairs that are in order, with half for a tie.

    A resample that lacks one of the classes has no AUC, and is left out.
    """
    order = np.argsort(logits[~gold])
    negative_logits = logits[~gold][order]
    # [draws, negatives + 1] The weight of the k lowest negative notes.
    weight_below = np.pad(weights[:, ~gold][:, order].cumsum(axis=1), ((0, 0), (1, 0)))
    lower = np.searchsorted(negative_logits, logits[gold], "left")
    lower_or_tied = np.searchsorted(negative_logits, logits[gold], "right")
    pairs = weights[:, gold].sum(axis=1) * weight_below[:, -1]
    in_order = (weights[:, gold] * (weight_below[:, lower] + weight_below[:, lower_or_tied])).sum(axis=1) / 2
    return metrics.ratio(in_order[pairs > 0], pairs[pairs > 0])
