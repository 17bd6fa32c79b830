"""Checking tokens as the provider changes its keys or goes away, and naming their bearers."""

import time

import pytest

from exaudit.access.authenticator import Authenticator
from exaudit.access.callers import display_name
from exaudit.access.keys import Keys
from exaudit.access.oidc import provider as published
from exaudit.access.oidc.code_flow import CodeFlow
from exaudit.access.oidc.tokens import Tokens
from exaudit.access.people import People
from exaudit.access.rights import Caller, Right
from exaudit.errors import ExauditError
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings, read_settings
from tests.access.provider import AUDIENCE, PAGE, Provider


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def authenticator(provider, tmp_path):
    return Authenticator(Keys(ModelFolder(tmp_path)), Settings(**provider.register()))


def outcome(authenticator, token):
    try:
        authenticator.identify({"authorization": f"Bearer {token}"})
    except ExauditError as error:
        return error.reason
    return "OK"


def test_with_an_issuer_and_no_keys_nobody_is_anonymous(authenticator):
    assert outcome(authenticator, "") == "KEY_MISSING"
    assert outcome(authenticator, "exaudit_wrong") == "KEY_REFUSED"


def test_a_new_signing_key_is_fetched_and_the_old_one_dropped(provider, authenticator, monkeypatch):
    monkeypatch.setattr(published, "RETRY_SECONDS", 0)
    old = provider.token()
    assert [outcome(authenticator, old) for _ in range(3)] == ["OK"] * 3
    assert provider.paths_asked.count("/jwks") == 1
    provider.change_key()
    assert outcome(authenticator, provider.token()) == "OK"
    assert outcome(authenticator, old) == "TOKEN_REFUSED"


def test_a_withdrawn_key_is_dropped_when_the_cache_is_old(provider, authenticator, monkeypatch):
    old = provider.token()
    assert outcome(authenticator, old) == "OK"
    provider.change_key()
    monkeypatch.setattr(published, "RETRY_SECONDS", 0)
    monkeypatch.setattr(published, "FRESH_SECONDS", 0)
    assert outcome(authenticator, old) == "TOKEN_REFUSED"


def test_bad_tokens_do_not_flood_the_provider(provider, authenticator, monkeypatch):
    monkeypatch.setattr(published, "RETRY_SECONDS", 60)
    old = provider.token()
    provider.change_key()
    assert {outcome(authenticator, old) for _ in range(20)} == {"TOKEN_REFUSED"}
    assert provider.paths_asked.count("/jwks") == 1


def test_known_keys_outlast_an_outage_for_a_while(provider, authenticator, monkeypatch):
    monkeypatch.setattr(published, "RETRY_SECONDS", 0)
    monkeypatch.setattr(published, "FRESH_SECONDS", 0)
    token = provider.token()
    assert outcome(authenticator, token) == "OK"
    provider.stop()
    assert outcome(authenticator, token) == "OK"
    monkeypatch.setattr(published, "STALE_SECONDS", 0)
    assert outcome(authenticator, token) == "PROVIDER_UNAVAILABLE"
    provider.start()
    assert outcome(authenticator, token) == "OK"


def test_a_clock_that_is_a_little_ahead_does_no_harm(provider, authenticator):
    assert outcome(authenticator, provider.token(iat=int(time.time()) + 10)) == "OK"


def test_an_issuer_that_is_spelt_otherwise_is_explained(provider, tmp_path):
    settings = Settings(oidc_issuer=f"{provider.issuer}/", oidc_audience=AUDIENCE)
    authenticator = Authenticator(Keys(ModelFolder(tmp_path)), settings)
    with pytest.raises(ExauditError, match=f"calls itself '{provider.issuer}'"):
        authenticator.identify({"authorization": f"Bearer {provider.token()}"})


def sign_in(provider, settings, subject):
    settings = Settings(**settings)
    flow = CodeFlow(Tokens(settings), settings)
    answer = provider.answer(flow.begin("secret", PAGE, ask_again=False), subject)
    return flow.finish("secret", PAGE, answer["state"], answer["code"])


def test_a_wrong_client_secret_is_explained(provider):
    with pytest.raises(ExauditError, match="EXAUDIT_OIDC_CLIENT_SECRET"):
        sign_in(provider, provider.register() | {"oidc_client_secret": "wrong"}, "coder-1")


def test_what_the_id_token_lacks_is_asked_of_userinfo(provider, monkeypatch):
    monkeypatch.setattr(
        "oidc_provider_mock._app.OpenIDCode.generate_user_info", lambda _, user, scope: {"sub": user.sub}
    )
    person = sign_in(provider, provider.register(), "coder-1")
    assert person.name.startswith("Test Coder [")
    assert person.groups == ("coders",)


def caller_of(claims, **settings):
    people = People(Settings(**settings))
    return people.as_caller(people.from_claims({"iss": "https://issuer.test", "sub": "1", **claims}))


@pytest.mark.parametrize(
    ("settings", "claims", "rights"),
    [
        ({}, {"groups": ["exaudit-score", "exaudit-lead", "other", {}]}, {Right.SCORE, Right.LEAD}),
        ({"oidc_group_rights": "CN=A,OU=B=score, review;"}, {"groups": "CN=A,OU=B"}, {Right.SCORE, Right.REVIEW}),
        ({"oidc_groups_claim": "realm.roles"}, {"realm": {"roles": ["exaudit-admin"]}}, {Right.ADMIN}),
        ({"oidc_groups_claim": "https://a.test/roles"}, {"https://a.test/roles": ["exaudit-admin"]}, {Right.ADMIN}),
    ],
)
def test_groups_give_rights(settings, claims, rights):
    assert caller_of(claims, **settings).rights == rights


def test_no_key_end_user_or_namesake_can_take_a_persons_name(tmp_path):
    claims = {"name": "Test\n\u202eCoder", "groups": ["exaudit-score"]}
    name = display_name(caller_of(claims))
    assert name.startswith("Test Coder [")
    others = [
        caller_of(claims | {"sub": "2"}),
        caller_of(claims | {"sub": "2", "name": name}),
        Caller("ehr", frozenset(), end_user=name),
        Caller("anonymous", frozenset(), end_user=name),
    ]
    assert name not in map(display_name, others)
    with pytest.raises(ExauditError, match="rename it"):
        Keys(ModelFolder(tmp_path)).create(name, [Right.SCORE])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"oidc_issuer": "http://issuer.test", "oidc_audience": "a"}, "https://"),
        ({"oidc_issuer": "http://localhost.issuer.test", "oidc_audience": "a"}, "https://"),
        ({"oidc_issuer": "https://issuer.test"}, "needs EXAUDIT_OIDC_CLIENT_ID"),
        ({"oidc_client_id": "a"}, "set EXAUDIT_OIDC_ISSUER"),
        ({"oidc_issuer": "https://issuer.test", "oidc_audience": "a", "oidc_group_rights": "a=root"}, '"a=root"'),
        ({"oidc_issuer": "https://issuer.test", "oidc_audience": "a", "oidc_group_rights": "score"}, "GROUP=RIGHT"),
    ],
)
def test_unsound_settings_are_refused_at_the_start(tmp_path, settings, words):
    with pytest.raises(ExauditError, match=words):
        Authenticator(Keys(ModelFolder(tmp_path)), read_settings(**settings))
