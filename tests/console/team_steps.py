"""What the people of a team do in the browser."""

from playwright.sync_api import expect


def give_name(page, name):
    page.get_by_label("Your name").fill(name)
    page.locator("main").focus()


def start(page):
    """Press Start on a queue's page, and return the id of the note that opens."""
    expect(page.get_by_role("button", name="Start")).to_be_enabled()
    page.keyboard.press("s")
    return open_note(page)


def open_note(page):
    return page.locator(".workbench h1").inner_text()


def undo_button(page):
    return page.locator("[aria-keyshortcuts=u]")
