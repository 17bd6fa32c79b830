"""The installed edition, and the publishers' real files."""

import gzip
from collections import Counter
from datetime import date

import pytest

from exaudit.book.edits import check_bill
from exaudit.book.opening import open_book
from exaudit.book.parts import Kind
from exaudit.book.search import search
from tests.book.samples import book_of

LAST_DAY = date(2025, 9, 30)
FIRST_DAY = date(2025, 10, 1)


def real_book(corpora, *names):
    return book_of({name: (corpora / "icd10" / f"{name}.gz").read_bytes() for name in names})


def lines(corpora, name):
    return gzip.decompress((corpora / "icd10" / f"{name}.gz").read_bytes()).decode().splitlines()


def rules(book, bill, day=None):
    return [edit.rule for edit in check_bill(book, bill.split(), day).edits]


@pytest.mark.parametrize(
    ("bill", "expected"),
    [
        ("I10 W19.XXXA", []),
        ("I10 W19XXXA", []),
        ("I10 W19.A", ["INVALID_CODE"]),
        ("I10 W19.XXXXA", ["INVALID_CODE"]),
        ("I10 W19", ["NOT_BILLABLE"]),
        ("I10 W19.XXXB", ["INVALID_CODE"]),
        ("E10.9 E11.9", ["EXCLUDES1"]),
        ("E11.9 R73.03", ["EXCLUDES1"]),
        ("J44.9 J47.9", []),
        ("S06.1X7D", ["INVALID_CODE"]),
        ("F02.80 I10", ["CODE_FIRST"]),
        ("F02.80 G30.9", []),
        ("I13.0", ["USE_ADDITIONAL_CODE", "USE_ADDITIONAL_CODE"]),
        ("I13.0 I50.22 N18.32 E11.22", []),
        ("N39.0 C50.911 I25.10 A41.9", []),
        ("K52.1 T45.1X5A", []),
        ("Z34.83 Z3A.30", []),
        ("E87.20 E11.9 R40.20", []),
    ],
)
def test_bills_under_the_installed_edition(bill, expected):
    assert rules(open_book("icd10cm"), bill) == expected


def test_the_installed_edition_is_named_and_can_be_searched(run):
    outcome = run("book", "search", "icd10cm", "high blood pressure")
    assert "I10" in outcome.out.splitlines()[1]
    assert "April 2026" in outcome.err
    assert "`exaudit book get` would add the Index" in outcome.err


@pytest.mark.slow
def test_every_code_is_billable_or_not_as_the_order_file_says(corpora):
    expected = {line[6:13].strip(): line[14] == "1" for line in lines(corpora, "icd10cm_order_2026.txt")}
    assert sum(expected.values()) == 74_719
    for book in (open_book("icd10cm"), real_book(corpora, "icd10cm_order_2026.txt")):
        assert {code.code.replace(".", ""): code.billable for code in book.release().codes()} == expected
    installed = open_book("icd10cm").release()
    assert [key for key, billable in expected.items() if installed.is_billable(key) != billable] == []


@pytest.mark.slow
def test_deleted_codes_are_valid_the_day_before_and_not_the_day_after(corpora):
    book = real_book(corpora, "icd10cm_order_2025.txt", "icd10cm_order_2026.txt")
    deleted = [line.split()[1] for line in lines(corpora, "icd10cm_codes_addenda_2026.txt") if line[:6] == "Delete"]
    assert len(deleted) == 28
    for code in deleted:
        assert rules(book, code, LAST_DAY) == []
        assert rules(book, code, FIRST_DAY) in (["NOT_BILLABLE"], ["NOT_IN_EFFECT"])
    assert rules(book, "G35.D E03.9", LAST_DAY) == ["NOT_IN_EFFECT"]
    assert rules(book, "G35.D E03.9", FIRST_DAY) == []


@pytest.mark.slow
def test_every_term_of_the_real_indexes_is_read(corpora):
    names = [f"icd10cm_{kind}_2017.xml" for kind in ("index", "eindex", "neoplasm", "drug")]
    release = real_book(corpora, "icd10cm_order_2018.txt", *names).release()
    counts = Counter(entry.kind for entry in release.entries())
    assert counts == {Kind.INDEX: 77_199, Kind.EXTERNAL_CAUSES: 7_572, Kind.NEOPLASMS: 1_930, Kind.DRUGS: 7_416}
    assert search(release, "ankle sprain")[0].codes[0].code == "S93.40"


def test_real_procedures(corpora):
    book = real_book(corpora, "icd10pcs_order_2026.txt", "icd10pcs_order_addenda_2026.txt")
    assert rules(book, "0016070 B2111ZZ XW0DX66 001607Z") == ["INVALID_CODE", "NOT_IN_EFFECT"]
