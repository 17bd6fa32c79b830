"""Searching a whole book beside a site's labels, and a code's page on a service date."""

from datetime import date

import pytest

from exaudit.book.opening import open_book
from exaudit.messages import LabelInfo
from exaudit.review.book_search import BookSearch
from exaudit.review.label_pages import page_of
from tests.book import samples

OWN = [LabelInfo(label="e119", description="Our sugar", training_frequency=5)]
WITH_INDEXES = samples.book_of(
    {
        "tabular.xml": samples.tabular(),
        "index.xml": samples.INDEX,
        "causes.xml": samples.EXTERNAL_CAUSES,
        "icd10pcs_order_2031.txt": samples.PROCEDURES,
    }
)
TWO_YEARS = samples.book_of({"icd10cm_order_2029.txt": samples.BEFORE, "icd10cm_order_2030.txt": samples.AFTER})
IN_2029 = date(2029, 1, 1)


def found(typed, book=WITH_INDEXES, retired=(), day=None):
    return [(match.label, match.entry) for match in BookSearch(OWN, book).find(typed, retired, day)]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("n18", [("N18.3", ""), ("N18.6", "")]),
        ("E11.9", [("e119", "")]),
        ("b2111", [("B2111ZZ", "")]),
        ("honey", [("e119", "Tabular List: Honey sickness")]),
        ("slip", [(f"W19.XXX{seventh}", "external-cause index: Slip") for seventh in "ADS"]),
        (
            "pallor sugar",
            [
                ("E11.22", "Index: Sugar trouble, with, pallor"),
                ("D63.1", "Index: Sugar trouble, with, pallor (manifestation)"),
            ],
        ),
        ("?!", []),
    ],
)
def test_codes_descriptions_and_entries_lead_to_billable_codes_in_the_sites_spelling(typed, expected):
    assert found(typed) == expected


def test_a_retired_code_of_the_book_is_not_offered():
    assert found("n18", retired=["n183"]) == [("N18.6", "")]


def test_only_the_codes_of_the_service_date_are_offered():
    assert found("g35", TWO_YEARS, day=IN_2029) == [("G35", "")]
    assert found("g35", TWO_YEARS) == [("G35.A", ""), ("G35.D", "")]


def test_a_page_is_that_of_the_service_date_or_says_that_it_is_not():
    assert page_of(TWO_YEARS, "G35", IN_2029).page.billable
    outside = page_of(TWO_YEARS, "G35", date(2001, 1, 1))
    assert [code.code for code in outside.more_specific] == ["G35.A", "G35.D"]
    assert "no release for 2001-01-01" in outside.problem
    too_early = page_of(TWO_YEARS, "G35.A", IN_2029)
    assert too_early.page is None
    assert "G35.A" in too_early.problem


def test_the_more_specific_siblings_keep_the_seventh_character():
    sprain = page_of(open_book("icd10cm"), "S93.409A", None)
    assert [code.code for code in sprain.more_specific] == ["S93.401A", "S93.402A"]
    assert [code.code for code in sprain.siblings] == ["S93.409D", "S93.409S"]


@pytest.mark.slow
def test_everyday_words_find_their_usual_code_first():
    search = BookSearch([], open_book("icd10cm"))
    usual = {"uti": "N39.0", "HTN": "I10", "copd": "J44.9", "fever": "R50.9", "chest pain": "R07.9", "sepsis": "A41.9"}
    assert {words: search.find(words, (), None)[0].label for words in usual} == usual
