"""Bills and claims in a real browser, with a small model and a code book that is not its own."""

import io

import pytest
from axe_playwright_python.sync_playwright import Axe
from openpyxl import load_workbook
from playwright.sync_api import expect

from exaudit.messages import Bill, Setting, Sex
from exaudit.notes.claims.claim import Claim
from exaudit.notes.claims.packed import packed_note
from exaudit.notes.note import CodedNote
from tests.console.calls import decide, open_first, refusal
from tests.console.steps import activate, download, paste, row
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service

pytestmark = pytest.mark.slow

DOCUMENTS = (
    CodedNote("😀😀 Admitted with pneumonia.\r\nShe has heart failure.", "admission"),
    CodedNote("😀 The pneumonia is better. Creatinine rose sharply overnight. No more pneumonia.", "discharge"),
)
BILL = Bill(
    ("I50.9", "N17.9"),
    principal_diagnosis="J18.9",
    setting=Setting.INPATIENT,
    patient_age=70,
    patient_sex=Sex.FEMALE,
    discharge_date="2026-05-01",
)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(make_keyword_model(tmp_path_factory.mktemp("bills") / "model"), book="icd10cm") as running:
        yield running


@pytest.fixture
def claim(client):
    """Queue one claim, and return the paths of its queue and its entry."""
    note = packed_note(Claim(claim_id="C1", bill=BILL), DOCUMENTS)
    columns = {column.name: column.value for column in note.columns}
    return open_first(client, {"id": "C1", "text": note.text, "labels": note.labels, **columns})


@pytest.fixture
def page(visit, service, claim):
    """Open the claim for review. Its first code is N17.9, which the notes do not support."""
    page = visit(service, "try")
    page.evaluate("localStorage.setItem('name', 'Ada')")
    page.goto(page.url.replace("#/try", claim[1].replace("/api/entries", "#/entry")))
    expect(page.get_by_label("Code book")).to_contain_text("N17.9")
    return page


def added(page):
    return page.get_by_role("option").filter(has_text="Added").locator("> b")


def violations(page):
    return [violation["id"] for violation in Axe().run(page).response["violations"]]


def test_a_bill_is_checked_against_the_note_and_the_book_of_its_date(visit, service):
    page = visit(service, "try")
    page.get_by_label("Billed codes").fill("i10, I50.9; W19.A <b>")
    paste(page, "The patient has hypertension and pneumonia.")
    edits = page.get_by_role("region", name="Edits on the bill")
    expect(edits).to_contain_text("write W19.XXXA")
    expect(edits).to_contain_text("<b> is not a code")
    expect(row(page, "I10")).to_contain_text("Billed and supported")
    expect(row(page, "I50.9")).to_contain_text("Billed without support")
    expect(row(page, "J18.9")).to_contain_text("Missing from the bill")
    row(page, "I10").click()
    expect(page.get_by_label("Code book")).to_contain_text("COMBINATION_CODE")

    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Service date").fill("2020-01-02")
    page.get_by_role("button", name="Suggest").click()
    expect(page.get_by_text("is not at hand")).to_be_visible()
    expect(edits).not_to_contain_text("INVALID_CODE")
    expect(page.get_by_label("Code book")).to_contain_text("no release for 2020-01-02")


def test_a_more_specific_code_of_the_book_takes_a_codes_place_and_moves_the_drg(page):
    stake = page.get_by_label("The claim")
    expect(stake).to_contain_text("Principal diagnosis J18.9")
    expect(stake).to_contain_text("N17.9 (only CC)")
    expect(stake).to_contain_text("If the model is right: MS-DRG 195")
    row(page, "I50.9").click()
    expect(page.get_by_label("Code book")).to_contain_text("Code first from I50")
    assert violations(page) == []

    page.get_by_label("Code book").focus()
    activate(page, "button", "I50.2")
    activate(page, "button", "Use I50.23 in place of I50.9")
    expect(added(page)).to_have_text("I50.23")
    expect(row(page, "I50.9")).to_contain_text("Rejected")
    expect(stake).to_contain_text("As coded now: MS-DRG 193")


