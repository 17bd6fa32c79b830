"""The model page, with held-out notes whose every count is known."""

import pytest
from playwright.sync_api import expect

from exaudit.messages import Provenance
from exaudit.notes.note import CodedNote
from exaudit.release.folder import ModelFolder
from tests.console.steps import tab_to
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service

KINDS_OF_NOTE = [
    (30, "The patient has type 2 diabetes.", ("E11.9",)),
    (4, "The patient has pneumonia.", ("J18.9",)),
    (8, "The patient has a cough.", ("J18.9",)),
    (2, "The patient has sepsis.", ("A41.9",)),
]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    path = tmp_path_factory.mktemp("figures") / "model"
    notes = [
        CodedNote(f"{text} Visit {number}.", labels=labels)
        for count, text, labels in KINDS_OF_NOTE
        for number in range(count)
    ]
    folder = ModelFolder(path)
    folder.make()
    folder.precedents.record(notes, Provenance.HELD_OUT)
    with Service(make_keyword_model(path)) as running:
        yield running


def codes(page):
    return page.locator("tbody td:first-child b")


def test_a_code_shows_its_shares_only_with_enough_notes(visit, service):
    page = visit(service, "model")
    expect(page.locator(".fitness")).to_contain_text("100% of its suggestions are right and it finds 80%")
    rows = page.locator("tbody tr")
    expect(rows.first).to_contain_text("J18.9 weak")
    expect(rows.first.locator("td:nth-last-child(-n+2)")).to_have_text(["too few 4 of 4", "33% 4 of 12"])
    expect(rows.filter(has_text="A41.9").locator("td:last-child")).to_have_text("too few 2 of 2")


def test_codes_are_sorted_and_searched_by_keyboard(visit, service):
    page = visit(service, "model")
    tab_to(page, page.get_by_role("button", name="Recall"))
    page.keyboard.press("Enter")
    assert codes(page).all_inner_texts()[:2] == ["J18.9", "E11.9"]
    page.keyboard.press("Enter")
    assert codes(page).all_inner_texts()[:2] == ["E11.9", "J18.9"]
    expect(page.get_by_role("columnheader", name="Recall")).to_have_attribute("aria-sort", "descending")

    for typed in ("E119", "e11.9", "diabetes type"):
        page.get_by_label("Filter").fill(typed)
        expect(codes(page)).to_have_text(["E11.9"])
    page.get_by_label("Filter").fill("")
    page.get_by_label("Only weak").press("Space")
    expect(codes(page)).to_have_text(["J18.9"])
