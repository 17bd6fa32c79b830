"""The routes of the model page."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from exaudit.access.rights import Right
from exaudit.calibration.code_figures import FEWEST_CASES, WEAK_BELOW, CodeFigures, HeldOutFigures
from exaudit.calibration.fitness import WITHOUT_INDEX, Fitness, judge_fitness
from exaudit.console.dependencies import Console, needs
from exaudit.console.wording import without_flags
from exaudit.messages import LabelCounts, LabelInfo
from exaudit.model.bundle import Bundle
from exaudit.release.status import held_out_figures, index_status

router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE)])


@router.get("/model")
def describe_model(console: Console) -> dict[str, Any]:
    bundle = console.model.bundle()
    calibration = console.model.calibration()
    return {
        "model_version": bundle.model_version,
        "created": bundle.manifest.created,
        "preset": bundle.settings.preset,
        "has_exemplars": bundle.settings.has_exemplars,
        "has_index": bool(console.folder.release().index_id),
        "training_notes": len(bundle.trained_on),
        "label_count": len(bundle.labels),
        "held_out_notes": calibration.held_out_notes,
        "slider": calibration.slider,
    }


@router.get("/model/fitness")
def describe_fitness(console: Console) -> Fitness:
    if not console.folder.release().index_id:
        return WITHOUT_INDEX
    training_notes = len(console.model.bundle().trained_on)
    return judge_fitness(console.model.calibration(), held_out_figures(console.folder), training_notes)


@router.get("/index")
def describe_index(console: Console) -> JSONResponse:
    status = index_status(console.folder, console.engine.engine.settings)
    held_out = held_out_figures(console.folder)
    return JSONResponse(
        {
            **asdict(replace(status, labels=())),
            "labels": list(_label_rows(status.labels, console.model.bundle(), held_out)),
            "promise": without_flags(str(status.guarantee)),
            "warnings": list(map(without_flags, status.warnings)),
            "held_out_notes": held_out.notes,
            "fewest_cases": FEWEST_CASES,
            "weak_below": WEAK_BELOW,
        }
    )


def _label_rows(
    label_counts: Iterable[LabelCounts], bundle: Bundle, held_out: HeldOutFigures
) -> Iterator[dict[str, Any]]:
    """Describe the site's own labels, and those of the code book that some precedent has or was given."""
    own = {info.label for info in bundle.own_labels}
    for counts in label_counts:
        if counts.label in own or counts.true_positives or counts.false_negatives or counts.false_positives:
            number = bundle.codes.find(counts.label)
            info = LabelInfo(label=counts.label) if number is None else bundle.labels[number]
            figures = held_out.codes.get(counts.label, CodeFigures())
            yield vars(info) | vars(counts) | {"held_out": _figure_fields(figures)}


def _figure_fields(figures: CodeFigures) -> dict[str, Any]:
    return vars(figures) | {"precision": figures.precision, "recall": figures.recall, "is_weak": figures.is_weak}