def test_tabs_follow_the_mentions_and_words_are_marked_by_keyboard_and_by_mouse(page):
    row(page, "J18.9").click()
    expect(page.get_by_role("tab")).to_have_text(["admission 1 mention", "discharge 2 mentions"])
    current = page.get_by_role("tab", selected=True)
    expect(current).to_contain_text("admission")
    page.keyboard.press("m")
    expect(current).to_contain_text("discharge")
    assert page.locator(".note").text_content() == DOCUMENTS[1].text

    page.keyboard.type("ebett")
    page.keyboard.press("Enter")
    expect(page.locator(".note .marked")).to_have_text("better")
    page.keyboard.type("ecrea")
    page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".note .marked")).to_have_text(["better", "Creatinine rose"])

    page.keyboard.press("d")
    page.locator(".note mark").dblclick(position={"x": 3, "y": 5})
    page.get_by_role("button", name="Mark evidence").click()
    expect(page.locator(".note .marked")).to_have_text("pneumonia")
    expect(page.get_by_role("tab")).to_contain_text(["1 marked", "2 marked"])


def test_the_typed_codes_are_added_however_late_the_searches_answer(page):
    held = []
    page.route("**/api/labels", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/labels"):
        page.keyboard.type("/g")
    page.keyboard.type("20a1\n/e11.6\n/hyperkalemia\n/z8")
    expect(page.get_by_role("combobox")).to_have_value("z8")
    expect(page.get_by_role("dialog").get_by_role("option").first).to_have_text("Z8 as typed")
    held[0].fulfill(json={"matches": [{"label": "G00.0", "code": "G00.0"}], "model_labels": 1})
    assert violations(page) == []

    page.route("**/api/labels", lambda route: route.abort())
    page.keyboard.type("0.3\n")
    expect(added(page)).to_have_text(["G20.A1", "E11.6", "E87.5", "Z80.3"])


def test_keys_after_enter_wait_for_the_search_and_then_reach_the_page(page):
    held = []
    page.route("**/api/labels", lambda route: held.append(route))
    with page.expect_request("**/api/labels"):
        page.keyboard.type("/e876\nr")
    expect(page.get_by_role("combobox")).to_have_value("e876")
    held[-1].continue_()
    expect(row(page, "E87.6")).to_contain_text("Rejected")
    expect(row(page, "N17.9")).to_contain_text("To decide")


def test_a_finished_queue_gives_its_report(visit, service, client, claim, tmp_path):
    queue, entry = claim
    decide(client, entry, 0, "reject", "N17.9").raise_for_status()
    decide(client, entry, 1, "finish").raise_for_status()
    workbook = load_workbook(io.BytesIO(client.get(f"{queue}/report.xlsx").content))
    assert "Error rates" in workbook.sheetnames

    page = visit(service, queue.replace("/api/queues", "queue"))
    report = download(page, "Compliance report", tmp_path).read_text()
    assert "Claims with confirmed errors" in report
    assert "MS-DRG 195" in report


def test_a_queue_with_no_bills_has_no_report_and_no_stake(client):
    queue, entry = open_first(client, {"id": "uncoded", "text": "She has pneumonia."})
    assert refusal(client.get(f"{queue}/report.html")) == (409, "NO_LABELS")
    assert refusal(client.get("/api/queues/999999/report.xlsx")) == (404, "QUEUE_NOT_FOUND")
    assert refusal(client.post(f"{entry}/stake", json={"codes": [], "model_codes": []})) == (409, "NOT_A_CLAIM")
    assert refusal(client.post("/api/book/code", json={"label": "I10", "service_date": "May"})) == (400, "BAD_OPTION")


def test_the_edits_follow_a_queued_notes_codes(visit, service, client):
    _, entry_path = open_first(client, {"id": "plain", "text": "Known HTN.", "labels": ["I10", "E11.9", "E10.9"]})
    page = visit(service, "try")
    page.evaluate("localStorage.setItem('name', 'Ada')")
    page.goto(page.url.replace("#/try", entry_path.replace("/api/entries", "#/entry")))
    edits = page.get_by_role("region", name="Edits on the bill")
    expect(edits).to_contain_text("EXCLUDES1")
    page.keyboard.type("/E11.99\n")
    expect(edits).to_contain_text("INVALID_CODE")
    row(page, "E10.9").click()
    page.get_by_role("button", name="Reject").dblclick()
    expect(edits).not_to_contain_text("EXCLUDES1")
    expect(page.get_by_text("✕ Rejected")).to_have_count(1)


def test_words_that_are_marked_straight_after_add_belong_to_the_added_code(page):
    page.keyboard.type("/R07.9\neadmitted\n")
    expect(page.get_by_text("Undo marking evidence for R07.9")).to_be_visible()
    expect(row(page, "N17.9")).to_contain_text("To decide")
    page.locator(".note .other").first.dblclick()
    page.wait_for_timeout(500)  # A single click would have chosen that word's code by now.
    expect(row(page, "R07.9")).to_have_attribute("aria-selected", "true")
