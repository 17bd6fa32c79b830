"""`score_many` and `audit_many`."""

import itertools

import numpy as np
import pytest

import exaudit
from tests.support import shown_ids
from tests.support.processes import Service


@pytest.fixture
def model(keywords):
    with exaudit.load(keywords) as model:
        yield model


def check_that_bad_notes_fail_alone(model):
    notes = [
        "She has a fever.",
        "   ",
        None,
        ("Known HTN.", {"note_id": "n2", "top_k": 2}),
        ("Known HTN.", {"labels": ["no-such-code"]}),
        {"resourceType": "DocumentReference", "content": {1, 2}},
        {"first": "Sepsis.", "second": "Known COPD."},
    ]
    for many, one in ((model.score_many, model.score), (model.audit_many, model.audit)):
        outcomes = [getattr(outcome, "reason", outcome) for outcome in many(notes, top_k=3)]
        assert outcomes == [
            one(notes[0], top_k=3),
            "NOTE_HAS_NO_WORDS",
            "INVALID_TEXT",
            one("Known HTN.", note_id="n2", top_k=2),
            "UNKNOWN_LABEL",
            "BAD_FHIR",
            one(notes[6], top_k=3),
        ]


def test_results_come_in_order_and_a_bad_note_fails_alone(model):
    check_that_bad_notes_fail_alone(model)


@pytest.mark.slow
def test_a_service_answers_a_batch_in_the_same_way(keywords):
    with Service(keywords) as service, exaudit.connect(service.address) as model:
        check_that_bad_notes_fail_alone(model)


def test_a_note_is_read_only_when_its_result_is_asked_for(model):
    numbers = itertools.count()
    results = model.score_many(("Fever.", {"note_id": str(number)}) for number in numbers)
    assert next(results).note_id == "0"
    assert next(numbers) == 1


def test_each_note_has_its_own_bill_and_all_share_codes_that_came_as_an_iterator(model):
    notes = [("Fever.", {"bill": ["X1"]}), ("Fever.", {"bill": ["X2"]})]
    first, second = model.audit_many(notes, labels=iter(["J44.9"]))
    assert (first.unknown_billed_labels, second.unknown_billed_labels) == (("X1",), ("X2",))
    assert "J44.9" in {label.label for label in second.labels}
    assert "had-fever" in shown_ids(second)


def test_a_fault_that_is_no_notes_own_is_raised(model):
    with pytest.raises(exaudit.ExauditError, match="top_k"):
        model.score_many([], top_k=-1)
    with pytest.raises(TypeError, match="iterable of notes"):
        model.score_many("One note.")
    with pytest.raises(exaudit.ExauditError) as unknown:
        list(model.score_many(["Fever."], labels=["no-such-code"]))
    assert unknown.value.reason == "UNKNOWN_LABEL"
    results = model.score_many(["Fever."])
    model.close()
    with pytest.raises(exaudit.ExauditError, match="closed"):
        next(results)


def test_a_tables_cells_serve_as_options(model):
    empty = {"note_id": None, "patient_id": None, "bill": None}
    numbered = {"note_id": np.int64(7), "patient_id": 12}
    rows = [("Known HTN.", options) for options in (empty, numbered, {"bill": float("nan")})]
    of_empty, of_numbered, refusal = model.audit_many(rows)
    assert of_empty == model.audit("Known HTN.")
    assert of_numbered == model.audit("Known HTN.", note_id="7", patient_id="12")
    assert refusal.message.startswith("bill must be a list of codes")
