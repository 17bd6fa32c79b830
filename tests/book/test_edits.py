from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exaudit.book.edits import check_bill
from tests.book import samples
from tests.book.samples import book_of, tabular

BOOK = book_of({"tabular": tabular()})
TWO_YEARS = book_of({"order_2029": samples.BEFORE, "order_2030": samples.AFTER})
LAST_DAY = date(2029, 9, 30)
FIRST_DAY = date(2029, 10, 1)


@pytest.mark.parametrize(
    "bill",
    [
        "e119 E11.9 I10 W19XXXA",
        "I50 G53",  # Excludes2, a conditional Code first, and a cause that the note's examples do not name
        "R40 E11.9",  # nothing says that one caused the other
        "D63.1 N18.3",
        "E11.22 N18.6 I13.2 I50",
        "I11.0 I50",
    ],
)
def test_a_good_bill_has_no_edit(bill):
    assert check_bill(BOOK, bill.split()).edits == ()


@pytest.mark.parametrize(
    ("bill", "rule", "words"),
    [
        ("ZZZ99", "INVALID_CODE", "no category"),
        ("E11.99", "INVALID_CODE", "too long"),
        ("E11.7", "INVALID_CODE", "only E11.2 and E11.9"),
        ("W19.A", "INVALID_CODE", "are missing before its 7th character; write W19.XXXA"),
        ("W19.XXXXA", "INVALID_CODE", "too long"),
        ("W19.XXX", "INVALID_CODE", "7th character is missing"),
        ("W19.123A", "INVALID_CODE", "only placeholders"),
        ("W19XXXB", "INVALID_CODE", "does not take the 7th character B"),
        ("W19", "NOT_BILLABLE", "7th character is missing"),
        ("E11", "NOT_BILLABLE", "E11.2 or E11.9"),
        ("E10.9 E11.9", "EXCLUDES1", "E10 excludes late sugar"),
        ("E11.9 R73.0", "EXCLUDES1", "R73 excludes"),
        ("R73.0 E11.9", "EXCLUDES1", "R73 excludes"),
        ("D63.1 I10", "CODE_FIRST", "N18.-"),
        ("G53", "CODE_FIRST", "underlying trouble"),
        ("E11.22", "USE_ADDITIONAL_CODE", "stage"),
        ("I10 I50", "COMBINATION_CODE", "coded I11.0"),
        ("I10 N18.3", "COMBINATION_CODE", "coded I12.9"),
        ("I12.9 N18.6", "COMBINATION_CODE", "coded I12.0"),
        ("I12.9 I50", "COMBINATION_CODE", "coded I13.0"),
        ("I11.0 I50 N18.6", "COMBINATION_CODE", "coded I13.2"),
        ("E11.9 N18.3", "COMBINATION_CODE", "coded E11.22"),
    ],
)
def test_one_fault_gives_one_edit(bill, rule, words):
    (edit,) = check_bill(BOOK, bill.split()).edits
    assert edit.rule == rule
    assert words in edit.message


def test_an_edit_names_the_codes_as_billed_and_its_source():
    (edit,) = check_bill(BOOK, ["e109", "E11.9", "E10.9"]).edits
    assert edit.labels == ("e109", "E11.9")
    assert edit.source == "ICD-10-CM Tabular List of FY2031, Excludes1 note at E10"


@pytest.mark.parametrize(
    ("code", "day", "rule", "words"),
    [
        ("G35", FIRST_DAY, "NOT_BILLABLE", "was billable on 2029-09-30"),
        ("G35.D", LAST_DAY, "NOT_IN_EFFECT", "FY2029 has G35."),
        ("S30.1XXA", FIRST_DAY, "NOT_IN_EFFECT", "has S30.11XA or S30.12XA."),
        ("S30.11XD", LAST_DAY, "NOT_IN_EFFECT", "has S30.1XXD."),
    ],
)
def test_a_code_is_checked_against_the_release_of_its_date(code, day, rule, words):
    (edit,) = check_bill(TWO_YEARS, [code], day).edits
    assert edit.rule == rule
    assert words in edit.message
    other_day = LAST_DAY if day == FIRST_DAY else FIRST_DAY
    assert check_bill(TWO_YEARS, [code], other_day).edits == ()


def test_addenda_show_a_deletion_without_the_earlier_release():
    book = book_of({"order_2030": samples.AFTER, "addenda": samples.ADDENDA})
    (edit,) = check_bill(book, ["S301XXA"], FIRST_DAY).edits
    assert "stopped being billable on 2029-10-01" in edit.message


def test_a_date_outside_the_book_gives_a_warning_and_no_edit():
    result = check_bill(BOOK, ["ZZZ99", "E10.9", "E11.9"], LAST_DAY)
    assert result.edits == ()
    assert "not at hand" in result.warnings[0]


def test_borrowed_notes_and_a_missing_april_update_are_disclosed():
    book = book_of({"tabular": tabular(), "order_2029": samples.BEFORE})
    april, borrowed = check_bill(book, ["E11.7"], LAST_DAY).warnings
    assert "no April update" in april
    assert "Tabular List of FY2031" in borrowed


def test_procedures_are_checked_only_if_the_book_has_them():
    bill = ["0016070", "b2111zz", "001607Z", "I10"]
    without = check_bill(BOOK, bill)
    assert without.edits == ()
    assert "ICD-10-PCS" in without.warnings[0]
    (edit,) = check_bill(book_of({"tabular": tabular(), "order_2031": samples.PROCEDURES}), bill).edits
    assert edit.labels == ("001607Z",)


@pytest.mark.slow
@given(st.lists(st.text() | st.text("EW19X.A0\t", max_size=9), max_size=4))
def test_any_text_can_be_checked(codes):
    assert all(set(edit.labels) <= set(codes) for edit in check_bill(BOOK, codes).edits)
