"""Pickling a model."""

import pickle
import shutil
import tempfile

import pytest

import exaudit
from exaudit.release.folder import ModelFolder
from exaudit.release.releases import Releases
from exaudit.settings import Settings
from tests.support import free_port
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service

NOTE = "She has a fever, and denies HTN."


def copy_of(model):
    return pickle.loads(pickle.dumps(model))


def test_copies_audit_beside_the_original_and_leave_nothing(keywords, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with exaudit.load(keywords) as model, copy_of(model) as early:
        before_the_original = early.audit(NOTE)
        assert model.audit(NOTE) == before_the_original
        with copy_of(early) as late:
            assert late.audit(NOTE) == before_the_original
            assert len(list(scratch.iterdir())) == 2
    assert list(scratch.iterdir()) == []


def test_a_copy_that_is_dropped_takes_its_index_with_it(keywords, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    copy = copy_of(exaudit.load(keywords))
    copy.audit(NOTE)
    (index_copy,) = tmp_path.glob("exaudit-index-copy-*")
    del copy
    assert not index_copy.exists()


def test_a_copy_opens_only_when_it_is_used(keywords):
    pickled = pickle.dumps(exaudit.load(keywords))
    shutil.rmtree(keywords)
    copy = pickle.loads(pickled)
    with pytest.raises(exaudit.ExauditError, match="not a model folder"):
        copy.score(NOTE)


def test_a_copy_keeps_its_model_when_another_is_released(keywords, tmp_path):
    model = exaudit.load(keywords)
    expected = model.score(NOTE)
    pickled = pickle.dumps(model)
    other = ModelFolder(make_keyword_model(tmp_path / "other", blank_logit=-3))
    shutil.copytree(other.bundles, keywords / "bundles", dirs_exist_ok=True)
    Releases(ModelFolder(keywords), Settings()).activate(other.release().model_version)

    copy = copy_of(pickle.loads(pickled))
    assert model.score(NOTE) != expected
    assert copy.score(NOTE) == expected
    with pytest.raises(exaudit.ExauditError, match=f"{expected.model_version}, which is no longer released"):
        copy.audit(NOTE)


def test_a_copy_answers_alike_in_another_folder_and_under_other_settings(keywords, monkeypatch):
    monkeypatch.chdir(keywords.parent)
    model = exaudit.load(keywords.name)
    expected = model.score(NOTE)
    pickled = pickle.dumps(model)
    monkeypatch.chdir(keywords)
    monkeypatch.setenv("EXAUDIT_LANGUAGE", "none")
    assert exaudit.load(keywords).score(NOTE) != expected
    assert pickle.loads(pickled).score(NOTE) == expected


def test_no_secret_goes_into_a_pickle(keywords, monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    for name in ("API_KEY", "QDRANT_API_KEY", "REDIS_PASSWORD", "DATABASE_PASSWORD", "OIDC_CLIENT_SECRET"):
        monkeypatch.setenv(f"EXAUDIT_{name}", "swordfish")
    with exaudit.load(keywords) as loaded, exaudit.connect(address) as connected:
        assert b"swordfish" not in pickle.dumps([loaded, connected])
    with exaudit.connect(address, api_key="given") as model, pytest.raises(pickle.PicklingError, match="API_KEY"):
        pickle.dumps(model)


@pytest.mark.slow
def test_a_copy_of_a_connection_calls_the_service(keywords):
    with Service(keywords) as service, exaudit.connect(service.address) as model, copy_of(model) as copy:
        assert copy.score(NOTE) == model.score(NOTE)
        assert service.calls("Score") == 2
