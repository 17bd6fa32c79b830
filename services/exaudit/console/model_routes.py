"""The routes of the model page."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from exaudit.access.rights import Right
from exaudit.console.dependencies import Console, needs
from exaudit.messages import LabelCounts, LabelInfo
from exaudit.model.bundle import Bundle
from exaudit.release.status import index_status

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
        "label_count": len(bundle.labels),
        "held_out_notes": calibration.held_out_notes,
        "slider": calibration.slider,
    }


@router.get("/index")
def describe_index(console: Console) -> JSONResponse:
    status = index_status(console.folder, console.engine.engine.settings)
    rows = list(_label_rows(status.labels, console.model.bundle()))
    return JSONResponse(asdict(replace(status, labels=())) | {"labels": rows, "promise": str(status.guarantee)})


def _label_rows(label_counts: Iterable[LabelCounts], bundle: Bundle) -> Iterator[dict[str, Any]]:
    """Describe the site's own labels, and those of the code book that some precedent has or was given."""
    own = {info.label for info in bundle.own_labels}
    for counts in label_counts:
        if counts.label in own or counts.true_positives or counts.false_negatives or counts.false_positives:
            number = bundle.codes.find(counts.label)
            info = LabelInfo(label=counts.label) if number is None else bundle.labels[number]
            yield vars(info) | vars(counts)
