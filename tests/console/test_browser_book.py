"""The console with a model that was made from the code book alone."""

import pytest
from playwright.sync_api import expect

from tests.console.calls import client_of, decide, open_first
from tests.console.steps import paste, row
from tests.support import copy_folder, eventually
from tests.support.processes import Service

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def service(shared_book_folder, tmp_path_factory):
    folder = copy_folder(shared_book_folder, tmp_path_factory.mktemp("book") / "model")
    with Service(folder) as running:
        yield running


def test_a_bill_is_checked_against_the_models_own_book(client):
    note = {"text": "Admitted with acute on chronic systolic heart failure."}
    reply = client.post("/v1/audit", json={"note": note, "bill": {"labels": ["I50.9", "E11"]}}).json()
    edits = {edit["rule"]: edit for edit in reply["edits"]}
    assert edits["NOT_BILLABLE"]["labels"] == ["E11"]
    assert "I50.23" in edits["MORE_SPECIFIC_CODE"]["message"]


def test_a_reviewed_note_becomes_a_precedent(visit, service):
    with client_of(service) as client:
        assert client.get("/api/index").json()["labels"] == []
        assert client.get("/api/labels", params={"words": "hypertension"}).json()[0]["label"] == "I10"
        queue, entry = open_first(client, {"id": "reviewed", "text": "She has longstanding hypertension."})
        decide(client, entry, 0, "accept", "I10").raise_for_status()
        decide(client, entry, 1, "finish").raise_for_status()
        job = client.post(f"{queue}/index").json()["job_id"]
        eventually(lambda: client.get(f"/api/jobs/{job}").json()["state"] == "succeeded")
        assert [info["label"] for info in client.get("/api/index").json()["labels"]] == ["I10"]

    page = visit(service, "try")
    paste(page, "He is treated for hypertension.")
    expect(page.locator("article.closest")).to_contain_text("longstanding hypertension")
    expect(page.get_by_text("Book entry:")).to_be_visible()
    page.get_by_label("Your name").fill("Ada")
    page.get_by_role("button", name="Code it in a queue").click()
    expect(row(page, "I10")).to_contain_text("To decide")
    page.get_by_role("link", name="Model").click()
    expect(page.locator("tbody tr")).to_contain_text(["I10"])
