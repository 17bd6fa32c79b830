"""A walk through every screen of the console, for checking each with axe-core or looking at it."""

from playwright.sync_api import expect

from tests.console.steps import activate, paste, sign_in
from tests.support import write_jsonl


def every_screen(page, key, texts, folder):
    """Bring up each screen in turn, and yield its name. `page` is at the sign-in page, and `texts` are some notes."""
    expect(page.get_by_label("Your key")).to_be_visible()
    yield "sign-in"
    sign_in(page, key)
    yield from _trying_a_note(page, texts[0])
    notes = [{"id": f"note-{n}", "patient_id": f"patient-{n}", "text": text} for n, text in enumerate(texts, start=1)]
    yield from _loading_a_queue(page, write_jsonl(folder / "ward.jsonl", *notes))
    yield from _coding(page)
    yield from _leading(page)
    page.get_by_role("link", name="Model").click()
    expect(page.get_by_role("heading", name="Model", exact=False).first).to_be_visible()
    yield "model"
    page.goto(page.url.replace("#/model", "#/queue/999"))
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    yield "error"


def _trying_a_note(page, text):
    expect(page.get_by_label("Paste")).to_be_visible()
    yield "try-form"
    paste(page, text)
    expect(page.locator(".note .current")).to_be_visible()
    yield "try-codes"


def _loading_a_queue(page, path):
    page.get_by_role("link", name="Queues").click()
    expect(page.get_by_role("heading", name="Load a batch")).to_be_visible()
    yield "queues"
    page.get_by_label("File", exact=True).set_input_files(path)
    expect(page.get_by_role("cell", name="note-1", exact=True).first).to_be_visible()
    yield "upload"
    page.get_by_role("button", name="Load").click()
    expect(page.get_by_role("heading", name=path.name)).to_be_visible()
    expect(page.get_by_text("still to read")).to_have_count(0, timeout=120_000)
    page.get_by_label("Order").select_option("As in the file")
    yield "queue"


def _coding(page):
    activate(page, "button", "Start")
    expect(page.locator(".note .current")).to_be_visible()
    page.keyboard.press("a")
    expect(page.get_by_text("Undo accepting")).to_be_visible()
    yield "review"
    page.keyboard.type("/pneumonia")
    expect(page.get_by_role("dialog").get_by_role("option").first).to_be_visible(timeout=120_000)
    yield from _in_a_dialog(page, "add")
    page.keyboard.press("y")
    yield from _in_a_dialog(page, "history")
    page.keyboard.type("hAsked the ward")
    yield "hold"
    page.keyboard.press("Enter")
    expect(page.get_by_text("Undo holding")).to_be_visible()
    page.keyboard.type("a" * page.get_by_text("? To decide").count() + "f")
    expect(page.get_by_text("Undo finishing")).to_be_visible()
    page.keyboard.press("q")
    page.get_by_role("button", name="Held 1").click()
    expect(page.get_by_role("cell", name="Asked the ward")).to_be_visible()
    yield "queue-held"
    page.get_by_role("link", name="note-1", exact=True).click()
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    yield "review-held"
    page.keyboard.press("q")


def _leading(page):
    page.get_by_role("button", name="Choose all").click()
    page.get_by_role("button", name="Assign").click()
    yield from _in_a_dialog(page, "assign")
    page.get_by_role("button", name="Archive the queue").click()
    yield from _in_a_dialog(page, "archive")
    page.get_by_role("link", name="Team and second coding").click()
    page.get_by_label("Per cent").fill("50")
    page.keyboard.press("Enter")
    expect(page.get_by_text("coded twice")).to_be_visible()
    yield "team"


def _in_a_dialog(page, name):
    expect(page.get_by_role("dialog")).to_be_visible()
    yield name
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
