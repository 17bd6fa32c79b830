"""A job that is stopped at any write leaves the old state or the new, and then takes effect exactly once."""

import itertools
import multiprocessing
import shutil
import signal
from contextlib import closing
from dataclasses import replace

import pytest

from exaudit.admin.jobs.tasks import change_release
from exaudit.admin.jobs.worker import Worker
from exaudit.admin.service import Admin
from exaudit.corpora.generated import EXAMPLE, write_corpus
from exaudit.engine import Engine
from exaudit.messages import AuditRequest, JobKind, JobRequest, JobState, Note
from exaudit.release.folder import ModelFolder
from exaudit.release.releases import Releases
from exaudit.settings import Settings
from tests.support import TINY, copy_folder, faults, train_tiny, write_jsonl

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["tests.support.faults"])


@pytest.fixture(scope="module")
def three_models(tmp_path_factory):
    """Two have been released before the third, so a rollback that ran twice would show."""
    root = tmp_path_factory.mktemp("crashes")
    write_corpus(root / "notes", seed=3, count=85)
    preset = replace(TINY, phrases=False, base_epochs=2, fine_tune_epochs=1)
    versions = [train_tiny(root / "notes", root / "model", preset=preset, seed=n).model_version for n in range(3)]
    for version in versions:
        Releases(ModelFolder(root / "model"), Settings()).activate(version)
    write_jsonl(root / "new.jsonl", {"id": "new", "text": EXAMPLE + "Seen again.", "labels": ["I10"]})
    return root, versions


def state_of(folder, settings):
    """Return what a caller would see of the folder, and what a rollback would return to."""
    with closing(Engine(ModelFolder(folder), settings)) as engine:
        result = engine.audit(AuditRequest(note=Note(EXAMPLE), top_k=4, exact=True))
    neighbors = [
        [(neighbor.status, round(neighbor.distance, 2)) for neighbor in label.neighbors] for label in result.labels
    ]
    return result.model_version, ModelFolder(folder).release().earlier_models, neighbors


def finish(folder, settings, job_id):
    with closing(Engine(ModelFolder(folder), settings)) as engine:
        queue = Admin(engine).queue
        # As if the lease, or the pause after a fault, had run out.
        queue.storage.transact(
            lambda jobs, now: jobs.update({job_id: jobs[job_id].model_copy(update={"not_before": 0})})
        )
        Worker(engine, queue, build=change_release).run_next()
        return queue.get(job_id)


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        (JobKind.REBUILD, "kill"),
        (JobKind.REBUILD, "full disk"),
        (JobKind.ACTIVATE, "kill"),
        (JobKind.ROLLBACK, "kill"),
        (JobKind.ROLLBACK, "full disk"),
        (JobKind.ADD_FILE, "kill"),
    ],
)
def test_a_fault_at_every_write(three_models, redis_server, tmp_path, kind, how):
    root, versions = three_models
    settings = Settings(threads=1, cache_seconds=0, data_dir=root, **redis_server.settings)
    request = {JobKind.ACTIVATE: {"model_version": versions[0]}, JobKind.ADD_FILE: {"path": "new.jsonl"}}.get(kind, {})

    def fresh_copy_with_job():
        shutil.rmtree(tmp_path / "model", ignore_errors=True)
        folder = copy_folder(root / "model", tmp_path / "model")
        return folder, Admin(Engine(ModelFolder(folder), settings)).start_job(JobRequest(kind=kind, **request)).job_id

    folder, job_id = fresh_copy_with_job()
    old = state_of(folder, settings)
    finish(folder, settings, job_id)
    new = state_of(folder, settings)
    new_index = ModelFolder(folder).release().index_id
    assert (old == new) == (kind == JobKind.REBUILD)

    for write in itertools.count(1):
        folder, job_id = fresh_copy_with_job()
        worker = PROCESSES.Process(target=faults.fail_at_write, args=(folder, settings, write, how))
        worker.start()
        worker.join()
        if worker.exitcode == faults.NEVER_FAILED:
            break
        assert worker.exitcode == (-signal.SIGKILL if how == "kill" else 0)
        assert state_of(folder, settings) in (old, new), write
        assert finish(folder, settings, job_id).state == JobState.SUCCEEDED, write
        assert state_of(folder, settings) == new, write
        release = ModelFolder(folder).release()
        assert release.applied_jobs == (() if kind == JobKind.ADD_FILE else (job_id,))
        assert (release.index_id[:4] == "0003") == (new_index[:4] == "0003")
        assert len(ModelFolder(folder).index_manifests()) <= 4
    assert write > (12 if kind == JobKind.REBUILD else 2)
