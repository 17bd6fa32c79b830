"""What a person does in the browser."""

import pytest
from playwright.sync_api import expect

NOTE = "Known HTN, on lisinopril. Found to have UTI and given ciprofloxacin. Wheezing at night."
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
MOST_TABS = 40


def tab_to(page, target):
    expect(target).to_be_enabled()
    for _ in range(MOST_TABS):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail("The keyboard cannot reach it")


def activate(page, role, name):
    tab_to(page, page.get_by_role(role, name=name))
    page.keyboard.press("Enter")


def sign_in(page, key):
    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")


def paste(page, text):
    page.get_by_label("Paste").fill(text)
    page.keyboard.press("Control+Enter")


def load_queue(page, path, suspects=False):
    # Chromium is told to report choosers only once something listens, and a key press can overtake that.
    page.on("filechooser", lambda chooser: None)
    tab_to(page, page.get_by_label("File", exact=True))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(path)
    page.get_by_label("Label suspects").set_checked(suspects)
    activate(page, "button", "Load")
    heading = page.get_by_role("heading", name=path.name)
    after_warnings = page.get_by_role("link", name="Open the queue")
    expect(heading.or_(after_warnings)).to_be_visible()
    if after_warnings.count():
        after_warnings.press("Enter")
    expect(heading).to_be_visible()
    expect(page.get_by_text("still to read")).to_have_count(0)


def download(page, link_name, folder):
    with page.expect_download() as started:
        activate(page, "link", link_name)
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def row(page, label):
    """Find a code's row in the list of codes."""
    return page.get_by_role("option").filter(has_text=label)
