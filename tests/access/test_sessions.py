"""Sessions in the state: shared by replicas, ended by time, and kept by `storage move`."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from exaudit.access import session_store, sessions
from exaudit.access.authenticator import Authenticator
from exaudit.access.keys import Keys
from exaudit.access.people import Person
from exaudit.access.rights import Right
from exaudit.access.session_store import SessionStore
from exaudit.access.sessions import BACKGROUND_HEADER, Sessions
from exaudit.errors import ExauditError
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from tests.support import ROOT

IDLE_SECONDS = 1800
PROVIDER = {"oidc_issuer": "https://issuer.test", "oidc_audience": "exaudit"}
"""It is never asked, since a session needs nothing more of it."""
PERSON = Person("https://issuer.test", "coder-1", "Test Coder [00000001]", ("exaudit-score",))


def open_sessions(path, **settings):
    """Open the sessions as a replica that has just started would."""
    settings = Settings(**settings)
    folder = ModelFolder(path, settings)
    folder.make()
    return Sessions(Authenticator(Keys(folder), settings), SessionStore(folder), IDLE_SECONDS)


def start_with_key(replica, **options):
    return replica.start(replica.authenticator.keys.create("desk", [Right.SCORE], **options))


def name_or_refusal(replica, token, headers=None):
    try:
        return replica.identify(token, headers or {}).name
    except ExauditError as error:
        return error.reason


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1_800_000_000.0, time=lambda: clock.now)
    monkeypatch.setattr(sessions, "time", clock)
    return clock


def test_replicas_share_sessions_and_sign_outs(tmp_path, any_state):
    first = open_sessions(tmp_path, **any_state, **PROVIDER)
    second = open_sessions(tmp_path, **any_state, **PROVIDER)
    assert name_or_refusal(second, "unknown") == "SESSION_ENDED"
    by_key = start_with_key(first)
    by_account = first.start_for(PERSON)
    assert name_or_refusal(second, by_key) == "desk"
    assert name_or_refusal(second, by_account) == PERSON.name
    second.end(by_account)
    assert name_or_refusal(first, by_account) == "SESSION_ENDED"
    second.authenticator.keys.revoke("desk")
    assert name_or_refusal(first, by_key) == "KEY_REFUSED"


def test_no_secret_is_stored(tmp_path):
    replica = open_sessions(tmp_path)
    key = replica.authenticator.keys.create("desk", [Right.SCORE])
    token = replica.start(key)
    stored = (tmp_path / "sessions.sqlite").read_bytes()
    assert b"desk" in stored
    assert key.encode() not in stored
    assert token.encode() not in stored


def test_polling_does_not_put_off_the_idle_time_out(tmp_path, clock):
    replica = open_sessions(tmp_path)
    token = start_with_key(replica)
    clock.now += IDLE_SECONDS - 1
    assert name_or_refusal(replica, token) == "desk"
    clock.now += IDLE_SECONDS - 1
    assert name_or_refusal(replica, token, {BACKGROUND_HEADER: "1"}) == "desk"
    assert replica.seconds_left(token) == 1
    clock.now += 1
    assert name_or_refusal(replica, token) == "SESSION_ENDED"


def test_a_busy_session_ends_after_twelve_hours(tmp_path, clock):
    replica = open_sessions(tmp_path)
    token = start_with_key(replica)
    outcomes = []
    for _ in range(36):
        clock.now += 20 * 60
        outcomes.append(name_or_refusal(replica, token))
    assert outcomes == ["desk"] * 35 + ["SESSION_ENDED"]


def test_a_session_acts_for_nobody_else(tmp_path):
    replica = open_sessions(tmp_path)
    assert replica.identify(start_with_key(replica), {"exaudit-end-user": "another"}).end_user == ""


def test_a_session_ends_with_its_keys_expiry(tmp_path):
    replica = open_sessions(tmp_path)
    token = start_with_key(replica, expires=datetime.now(UTC) + timedelta(days=1))
    stored = json.loads((tmp_path / "keys.json").read_text())
    stored["keys"][0]["expires"] = "2020-01-01T00:00:00Z"
    (tmp_path / "keys.json").write_text(json.dumps(stored))
    assert name_or_refusal(replica, token) == "KEY_EXPIRED"


def test_changed_settings_reach_a_persons_session(tmp_path):
    token = open_sessions(tmp_path, **PROVIDER).start_for(PERSON)
    without_the_group = open_sessions(tmp_path, **PROVIDER, oidc_group_rights="others=score")
    assert name_or_refusal(without_the_group, token) == "RIGHT_MISSING"
    with_another_issuer = open_sessions(tmp_path, **PROVIDER | {"oidc_issuer": "https://other.test"})
    assert name_or_refusal(with_another_issuer, token) == "SESSION_ENDED"


def test_one_session_too_many_ends_the_oldest(tmp_path, any_state, monkeypatch):
    monkeypatch.setattr(session_store, "MAX_SESSIONS_EACH", 2)
    replica = open_sessions(tmp_path, **any_state, **PROVIDER)
    tokens = [start_with_key(replica), *(replica.start_for(PERSON) for _ in range(3))]
    assert [name_or_refusal(replica, token) for token in tokens] == ["desk", "SESSION_ENDED", PERSON.name, PERSON.name]


def test_moving_the_state_signs_nobody_out(run, tmp_path, database, monkeypatch):
    before = open_sessions(tmp_path, **PROVIDER)
    tokens = [start_with_key(before), before.start_for(PERSON)]
    for name, value in database.items():
        monkeypatch.setenv(f"EXAUDIT_{name.upper()}", value)
    assert run("storage", "move", tmp_path).code == 0
    assert run("storage", "move", tmp_path, "--remove-files").code == 0
    assert not (tmp_path / "sessions.sqlite").exists()
    after = open_sessions(tmp_path, **database, **PROVIDER)
    assert [name_or_refusal(after, token) for token in tokens] == ["desk", PERSON.name]


def test_sessions_of_format_1_and_keys_of_format_2_open(tmp_path, clock):
    replica = open_sessions(tmp_path, **PROVIDER)
    (tmp_path / "keys.json").write_bytes((ROOT / "tests/fixtures/keys-2.json").read_bytes())
    with closing(sqlite3.connect(tmp_path / "sessions.sqlite")) as connection:
        connection.executescript((ROOT / "tests/fixtures/sessions-1.sql").read_text())
    assert name_or_refusal(replica, "token-of-a-key") == "desk"
    assert name_or_refusal(replica, "token-of-a-person") == PERSON.name
    (key,) = replica.authenticator.keys.all()
    assert key.expires == datetime(2200, 1, 1, tzinfo=UTC)
    assert key.rights == [Right.LEAD, Right.REVIEW, Right.SCORE]
