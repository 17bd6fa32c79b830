"""Two copies of a folder on one Qdrant server, and a server that loses what it had."""

import json
from contextlib import closing

import pytest

from exaudit.admin.additions import add_notes
from exaudit.admin.erasure import erase
from exaudit.corpora.generated import EXAMPLE
from exaudit.engine import Engine
from exaudit.errors import ExauditError
from exaudit.index.qdrant.store import notes_filter
from exaudit.index.stores import server_store
from exaudit.messages import AuditRequest, Note
from exaudit.notes.note import CodedNote
from exaudit.observability.progress import no_progress
from exaudit.release.folder import ModelFolder
from exaudit.release.releases import Releases
from exaudit.release.status import index_status
from exaudit.settings import Settings
from tests.support import copy_folder, eventually, opened_with, shown_ids
from tests.support.processes import Service

AUDIT = AuditRequest(note=Note(EXAMPLE))
NEW = CodedNote("Known HTN, on lisinopril. Seen today.", "new", labels=("I10",))


@pytest.fixture(autouse=True)
def _checking_every_audit(monkeypatch):
    monkeypatch.setattr("exaudit.release.live.CHECK_EVERY_SECONDS", 0)
    monkeypatch.setattr("exaudit.index.marks.SETTLING_SECONDS", 0.05)


@pytest.fixture
def original(small_folder, qdrant_server, any_state):
    with closing(Engine(*opened_with(small_folder, cache_seconds=0, **qdrant_server, **any_state))) as engine:
        rebuild(engine)
        yield engine


@pytest.fixture
def copy_of(request, any_state, tmp_path):
    """Return a function that copies an engine's folder. A copy of a database is a restored dump."""

    def copy_of(engine, **changes):
        if any_state:
            postgres = request.getfixturevalue("postgres")
            restored = postgres.new_database()
            postgres.restore(restored["database_url"], postgres.dump(any_state["database_url"]))
            changes |= restored
        settings = Settings(**engine.settings.model_dump() | changes)
        return closing(Engine(ModelFolder(copy_folder(engine.folder.path, tmp_path / "copy"), settings), settings))

    return copy_of


def rebuild(engine):
    Releases(engine.folder, engine.settings).rebuild()


def reason_of(call, *arguments):
    with pytest.raises(ExauditError) as refusal:
        call(*arguments)
    return refusal.value.reason


def live_store(engine):
    return closing(
        server_store(engine.folder.index_manifests()[engine.folder.release().index_id].collection, engine.settings)
    )


def test_a_copy_under_another_alias_leaves_the_original_alone(original, copy_of):
    before = original.audit(AUDIT)
    shown = sorted(shown_ids(before))
    with copy_of(original, qdrant_alias=f"{original.settings.qdrant_alias}-staging") as staging:
        assert reason_of(add_notes, staging, [NEW], no_progress) == "INDEX_ELSEWHERE"
        assert erase(staging, shown[:1], [], no_progress).remaining
        assert shown[0] not in shown_ids(staging.audit(AUDIT))
        rebuild(staging)
        add_notes(staging, [NEW], no_progress)
        erase(staging, shown[1:2], [], no_progress)
        assert "left behind" in index_status(staging.folder, staging.settings).warnings[0]
    assert original.audit(AUDIT) == before
    with live_store(original) as store:
        assert store.aliased().endswith(original.folder.release().index_id)


@pytest.mark.parametrize("change", [rebuild, lambda copy: add_notes(copy, [NEW], no_progress)], ids=["build", "add"])
def test_under_one_alias_the_folder_that_is_overtaken_refuses(original, copy_of, change):
    original.audit(AUDIT)
    with copy_of(original) as copy:
        change(copy)
        expected = copy.audit(AUDIT)
        assert reason_of(original.audit, AUDIT) == "INDEX_OVERTAKEN"
        assert reason_of(add_notes, original, [NEW], no_progress) == "INDEX_OVERTAKEN"
        rebuild(original)
        assert original.audit(AUDIT).labels
        assert copy.audit(AUDIT) == expected


@pytest.mark.parametrize("any_state", ["sqlite"], indirect=True)
def test_an_older_copy_of_the_collection_is_refused_even_with_as_many_points(original):
    with live_store(original) as store:
        older = store.mark()
        add_notes(original, [NEW], no_progress)
        store.set_mark(older)
    assert reason_of(original.audit, AUDIT) == "STORAGE_DAMAGED"


@pytest.mark.parametrize("any_state", ["sqlite"], indirect=True)
def test_a_running_service_notices_lost_vectors_and_is_mended_by_a_build(run, original, qdrant_server, tmp_path):
    (tmp_path / "note.txt").write_text(EXAMPLE)
    with Service(original.folder.path, **qdrant_server) as service, live_store(original) as store:
        remote = ("--server", service.address)
        assert run("audit", *remote, tmp_path / "note.txt").code == 0
        store.delete(notes_filter(range(20)))
        eventually(lambda: service.status_of("/readyz") == 503)
        assert run("audit", *remote, tmp_path / "note.txt").refused("exemplars", "index build")
        assert json.loads(run("index", "status", *remote, "--json").out)["exemplars"] == store.count()
        assert run("index", "build", *remote).code == 0
        eventually(lambda: service.status_of("/readyz") == 200)
