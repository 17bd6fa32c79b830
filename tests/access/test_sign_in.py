"""A service with an identity provider: bearer tokens over gRPC and HTTP, and the code flow across replicas."""

import base64
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey

import exaudit
from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.release.folder import ModelFolder
from tests.access.calls import audit_outcome, read_trail
from tests.access.provider import ACCOUNTS, AUDIENCE, PAGE, Provider, begin_sign_in, sign_in_as
from tests.console.calls import client_of, decide, open_first, refusal
from tests.support import copy_folder, eventually
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service

pytestmark = pytest.mark.slow
REQUEST = {"note": {"text": "The patient has a fever."}}


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def settings(provider):
    return provider.register()


@pytest.fixture(scope="module")
def keyword_folder(tmp_path_factory):
    return make_keyword_model(tmp_path_factory.mktemp("keywords") / "model")


@pytest.fixture(scope="module")
def service(keyword_folder, settings, tmp_path_factory):
    """It has no keys."""
    folder = copy_folder(keyword_folder, tmp_path_factory.mktemp("sign-in") / "model")
    with Service(folder, log_level="debug", **settings) as running:
        yield running


@pytest.fixture
def client(service):
    with client_of(service) as opened:
        yield opened


def audit_over_http(client, token):
    return client.post("/v1/audit", json=REQUEST, headers={"authorization": f"Bearer {token}".strip()})


def unsigned(provider):
    _, claims, _ = provider.token().split(".")
    header = base64.urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=")
    return f"{header}.{claims}."


def with_a_shared_secret(provider):
    claims = {"iss": provider.issuer, "aud": AUDIENCE, "sub": "coder-1", "exp": int(time.time()) + 600}
    return jwt.encode({"alg": "HS256"}, claims | ACCOUNTS["coder-1"], OctKey.generate_key())


