"""Coding a queue, in a real browser."""

import csv
import json
import tarfile

from playwright.sync_api import expect

from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.notes.reader import read_all
from exaudit.release.folder import ModelFolder
from tests.console.steps import MARKUP, NOTE, activate, download, load_queue, row, sign_in, tab_to
from tests.console.team_steps import give_name
from tests.support import ROOT, write_jsonl
from tests.support.processes import Service


def test_coding_by_keyboard_from_a_queue_to_a_precedent(visit, service, tmp_path):
    page = visit(service, "queues")
    keys = page.keyboard
    tab_to(page, page.get_by_label("Your name"))
    keys.type("Zoë")
    load_queue(page, write_jsonl(tmp_path / "today.jsonl", {"id": "=fresh", "text": NOTE}))

    # The note cannot be finished while its two suggestions are undecided.
    keys.press("s")
    expect(page.get_by_text("? To decide")).to_have_count(2)
    first, second = page.locator("[role=option] > b").all_inner_texts()
    keys.press("f")
    expect(page.get_by_role("alert")).to_contain_text("Accept or reject")

    # She rejects the second, thinks again, adds a third, and holds the note.
    keys.type("ar")
    expect(row(page, second)).to_contain_text("Rejected")
    keys.press("u")
    expect(row(page, second)).to_contain_text("To decide")
    keys.type("a/obstructive\n")
    expect(row(page, "J44.9")).to_contain_text("Added")
    keys.type("hasked the ward\n")

    # Her work is still there after a reload.
    activate(page, "button", "Held 1")
    activate(page, "link", "=fresh")
    page.reload()
    expect(page.get_by_text("Held by Zoë")).to_contain_text("asked the ward")
    expect(page.get_by_text("✓ Accepted")).to_have_count(2)
    keys.type("o")
    expect(page.get_by_text("Ready to finish")).to_be_visible()
    keys.press("f")

    (exported,) = read_all(download(page, "as a corpus", tmp_path))
    assert exported.note_id == "=fresh"
    assert exported.text == NOTE
    assert exported.labels == (first, second, "J44.9")

    lines = download(page, "as CSV", tmp_path).read_text("utf-8-sig").splitlines()
    decisions = list(csv.DictReader(lines))
    actions = [decision["action"] for decision in decisions]
    assert actions == ["accept", "reject", "undo", "accept", "add", "hold", "undo", "finish"]
    assert [decision["action"] for decision in decisions if decision["undone"]] == ["reject", "hold"]
    assert {decision["note_id"] for decision in decisions} == {"'=fresh"}
    assert {decision["who"] for decision in decisions} == {"Zoë (unverified)"}

    # Once it is in the index, the note is the closest precedent of one like it.
    activate(page, "button", "Send 1 finished note")
    expect(page.get_by_text("1 new or corrected precedent")).to_be_visible()
    activate(page, "link", "Try a note")
    expect(page.get_by_label("Paste")).to_be_focused()
    keys.type(NOTE + " Stable.")
    keys.press("Control+Enter")
    expect(page.locator("article.closest")).to_contain_text("added · =fresh")


def test_markup_is_text_and_highlights_survive_emoji_and_crlf(visit, service, client, tmp_path):
    text = f"😀😀 {MARKUP}\r\n𝒳\r\n\r\nKnown HTN, on lisinopril.\r\n"  # noqa: RUF001
    record = {"id": MARKUP, "text": text, "labels": ["I10", "<i>code</i>"]}
    page = visit(service, "queues")
    load_queue(page, write_jsonl(tmp_path / "<b>name.jsonl", record))
    give_name(page, MARKUP)
    page.get_by_role("link", name=MARKUP).click()
    row(page, "I10").click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(row(page, "<i>code</i>")).to_contain_text("Not a code of the model")

    scored = client.post("/v1/score", json={"note": {"text": text}, "labels": ["I10"]}).json()
    (evidence,) = [code["evidence"] for code in scored["labels"] if code["label"] == "I10"]
    evidence.sort(key=lambda span: span["start"])
    assert page.locator(".note mark").all_text_contents() == [span["text"] for span in evidence]
    assert page.locator(".note").text_content() == text
    assert page.locator("main img, main i, .note b").count() == 0


def test_a_coded_note_shows_where_the_model_differs(visit, service, tmp_path):
    page = visit(service, "queues")
    give_name(page, "Ada")
    load_queue(page, write_jsonl(tmp_path / "coded.jsonl", {"id": "n1", "text": NOTE, "labels": ["I10", "A41.9"]}))
    page.get_by_role("link", name="n1").click()
    expect(row(page, "I10")).to_contain_text("Kept")
    expect(row(page, "A41.9")).to_contain_text("the model disagrees")
    expect(row(page, "N39.0")).to_contain_text("not assigned")
    page.keyboard.type("/zzqq\n")
    expect(page.get_by_text("No code matches")).to_be_visible()


def test_a_queue_of_suspects_keeps_only_doubtful_notes(visit, service, tmp_path):
    sound = {"id": "sound", "text": NOTE, "labels": ["I10", "N39.0"]}
    odd = {"id": "odd", "text": NOTE, "labels": ["I10"]}
    page = visit(service, "queues")
    load_queue(page, write_jsonl(tmp_path / "past.jsonl", sound, odd), suspects=True)
    expect(page.locator("tbody a")).to_have_text(["odd"])


def test_a_queue_is_paged_and_can_be_removed(visit, service, tmp_path):
    notes = [{"id": f"note {number}", "text": f"Known HTN. {number}"} for number in range(51)]
    page = visit(service, "queues")
    load_queue(page, write_jsonl(tmp_path / "many.jsonl", *notes))
    page.get_by_label("Order").select_option("As in the file")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("tbody a").last).to_have_text("note 50")
    expect(page.get_by_role("button", name="Next")).to_be_disabled()

    page.get_by_role("button", name="Remove the queue").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("heading", name="Queues")).to_be_visible()
    expect(page.get_by_role("link", name="many.jsonl")).to_have_count(0)


def test_a_queue_from_a_release_without_assertions_still_shows(visit, tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/cd42678.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    key = Keys(ModelFolder(tmp_path / "model")).create("ada", set(Right))
    with Service(tmp_path / "model") as service:
        page = visit(service, "entry/1")
        sign_in(page, key)
        expect(row(page, "Z99")).to_contain_text("Added")
        row(page, "I10").click()
        expect(page.locator(".note .current")).to_be_visible()
        expect(page.locator("article")).to_have_count(4)
        expect(page.locator("#alert")).to_be_empty()
        page.keyboard.press("y")
        decisions = json.loads((tmp_path / "answers.json").read_text())["decisions"]
        expect(page.get_by_role("dialog").locator("tbody tr")).to_have_count(len(decisions))
