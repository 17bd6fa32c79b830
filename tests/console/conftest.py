"""A running console, and the two ways to reach it: a browser and an HTTP client."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.calls import client_of
from tests.support import copy_folder, program
from tests.support.processes import Service

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def service(shared_folder, tmp_path_factory):
    folder = copy_folder(shared_folder, tmp_path_factory.mktemp("console") / "model")
    with Service(folder, http_hosts="coding.test") as running:
        yield running


@pytest.fixture
def client(service):
    with client_of(service) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # Nothing but the test's own server can be reached, whatever Chromium itself would like to call.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program("chromium"), args=[rules, "--no-proxy-server"])


@pytest.fixture
def visit(browser):
    """Open a page as a person of its own. The test fails if a page throws, breaks its policy, or asks another host.

    With a `provider`, the page may go to that identity provider.
    """
    faults = []
    contexts = []

    def visit(service, place, provider=None):
        def check_message(message):
            if "Policy" in message.text:
                faults.append(message.text)

        def check_request(request):
            if provider and any(url.startswith(provider.issuer) for url in (request.url, request.frame.url)):
                return
            if urlsplit(request.url).port != service.http_port:
                faults.append(request.url)

        context = browser.new_context(viewport={"width": 1366, "height": 700})
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", check_message)
        page.on("request", check_request)
        page.goto(f"http://127.0.0.1:{service.http_port}/#/{place}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