REFUSED = {
    "expired": (lambda provider: provider.token(exp=int(time.time()) - 1), 401, "TOKEN_EXPIRED"),
    "another audience": (lambda provider: provider.token(aud="https://other.test"), 401, "TOKEN_REFUSED"),
    "a bad signature": (lambda provider: provider.token(key=RSAKey.generate_key()), 401, "TOKEN_REFUSED"),
    "without the group": (lambda provider: provider.token("visitor"), 403, "RIGHT_MISSING"),
    "another issuer": (lambda provider: provider.token(iss="https://other.test"), 401, "TOKEN_REFUSED"),
    "no expiry": (lambda provider: provider.token(exp=None), 401, "TOKEN_REFUSED"),
    "no subject": (lambda provider: provider.token(sub=""), 401, "TOKEN_REFUSED"),
    "not valid yet": (lambda provider: provider.token(nbf=int(time.time()) + 300), 401, "TOKEN_REFUSED"),
    "unsigned": (unsigned, 401, "TOKEN_REFUSED"),
    "a shared secret": (with_a_shared_secret, 401, "TOKEN_REFUSED"),
    "not a token": (lambda provider: "not.a.token", 401, "TOKEN_REFUSED"),
    "a header that is a list": (lambda provider: "WyJhbGciXQ.e30.AAAA", 401, "TOKEN_REFUSED"),
    "nothing": (lambda provider: "", 401, "KEY_MISSING"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_token_is_refused_over_grpc_and_http(provider, service, client, case):
    make_token, status, reason = REFUSED[case]
    token = make_token(provider)
    assert audit_outcome(service.address, api_key=token or None) == reason
    assert refusal(audit_over_http(client, token)) == (status, reason)


def test_a_good_token_has_its_groups_rights_and_is_named_in_the_trail(provider, service, client):
    token = provider.token("coder-2")
    assert audit_outcome(service.address, api_key=token) == "OK"
    assert '"snippet"' in audit_over_http(client, token).text
    with service.admin(api_key=token) as admin, pytest.raises(exaudit.ExauditError, match='right "admin"'):
        admin.list_jobs()
    lead = provider.token(groups=["CN=Leads,OU=Coding"])
    assert '"snippet"' not in audit_over_http(client, lead).raise_for_status().text

    entries = [entry for entry in read_trail(service.folder) if entry["subject"] == "coder-2"]
    assert [entry["caller"].partition(" [")[0] for entry in entries] == ["Test Coder"] * 2
    _, _, signature = token.split(".")
    assert signature not in service.log + service.get("/metrics")[1]


def name_after_signing_in(client, provider, subject):
    sign_in_as(client, provider, subject).raise_for_status()
    return client.get("/api/session").json()["name"]


def test_a_decision_has_the_verified_name(provider, client):
    name = name_after_signing_in(client, provider, "coder-1")
    client.headers["exaudit-end-user"] = "Impostor"
    queue_path, entry_path = open_first(client, {"note_id": "n1", "text": "Known hypertension."})
    decide(client, entry_path, 0, "accept", "I10").raise_for_status()
    exported = client.get(f"{queue_path}/decisions.csv").raise_for_status().text
    assert name.startswith("Test Coder [")
    assert name in exported
    assert "Impostor" not in exported


def test_namesakes_differ_and_a_renamed_person_stays_the_same(provider, client):
    provider.set_account("renamed", {"name": "Test Coder", "groups": ["coders"]})
    name = name_after_signing_in(client, provider, "renamed")
    assert name != name_after_signing_in(client, provider, "coder-1")
    provider.set_account("renamed", {"name": "Another Name", "groups": ["coders"]})
    assert name_after_signing_in(client, provider, "renamed") == name
    bearer = {"authorization": f"Bearer {provider.token(sub='renamed', name=None)}"}
    assert client.get("/api/session", headers=bearer).json()["name"] == name


def test_a_person_without_the_group_gets_no_session(provider, client):
    assert refusal(sign_in_as(client, provider, "visitor")) == (403, "RIGHT_MISSING")
    assert "exaudit_session" not in client.cookies


def finish(client, answer):
    return client.post("/api/sign-in/finish", json=answer)


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(provider, service, client):
    answer = provider.answer(begin_sign_in(client), "coder-1")
    with client_of(service) as another:
        assert refusal(finish(another, answer)) == (401, "SIGN_IN_FAILED")
        own_state = provider.answer(begin_sign_in(another), "coder-2")["state"]
        assert refusal(finish(another, answer | {"state": own_state})) == (401, "SIGN_IN_FAILED")
    answer = provider.answer(begin_sign_in(client), "coder-1")
    assert refusal(finish(client, answer | {"state": "another"})) == (401, "SIGN_IN_FAILED")
    cookie = {"cookie": f"exaudit_sign_in={client.cookies['exaudit_sign_in']}"}
    assert finish(client, answer).status_code == 200
    assert refusal(client.post("/api/sign-in/finish", json=answer, headers=cookie)) == (401, "SIGN_IN_FAILED")
    assert answer["code"] not in service.log


def test_an_id_token_with_another_nonce_is_refused(provider, client):
    address = begin_sign_in(client)
    nonce = dict(parse_qsl(urlsplit(address).query))["nonce"]
    reply = finish(client, provider.answer(address.replace(nonce, "another"), "coder-1"))
    assert refusal(reply) == (401, "SIGN_IN_FAILED")
    assert "another sign-in" in reply.text


def test_a_replica_that_starts_without_the_provider(provider, settings, client, keyword_folder, tmp_path):
    """Keys work at once. When the provider is back, tokens do, and it finishes a sign-in that the other began."""
    folder = copy_folder(keyword_folder, tmp_path / "model")
    key = Keys(ModelFolder(folder)).create("ehr", [Right.SCORE])
    token = provider.token()
    answer = provider.answer(begin_sign_in(client), "coder-1")
    provider.stop()
    with Service(folder, **settings) as replica, client_of(replica) as to_replica:
        try:
            assert audit_outcome(replica.address, api_key=token) == "PROVIDER_UNAVAILABLE"
            assert refusal(audit_over_http(to_replica, token)) == (503, "PROVIDER_UNAVAILABLE")
            assert refusal(to_replica.post("/api/sign-in", json={"page": PAGE})) == (503, "PROVIDER_UNAVAILABLE")
            assert audit_outcome(replica.address, api_key=key) == "OK"
            assert audit_over_http(to_replica, key).status_code == 200
            assert replica.status_of("/readyz") == 200
        finally:
            provider.start()
        eventually(lambda: audit_outcome(replica.address, api_key=token) == "OK")
        to_replica.cookies = client.cookies
        finish(to_replica, answer).raise_for_status()
        assert to_replica.get("/api/session").json()["name"].startswith("Test Coder [")
