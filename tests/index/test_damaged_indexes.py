"""An index that is damaged, held or of another model says what to do."""

import shutil

import pytest

import exaudit
from exaudit.corpora.generated import EXAMPLE
from exaudit.index.index import Index
from exaudit.index.qdrant.store import notes_filter
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings


@pytest.fixture
def note(tmp_path):
    (tmp_path / "note.txt").write_text(EXAMPLE)
    return tmp_path / "note.txt"


@pytest.mark.parametrize("part", ["index.json", "ledger.sqlite", "projection.npy", "shard/edge_config.json"])
def test_a_damaged_index_is_named_and_can_be_rebuilt(run, small_folder, note, part):
    (small_folder / "indexes" / ModelFolder(small_folder).release().index_id / part).write_bytes(b"damaged" * 99)
    assert run("audit", small_folder, note).refused("exaudit index build")
    assert run("index", "build", small_folder).code == 0
    assert run("audit", small_folder, note).code == 0
    assert len(list((small_folder / "indexes").iterdir())) == 1


def test_an_index_that_has_lost_its_vectors_does_not_answer(run, folder, note):
    shutil.rmtree(folder / "indexes" / ModelFolder(folder).release().index_id / "shard/segments")
    assert run("audit", folder, note).refused("has 0 of its", "exaudit index build")


def test_an_index_of_another_model_is_refused(run, small_two_models, note):
    folder, second = small_two_models
    ModelFolder(folder).release().model_copy(update={"model_version": second}).write(ModelFolder(folder).release_file)
    assert run("audit", folder, note).refused("another model", "exaudit index build")
    assert run("index", "build", folder).code == 0
    assert run("audit", folder, note).code == 0


def test_an_index_that_is_held_says_to_use_the_server(run, folder, note, monkeypatch):
    monkeypatch.setattr("exaudit.index.qdrant.edge.HANDOVER_SECONDS", 0)
    with exaudit.load(folder) as holder:
        holder.audit("HTN")
        assert run("audit", folder, note).refused("--server")
        assert run("score", folder, note).code == 0
        assert run("index", "status", folder).code == 0
    assert run("audit", folder, note).code == 0


def test_selftest_notices_lost_and_wrong_points(run, folder):
    assert run("index", "selftest", folder).code == 0
    release = ModelFolder(folder).release()
    index = Index.open(ModelFolder(folder).indexes / release.index_id, release.model_version, Settings())
    index.store.delete(notes_filter(range(100)))
    index.close()
    assert run("index", "selftest", folder).refused("of its", "exemplars")
    index.catalogue.replace(range(100), [])
    outcome = run("index", "selftest", folder)
    assert outcome.code == 1
    assert "FAILED" in outcome.out
