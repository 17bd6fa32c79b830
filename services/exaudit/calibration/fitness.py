"""Says in one sentence whether a model is fit to use and what would improve it, by a rule that goes with the answer."""

from dataclasses import dataclass
from enum import StrEnum

from exaudit.calibration.code_figures import HeldOutFigures
from exaudit.calibration.fitting import FEWEST_NOTES
from exaudit.calibration.slider import SliderPosition
from exaudit.calibration.stored import Calibration

FIT_FROM = 0.8
AID_FROM = 0.5
CODES_NAMED = 3
LEAST_SHARE_NAMED = 0.1
"""The codes with the most errors are named only if together they have this share of all errors."""
RULE = (
    f"A model is judged on at least {FEWEST_NOTES} held-out notes, by the lower of its precision and its recall. "
    f"From {FIT_FROM:.0%} it is fit to suggest codes, from {AID_FROM:.0%} it is fit only as an aid, "
    "and below that it is not fit."
)


class Level(StrEnum):
    FIT = "fit"
    AID = "aid"
    UNFIT = "unfit"
    UNMEASURED = "unmeasured"


_VERDICTS = {
    Level.FIT: "This model is fit to suggest codes for a coder to confirm",
    Level.AID: "This model is fit only as an aid to a coder who reads the whole note",
    Level.UNFIT: "This model is not fit to rely on",
}


@dataclass(frozen=True)
class Fitness:
    level: Level
    sentence: str
    rule: str = RULE


WITHOUT_INDEX = Fitness(
    Level.UNMEASURED,
    "Whether this model is fit to use is not measured here, since it has no index of held-out notes; "
    "exaudit evaluate measures it on your own.",
)


def judge_fitness(calibration: Calibration, held_out: HeldOutFigures, training_notes: int) -> Fitness:
    """Judge by the calibration's figures, which count as missed also the codes that the model does not have."""
    figures = next((position for position in calibration.slider if position.logit_offset == 0), None)
    if figures is None or calibration.held_out_notes < FEWEST_NOTES:
        return Fitness(Level.UNMEASURED, _why_unmeasured(held_out.notes, training_notes))
    level = _level_of(figures)
    reason = f"{figures.precision:.0%} of its suggestions are right and it finds {figures.recall:.0%} of the codes"
    return Fitness(level, f"{_VERDICTS[level]}, since {reason}; {_improvement(figures, held_out, training_notes)}.")


def _level_of(figures: SliderPosition) -> Level:
    lower = round(min(figures.precision, figures.recall), 2)  # as the sentence gives it
    if lower >= FIT_FROM:
        return Level.FIT
    return Level.AID if lower >= AID_FROM else Level.UNFIT


def _why_unmeasured(held_out_notes: int, training_notes: int) -> str:
    model = "This model" if training_notes else "This model, which was made from the code book alone,"
    verdict = f"{model} is not yet measured, and every code that it suggests needs checking"
    if held_out_notes >= FEWEST_NOTES:
        return f"{verdict}; the index now has {held_out_notes:,} held-out notes, so run exaudit index calibrate."
    return (
        f"{verdict}; measuring it takes {FEWEST_NOTES} held-out notes and it has {held_out_notes or 'none'}, "
        "so code notes in a queue and send them to the index."
    )


def _improvement(figures: SliderPosition, held_out: HeldOutFigures, training_notes: int) -> str:
    if not training_notes:
        return "it was made from the code book alone, so training on your own coded notes would improve it most"
    if _lacks_most_missed_codes(figures, held_out):
        return "most of the codes that it misses are ones that it does not have, so train it again with the code book"
    errors = {label: code.errors for label, code in held_out.codes.items() if code.errors}
    if not errors:
        return "it makes no error on these notes, so add newer ones to keep it measured"
    worst = sorted(errors, key=lambda label: -errors[label])[:CODES_NAMED]
    share = sum(errors[label] for label in worst) / sum(errors.values())
    if share < LEAST_SHARE_NAMED:
        return "its errors are spread over many codes, so to improve it, train on more coded notes of every kind"
    named = " and ".join(filter(None, [", ".join(worst[:-1]), worst[-1]]))
    return f"to improve it, train on more coded notes, first for {named}, where {share:.0%} of its errors are"


def _lacks_most_missed_codes(figures: SliderPosition, held_out: HeldOutFigures) -> bool:
    """Compare the recall of all codes with that of the model's own, which are the only ones that the index counts."""
    coded = sum(code.coded for code in held_out.codes.values())
    right = sum(code.right for code in held_out.codes.values())
    if not (right and figures.recall):
        return False
    all_coded = right / figures.recall
    return round(all_coded - coded) > coded - right
