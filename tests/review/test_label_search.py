import pytest

from exaudit.messages import LabelInfo
from exaudit.notes.codes import CodeIndex
from exaudit.review.label_search import MAX_MATCHES, LabelSearch

LABELS = [
    LabelInfo(label="L97.9", description="Úlcera crónica, see also E11"),
    LabelInfo(label="E11.65", description="Diabetes with hyperglycemia"),
    LabelInfo(label="E11.9", description="Diabetes without complications"),
    LabelInfo(label="icd9:4019", code="401.9", description="Hypertension"),
]


def found(typed, labels=LABELS, retired=()):
    return [info.label for info in LabelSearch(labels, CodeIndex(labels)).find(typed, retired)]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" e119", ["E11.9"]),
        ("e11", ["E11.9", "E11.65", "L97.9"]),
        ("401.9", ["icd9:4019"]),
        ("CRONICA ulcera", ["L97.9"]),
        ("cough", []),
    ],
)
def test_codes_come_before_descriptions_in_any_spelling(typed, expected):
    assert found(typed) == expected


def test_a_retired_code_is_not_offered():
    assert found("diabetes", retired=["e119"]) == ["E11.65"]


def test_the_matches_are_limited():
    assert len(found("a", [LabelInfo(label=f"A{number}") for number in range(30)])) == MAX_MATCHES


def test_the_sites_own_labels_come_first_and_then_the_books_most_general_with_the_words_as_typed():
    labels = [
        LabelInfo(label="E11.649", description="Type 2 diabetes with hypoglycemia", training_frequency=3),
        LabelInfo(label="E10.2", description="Type 1 diabetes"),
        LabelInfo(label="E11.65", description="Type 2 diabetes with hyperglycemia"),
        LabelInfo(label="E11.9", description="Type 2 diabetes without any complications"),
    ]
    assert found("type 2 diab", labels) == ["E11.649", "E11.9", "E11.65", "E10.2"]


def test_a_conditions_default_code_comes_before_its_shorter_ones():
    labels = [
        LabelInfo(label="J14", description="Pneumonia due to Hemophilus influenzae"),
        LabelInfo(label="J12.9", description="Viral pneumonia, unspecified"),
        LabelInfo(label="J18.9", description="Pneumonia, unspecified organism"),
    ]
    assert found("pneumonia", labels) == ["J18.9", "J14", "J12.9"]
