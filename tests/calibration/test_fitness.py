"""The rule that says whether a model is fit to use, and the counts that go with it."""

import pytest

from exaudit.calibration.code_figures import CodeFigures, HeldOutFigures
from exaudit.calibration.fitness import Level, judge_fitness
from exaudit.calibration.slider import SliderPosition
from exaudit.calibration.stored import Calibration, read_calibration
from exaudit.release.folder import ModelFolder
from exaudit.release.status import held_out_figures

CODES = {"I10": CodeFigures(coded=50, suggested=50, right=48), "R52": CodeFigures(coded=50, suggested=50, right=32)}


def judged(precision, recall, notes=100, training_notes=500, codes=CODES):
    calibration = Calibration(held_out_notes=notes, slider=(SliderPosition(0, precision, recall),))
    return judge_fitness(calibration, HeldOutFigures(notes, codes), training_notes)


@pytest.mark.parametrize(
    ("precision", "recall", "notes", "level"),
    [
        (0.8, 0.797, 40, Level.FIT),
        (0.99, 0.79, 40, Level.AID),
        (0.49, 0.99, 40, Level.UNFIT),
        (1, 1, 39, Level.UNMEASURED),
    ],
)
def test_the_lower_figure_decides_once_there_are_enough_notes(precision, recall, notes, level):
    assert judged(precision, recall, notes).level == level


def test_the_advice_follows_the_cause_of_the_errors():
    spread = {f"R{number}": CodeFigures(coded=5, suggested=5, right=4) for number in range(40)}
    assert "first for R52 and I10, where 100% of its errors are." in judged(0.8, 0.8).sentence
    assert "spread over many codes" in judged(0.8, 0.8, codes=spread).sentence
    assert "ones that it does not have" in judged(0.8, 0.4).sentence
    assert "made from the code book alone" in judged(0.8, 0.8, training_notes=0).sentence


def test_an_unmeasured_model_says_what_would_measure_it():
    assert "takes 40 held-out notes and it has none" in judge_fitness(Calibration(), HeldOutFigures(0, {}), 0).sentence
    assert "run exaudit index calibrate" in judge_fitness(Calibration(), HeldOutFigures(40, CODES), 0).sentence


def test_the_codes_counts_leave_out_training_notes_and_add_up_to_the_sliders(shared_folder):
    folder = ModelFolder(shared_folder)
    figures = held_out_figures(folder)
    calibration = read_calibration(folder.live_index(folder.release()))
    unmoved = next(position for position in calibration.slider if position.logit_offset == 0)
    right = sum(code.right for code in figures.codes.values())
    assert figures.notes == calibration.held_out_notes < len(folder.precedents.numbers())
    assert right / sum(code.suggested for code in figures.codes.values()) == pytest.approx(unmoved.precision)
    assert right / sum(code.coded for code in figures.codes.values()) == pytest.approx(unmoved.recall)
