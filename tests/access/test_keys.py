"""Keys take effect on a running service, and a service is never open by accident."""

import json
import queue
from datetime import UTC, datetime, timedelta
from functools import partial

import grpc
import pytest

import exaudit
from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.release.folder import ModelFolder
from exaudit.serving.options import Listen
from exaudit.v1 import audit_pb2, audit_pb2_grpc, common_pb2
from tests.access.calls import audit_outcome, bearer
from tests.promises.test_formats import unpack


def test_keys_count_at_once_and_a_service_never_falls_open(run, folder, serve):
    with serve() as server:
        assert audit_outcome(server.address) == "OK"

        key = run("keys", "create", folder, "ehr", "--right", "score").out.strip()
        assert audit_outcome(server.address) == "KEY_MISSING"
        assert audit_outcome(server.address, api_key=key) == "OK"
        assert run("keys", "create", folder, "ehr", "--right", "admin").refused("another name")

        run("keys", "revoke", folder, "ehr")
        assert audit_outcome(server.address) == "KEY_MISSING"
        assert audit_outcome(server.address, api_key=key) == "KEY_REFUSED"

        (folder / "keys.json").unlink()
        assert audit_outcome(server.address) == "KEY_MISSING"
        assert audit_outcome(server.address, api_key=key) == "STORAGE_DAMAGED"


def test_revoking_a_key_ends_its_open_stream(folder, serve):
    keys = Keys(ModelFolder(folder))
    headers = bearer(keys.create("ehr", [Right.SCORE]))
    requests = queue.SimpleQueue()
    request = audit_pb2.AuditStreamRequest(request=audit_pb2.AuditRequest(note=common_pb2.Note(text="HTN")))
    with serve() as server, grpc.insecure_channel(server.address) as channel:
        replies = audit_pb2_grpc.AuditServiceStub(channel).AuditStream(iter(requests.get, None), metadata=headers)
        requests.put(request)
        assert next(replies).HasField("result")
        keys.revoke("ehr")
        requests.put(request)
        requests.put(None)
        assert replies.code() == grpc.StatusCode.UNAUTHENTICATED


def test_listening_beyond_loopback_needs_authentication_or_the_flag(folder, serve, monkeypatch):
    monkeypatch.setattr(Listen, "address", lambda self, port: f"127.0.0.1:{port}")  # the test itself stays on loopback
    with pytest.raises(exaudit.ExauditError, match="--allow-unauthenticated"), serve(Listen("0.0.0.0")):
        pass
    with serve(Listen("0.0.0.0", allow_unauthenticated=True)) as server:
        assert audit_outcome(server.address) == "OK"
    Keys(ModelFolder(folder)).create("ehr", [Right.SCORE])
    with serve(Listen("0.0.0.0")) as server:
        assert audit_outcome(server.address) == "KEY_MISSING"


def test_a_key_can_expire(run, tmp_path):
    ModelFolder(tmp_path).make()
    create = partial(run, "keys", "create", tmp_path, "--right", "score")
    create("lasting")
    assert json.loads((tmp_path / "keys.json").read_text())["format"] == 1
    assert create("past", "--expires", "2020-01-01").refused("has passed")
    assert create("vague", "--expires", "soon").refused("--expires", "90d")
    assert create("endless", "--expires", "9999999999d").refused("--expires")
    create("dated", "--expires", "2200-01-01T02:00+02:00")
    secret = create("brief", "--expires", "90d").out.strip()

    keys = Keys(ModelFolder(tmp_path))
    lasting, dated, brief = keys.all()
    assert lasting.expires is None
    assert dated.expires == datetime(2200, 1, 1, tzinfo=UTC)
    assert round((brief.expires - brief.created) / timedelta(days=1)) == 90
    assert keys.identify(secret).name == "brief"

    stored = json.loads((tmp_path / "keys.json").read_text())
    assert stored["format"] == 2
    stored["keys"][2]["expires"] = "2020-01-01T00:00:00Z"
    (tmp_path / "keys.json").write_text(json.dumps(stored))
    with pytest.raises(exaudit.ExauditError, match="has expired"):
        keys.identify(secret)
    assert "expired" in run("keys", "list", tmp_path).out


def test_released_keys_open_whole_and_outlast_a_new_format(tmp_path):
    secret = unpack("cd42678", tmp_path)["key"]
    stored = json.loads((tmp_path / "model/keys.json").read_text())["keys"]
    keys = Keys(ModelFolder(tmp_path / "model"))
    assert [key.model_dump(mode="json", exclude_none=True) for key in keys.all()] == stored
    keys.create("lead", [Right.LEAD])
    assert [key.model_dump(mode="json", exclude_none=True) for key in keys.all()[:-1]] == stored
    assert keys.identify(secret).rights == set(stored[0]["rights"])
