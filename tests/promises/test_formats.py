"""A model folder in each released format opens whole, and answers as it did."""

import json
import tarfile
from pathlib import Path

import pytest

import exaudit
from exaudit.messages import JobState
from exaudit.release.folder import ModelFolder
from exaudit.review.database import open_reviews
from exaudit.review.entries import Entries
from tests.support import eventually
from tests.support.processes import Service

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLLOWS_THE_FOCUS = ("focus", "focus_terms", "neighbors", "rules", "confidence", "verdict")
"""These may change for a code that the note does not affirm, whose focus now shows why."""


@pytest.fixture(params=["format-1", "format-2", "format-3", "cd42678", "bundle-3"])
def answers(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return unpack(request.param, tmp_path)


def unpack(name, folder):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "answers.json").read_text())


def assert_holds(found, stored):
    """Fields may have been added since, and another processor may round otherwise."""
    if isinstance(stored, dict):
        for name in stored:
            assert_holds(found[name], stored[name])
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(stored, abs=1e-2) if isinstance(stored, float) else stored)


def assert_same_answer(found, stored):
    """An answer from before there were assertions keeps its codes. Its evidence and reasons are now chosen better."""
    if "language" in stored:
        labels = [without(label, "reasons", "reason_codes") for label in stored["labels"]]  # these may be reworded
        assert_holds(found, stored | {"labels": labels})
        return
    assert_holds(found, without(stored, "labels", "guarantee"))
    assert_holds(found.get("guarantee"), without(stored.get("guarantee", {}), "stale"))
    for label, old in zip(found["labels"], stored["labels"], strict=True):
        old = without(old, "evidence", "mentions", "reasons")
        assert_holds(label, without(old, *FOLLOWS_THE_FOCUS) if is_not_affirmed(label) else old)


def is_not_affirmed(label):
    return any(code.startswith("ONLY_") for code in label["reason_codes"])


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


@pytest.mark.slow
def test_a_stored_folder_opens_whole(run, answers):
    def printed(*arguments):
        return json.loads(run(*arguments, "--json").out)

    audited = printed("audit", "model", "note.txt", "--top-k", 5)
    assert_same_answer(audited, answers["audit"])
    assert_holds(printed("jobs", "list", "model"), answers["jobs"])
    assert printed("model", "retire", "model")["retired_codes"] == ["E78.5"]
    for version, scored in answers.get("scores", {}).items():
        assert_same_answer(printed("score", "model", "note.txt", "--model", version), scored)
    entries = Entries(open_reviews(ModelFolder(Path("model")))).decided(queue=1)
    assert [[one.action, one.label] for entry in entries for one in entry.history] == answers.get("decisions", [])
    assert "fixture" in run("keys", "list", "model").out
    assert printed("index", "add", "model", "added.jsonl") == {"changed": 0, "unchanged": 1, "forgotten": 1}
    assert run("index", "build", "model").code == 0
    # A build calibrates anew, which may move the verdicts and what counts as far. Its new keys may prove other things.
    found = [{name: label[name] for name in ("label", "logit", "neighbors")} for label in audited["labels"]]
    for label in found:
        label["neighbors"] = [without(neighbor, "proved", "far") for neighbor in label["neighbors"]]
    assert_holds(printed("audit", "model", "note.txt", "--top-k", 5)["labels"], found)


def test_a_stored_model_with_an_encoder_answers_as_it_did(run, tmp_path):
    answers = unpack("bundle-4", tmp_path)
    audited = run("audit", tmp_path / "model", tmp_path / "note.txt", "--top-k", 3, "--json")
    assert_same_answer(json.loads(audited.out), answers["audit"])


def test_a_large_index_of_format_1_is_said_to_be_slow(run, answers, request, monkeypatch):
    assert "format 1" not in run("index", "status", "model", "--json").out
    monkeypatch.setattr("exaudit.release.status.GRAPH_FROM_POINTS", 1)
    said = "format 1" in run("index", "status", "model", "--json").out
    assert said == (request.node.callspec.id in ("format-1", "format-2"))


@pytest.mark.slow
def test_a_released_folder_is_served_under_its_key_and_runs_its_waiting_job(tmp_path):
    answers = unpack("cd42678", tmp_path)
    (waiting,) = [job["job_id"] for job in answers["jobs"]["jobs"] if job["state"] == "JOB_STATE_QUEUED"]
    with Service(tmp_path / "model") as service, service.admin(api_key=answers["key"]) as admin:
        eventually(lambda: all(job.is_over for job in admin.list_jobs()))
        assert {job.job_id: job.state for job in admin.list_jobs()}[waiting] == JobState.SUCCEEDED
        with exaudit.connect(service.address, api_key=answers["key"]) as model:
            audited = model.audit((tmp_path / "note.txt").read_text(), top_k=5)
    assert [label.label for label in audited.labels] == [label["label"] for label in answers["audit"]["labels"]]
