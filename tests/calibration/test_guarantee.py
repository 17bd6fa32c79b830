"""The lower bound on the precision of accepted codes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from benchmarks.guarantee import WORLDS, simulate
from exaudit.calibration.guarantee import find_bounds


def equally_sure(is_right, patients):
    return find_bounds(np.full(len(is_right), 0.95, np.float32), np.array(is_right), np.array(patients))


@pytest.mark.parametrize(("right", "wrong"), [(22, 0), (95, 5), (40, 10)])
def test_with_one_code_a_patient_the_bound_is_clopper_pearsons(right, wrong):
    bounds = equally_sure([True] * right + [False] * wrong, range(right + wrong))
    assert bounds.precisions == [pytest.approx(beta.ppf(0.1, right, wrong + 1), abs=0.01)]


def test_many_codes_of_few_patients_prove_little():
    few = equally_sure([True] * 500, np.arange(500) % 5)
    many = equally_sure([True] * 500, range(500))
    assert few.accept_from(0.9) is None
    assert many.accept_from(0.9) == pytest.approx(0.95)
    assert 15 <= few.patients_needed(0.9) <= 30


def test_no_number_of_patients_proves_more_than_the_precision_itself():
    assert equally_sure([True, False] * 50, range(100)).patients_needed(0.9) == 0


@given(st.lists(st.tuples(st.floats(0.01, 0.99), st.booleans(), st.integers(0, 40)), min_size=1, max_size=200))
def test_a_higher_target_never_accepts_more_and_no_bound_exceeds_what_was_seen(codes):
    confidences, is_right, patients = map(np.array, zip(*codes, strict=True))
    confidences = confidences.astype(np.float32)
    bounds = find_bounds(confidences, is_right, patients)
    thresholds = {target: bounds.accept_from(target) or 1 for target in (0.5, 0.7, 0.9)}
    assert list(thresholds.values()) == sorted(thresholds.values())
    assert all(least == 1 or is_right[confidences >= least].mean() >= target for target, least in thresholds.items())


@pytest.mark.slow
def test_the_bound_holds_when_errors_cluster_and_confidences_flatter():
    gave_threshold, missed = simulate(WORLDS["the same, overconfident"], patients=200, draws=60)
    assert gave_threshold > 0.5
    assert missed <= 0.15
