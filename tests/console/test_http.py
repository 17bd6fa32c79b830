"""The console's server: the JSON API and its guards."""

import json

import pytest

from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.console import (
    book_routes,
    claim_routes,
    entry_routes,
    json_api,
    model_routes,
    queue_routes,
    team_routes,
    upload_routes,
)
from exaudit.corpora.generated import EXAMPLE
from exaudit.release.folder import ModelFolder
from tests.console.calls import client_of, refusal
from tests.support.processes import Service


def test_json_gives_what_grpc_gives(run, service, client):
    over_grpc = json.loads(run("audit", "--server", service.address, "-", "--json", stdin=EXAMPLE.encode()).out)
    assert client.post("/v1/audit", json={"note": {"text": EXAMPLE}}).json() == over_grpc
    scored = client.post("/v1/score", json={"note": {"text": EXAMPLE}, "top_k": 1}).json()
    (best,) = scored["labels"]
    assert best["focus"] == over_grpc["labels"][0]["focus"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        pytest.param(b'{"note": "Quokka"}', "BAD_MESSAGE", id="a wrong type"),
        pytest.param(b'{"Quokka": 1}', "BAD_MESSAGE", id="an unknown field"),
        pytest.param(b'["Quokka"]', "BAD_MESSAGE", id="a list"),
        pytest.param(b"\xffQuokka", "BAD_MESSAGE", id="not UTF-8"),
        pytest.param(b'{"note": {"text": "Quokka \\ud800"}}', "BAD_MESSAGE", id="a lone surrogate"),
        pytest.param(b"[" * 100_000, "BAD_MESSAGE", id="deep nesting"),
        pytest.param(b'{"note": {"text": "..."}}', "NOTE_HAS_NO_WORDS", id="no words"),
        pytest.param(b'{"note": {"text": "Quokka"}, "top_k": -1}', "BAD_OPTION", id="a bad option"),
        pytest.param(b" " * (9 * 2**20), "MESSAGE_TOO_LARGE", id="too large"),
    ],
)
def test_a_bad_body_is_refused_without_being_repeated(service, client, content, reason):
    reply = client.post("/v1/audit", content=content)
    assert refusal(reply) == (400, reason)
    assert "Quokka" not in reply.text
    assert "Quokka" not in service.log


def status_with(client, header, value):
    return client.post("/v1/score", json={"note": {"text": "HTN"}}, headers={header: value}).status_code


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("host", "evil.test", 403),
        ("host", "127.0.0.1.evil.test", 403),
        ("host", "[", 403),
        ("host", "coding.test:443", 200),
        ("origin", "http://evil.test", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "cross-site", 403),
        ("sec-fetch-site", "same-site", 403),
        ("sec-fetch-site", "same-origin", 200),
    ],
)
def test_other_sites_and_foreign_hosts_are_refused(client, header, value, status):
    assert status_with(client, header, value) == status


def test_the_consoles_own_origin_is_answered(client):
    assert status_with(client, "origin", str(client.base_url)) == 200


def test_another_site_may_link_to_the_page(client):
    page = client.get("/", headers={"sec-fetch-site": "cross-site"})
    assert page.status_code == 200
    assert "default-src 'none'" in page.headers["content-security-policy"]


@pytest.fixture
def key_without(folder):
    """For each right, a key that has all the others."""
    keys = Keys(ModelFolder(folder))
    return {right: keys.create(f"no-{right}", set(Right) - {right}) for right in Right}


RIGHTS_BY_MODULE = {
    json_api: [Right.SCORE],
    model_routes: [Right.SCORE],
    book_routes: [Right.SCORE],
    upload_routes: [Right.SCORE],
    queue_routes: [Right.SCORE, Right.REVIEW],
    entry_routes: [Right.SCORE, Right.REVIEW],
    claim_routes: [Right.SCORE, Right.REVIEW],
    team_routes: [Right.SCORE, Right.REVIEW, Right.LEAD],
}
FURTHER_RIGHTS_BY_PATH = {
    "/api/queues": [Right.REVIEW],
    "/api/queues/{queue}/index": [Right.ADMIN],
    "/api/jobs/{job_id}": [Right.ADMIN],
}


def routes_and_their_rights():
    for module, rights in RIGHTS_BY_MODULE.items():
        for route in module.router.routes:
            yield route, rights + FURTHER_RIGHTS_BY_PATH.get(route.path, [])


def call_with_key(client, route, key):
    (method,) = route.methods
    path = route.path.format(queue=1, entry=1, job_id=1)
    return client.request(method, path, json={}, headers={"authorization": f"Bearer {key}".strip()})


def test_every_route_needs_its_right(folder, key_without):
    with Service(folder) as service, client_of(service) as client:
        for route, rights in routes_and_their_rights():
            for bad_key in ("", "wrong"):
                assert call_with_key(client, route, bad_key).status_code == 401, route.path
            for right in rights:
                assert call_with_key(client, route, key_without[right]).status_code == 403, route.path


def test_a_session_has_its_keys_rights_until_it_ends(folder, key_without):
    def audit_signed_in_with(key):
        client.post("/api/session", json={"key": key})
        return client.post("/v1/audit", json={"note": {"text": EXAMPLE}}).text

    with Service(folder) as service, client_of(service) as client:
        assert '"snippet"' not in audit_signed_in_with(key_without[Right.EXEMPLARS])
        assert '"snippet"' in audit_signed_in_with(key_without[Right.ADMIN])
        token = client.cookies["exaudit_session"]
        client.delete("/api/session")
        assert client.get("/api/model", headers={"cookie": f"exaudit_session={token}"}).status_code == 401
    trail = [json.loads(path.read_text()) for path in (folder / "trail").iterdir()]
    assert [record["caller"] for record in trail] == ["no-admin"]
