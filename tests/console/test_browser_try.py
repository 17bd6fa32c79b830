"""Trying a note and signing in, in a real browser."""

from playwright.sync_api import expect

from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.release.folder import ModelFolder
from tests.console.steps import MARKUP, NOTE, paste, row, sign_in
from tests.support.processes import Service


def test_a_description_is_text(visit, service):
    def add_markup(route):
        reply = route.fetch().json()
        for label in reply["labels"]:
            label["description"] = MARKUP + label["description"]
        route.fulfill(json=reply)

    page = visit(service, "try")
    page.route("**/v1/audit", add_markup)
    page.route("**/api/index", add_markup)
    page.get_by_label("Paste").fill(NOTE)
    page.get_by_role("button", name="Suggest").click()
    expect(row(page, "I10")).to_contain_text(MARKUP)

    page.get_by_role("link", name="Model").click()
    page.get_by_label("Filter").fill("i10")
    expect(page.locator("tbody tr")).to_contain_text([MARKUP])
    assert page.locator("img").count() == 0


def test_an_uploaded_note_scrolls_to_its_evidence(visit, service, tmp_path):
    path = tmp_path / "long.txt"
    path.write_text("Known HTN, on lisinopril.\n" + "\n" * 200 + "Found to have UTI and given ciprofloxacin.")
    page = visit(service, "try")
    page.get_by_label("open a file").set_input_files(path)
    for label in ("N39.0", "I10"):
        row(page, label).click()
        expect(page.locator("mark.current")).to_be_in_viewport()
    expect(page.locator("article")).to_have_count(4)


def slide_to_more_codes(page):
    expect(row(page, "I10")).to_be_visible()
    codes_before = page.get_by_role("option").count()
    page.get_by_role("slider").press("End")
    expect(page.get_by_role("option").nth(codes_before)).to_be_visible()


def test_the_slider_moves_codes_and_figures(visit, service):
    page = visit(service, "try")
    paste(page, NOTE)
    figures_before = page.locator("output").inner_text()
    slide_to_more_codes(page)
    assert page.locator("output").inner_text() != figures_before


def test_the_slider_goes_back_when_the_server_is_away(visit, service):
    page = visit(service, "try")
    paste(page, NOTE)
    slide_to_more_codes(page)
    page.route("**/v1/audit", lambda route: route.abort())
    page.get_by_role("slider").press("Home")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.get_by_role("slider")).to_have_value("4")


def test_a_tried_note_makes_one_queue_with_the_codes_that_the_slider_added(visit, service, client):
    page = visit(service, "try")
    page.get_by_label("Your name").fill("Ada")
    paste(page, NOTE)
    slide_to_more_codes(page)
    codes_after = page.get_by_role("option").count()
    queues_before = len(client.get("/api/queues").json())

    page.get_by_role("button", name="Code it in a queue").evaluate("button => { button.click(); button.click(); }")
    expect(row(page, "To decide")).to_have_count(codes_after)
    assert len(client.get("/api/queues").json()) == queues_before + 1


def test_a_patient_id_is_kept_through_an_edit(visit, service):
    page = visit(service, "try")
    page.get_by_label("Patient id").fill("patient-7")
    paste(page, NOTE)
    page.get_by_role("button", name="Edit").click()
    with page.expect_request("**/v1/audit") as asked:
        paste(page, f"{NOTE} Seen again.")
    assert asked.value.post_data_json["note"]["patient_id"] == "patient-7"


def test_a_note_is_kept_across_pages_and_only_in_memory(visit, service):
    def visit_the_model_and_return():
        page.get_by_role("link", name="Model").click()
        expect(page.get_by_label("Filter")).to_be_visible()
        page.get_by_role("link", name="Try a note").click()

    page = visit(service, "try")
    page.get_by_label("Paste").fill(NOTE)
    visit_the_model_and_return()
    expect(page.get_by_label("Paste")).to_have_value(NOTE)
    page.keyboard.press("Control+Enter")
    expect(row(page, "I10")).to_be_visible()
    visit_the_model_and_return()
    expect(row(page, "I10")).to_be_visible()

    assert "lisinopril" not in page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")
    page.reload()
    expect(page.get_by_label("Paste")).to_have_value("")


def test_signing_in_and_losing_the_server(visit, folder):
    keys = Keys(ModelFolder(folder))
    key = keys.create("ada", [Right.SCORE])
    with Service(folder) as service:
        page = visit(service, "queues")
        sign_in(page, "wrong")
        expect(page.get_by_role("alert")).to_contain_text("wrong or revoked")
        sign_in(page, key)
        expect(page.get_by_role("alert")).to_contain_text('the right "review"')
        assert page.evaluate("document.cookie") == ""

        page.get_by_role("link", name="Try a note").click()
        paste(page, NOTE)
        expect(page.locator("article.closest")).to_contain_text("may not see")

        keys.revoke("ada")
        page.get_by_role("slider").press("End")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.get_by_role("link", name="Model").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
