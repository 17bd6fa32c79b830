"""The report's plots, each as the address of an image that holds itself."""

import base64
import io
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from exaudit.model.arrays import Bools, Floats
from exaudit_trainer import metrics
from exaudit_trainer.evaluation.figures import frequency_bands
from exaudit_trainer.evaluation.judged import Judged

POINTS = 300
DASHES = ("--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)), (0, (8, 3)))
"""So that lines differ by more than colour."""


def precision_recall(judged: Judged) -> str:
    axes = _axes("recall", "precision")
    _curve(axes, judged.gold, judged.logits, label="all labels", color="black", linewidth=2)
    for (name, band), dashes in zip(frequency_bands(judged).items(), cycle(DASHES)):
        _curve(axes, judged.gold[:, band], judged.logits[:, band], label=f"in {name} notes", linestyle=dashes)
    at_zero = metrics.set_figures(judged.gold, judged.logits > 0)
    axes.plot(at_zero.recall, at_zero.precision, "o", color="black", label="the threshold")
    return _image(axes)


def _curve(axes: Axes, gold: Bools, logits: Floats, **style: object) -> None:
    known = logits > metrics.MISSED
    if gold[known].any():
        precision, recall, _ = precision_recall_curve(gold[known], logits[known])
        # Recall falls along the curve. Most of its points have the same few recalls, so it is sampled by recall.
        shown = np.unique(np.searchsorted(-recall, -np.linspace(recall[-2], 1, POINTS), side="right") - 1)
        axes.plot(recall[shown] * gold[known].sum() / gold.sum(), precision[shown], **style)  # type: ignore[arg-type]


def _axes(horizontal: str, vertical: str) -> Axes:
    axes = Figure(figsize=(7, 4), layout="constrained").add_subplot(xlabel=horizontal, ylabel=vertical)
    axes.set(xlim=(0, 1.01), ylim=(0, 1.01))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _image(axes: Axes) -> str:
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    image, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure
    with matplotlib.rc_context({"svg.hashsalt": "exaudit"}):  # the same figures give the same page
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
