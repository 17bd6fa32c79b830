"""Signing in at an identity provider, and leaving, in a real browser."""

import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.release.folder import ModelFolder
from tests.access.provider import Provider
from tests.console.steps import activate, paste, row, sign_in
from tests.support import eventually, free_port
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service

NOTE = "Quokka bite, with hypertension."
IDLE_SECONDS = 1800


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def service(provider, tmp_path_factory):
    folder = make_keyword_model(tmp_path_factory.mktemp("sign-in") / "model")
    port = free_port()
    with Service(folder, "--http-port", port, **provider.register(f"http://127.0.0.1:{port}/")) as running:
        running.http_port = port
        running.key = Keys(ModelFolder(folder)).create("desk", [Right.SCORE])
        yield running


def sign_in_at_provider(page, subject):
    activate(page, "button", "Sign in with your work account")
    page.get_by_placeholder("sub").fill(subject)
    page.keyboard.press("Enter")


def audit_a_note(page):
    paste(page, NOTE)
    expect(row(page, "I10")).to_be_visible()


def expect_cleared(page, reason):
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.get_by_text(reason)).to_be_visible()
    assert "Quokka" not in page.content()


def test_signing_in_returns_to_the_place_and_signing_out_clears_every_tab(visit, service, provider):
    page = visit(service, "model", provider)
    sign_in_at_provider(page, "coder-1")
    expect(page.locator("#person")).to_contain_text("Test Coder [")
    assert urlsplit(page.url)[3:] == ("", "/model")

    other_tab = page.context.new_page()
    other_tab.goto(page.url.replace("#/model", "#/try"))
    audit_a_note(other_tab)
    activate(page, "button", "Sign out")
    expect_cleared(other_tab, "signed out in another tab")

    expect(page.get_by_text("You have signed out.")).to_be_visible()
    with page.expect_request(lambda request: request.url.startswith(provider.issuer)) as sent:
        sign_in_at_provider(page, "coder-2")
    assert "prompt=login" in sent.value.url
    expect(other_tab.get_by_label("Paste")).to_have_value("")


def test_the_page_says_why_someone_was_not_signed_in(visit, service, provider):
    page = visit(service, "try", provider)
    sign_in_at_provider(page, "visitor")
    expect(page.get_by_role("alert")).to_contain_text("in no group that may use exaudit")
    activate(page, "button", "Sign in with your work account")
    page.get_by_role("button", name="Deny").click()
    expect(page.get_by_role("alert")).to_contain_text("did not sign you in (access_denied)")


def test_with_the_provider_down_the_page_says_so_and_takes_a_key(visit, service, provider):
    provider.stop()
    try:
        page = visit(service, "try", provider)
        eventually(lambda: page.evaluate("fetch('api/sign-in').then((reply) => reply.status)") == 503)
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text(f"{provider.issuer} does not answer")
        sign_in(page, service.key)
        audit_a_note(page)
    finally:
        provider.start()


def come_back_to(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def test_an_idle_page_clears_itself(visit, service):
    page = visit(service, "try")
    sign_in(page, service.key)
    audit_a_note(page)
    with page.expect_response("**/api/session") as after_typing:
        come_back_to(page)
    assert "exaudit-background" not in after_typing.value.request.headers
    with closing(sqlite3.connect(service.folder / "sessions.sqlite")) as connection, connection:
        connection.execute("UPDATE sessions SET last_active = last_active - ?", (IDLE_SECONDS - 4,))
    come_back_to(page)
    expect_cleared(page, "Your session has ended")


def test_without_keys_a_name_is_asked_for_once(visit, service):
    page = visit(service, "try")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.evaluate("import('./static/api.js').then((api) => (api.session.needs_key = false))")
    ask = "() => { window.answer = import('./static/sign-in.js').then((module) => module.requireName()) }"

    page.evaluate(ask)
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    assert page.evaluate("window.answer") is False

    page.evaluate(ask)
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("Test Coder\n")
    assert page.evaluate("window.answer") is True
    expect(page.get_by_label("Your name")).to_have_value("Test Coder")

    page.evaluate(ask)
    assert page.evaluate("window.answer") is True
