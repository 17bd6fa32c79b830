"""Inference, audit and the worker as three processes, with Redis and a Qdrant server or its stand-in."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

import exaudit
from exaudit.corpora.generated import EXAMPLE
from exaudit.messages import JobKind, JobRequest, JobState
from exaudit.release.folder import ModelFolder
from exaudit.release.releases import Releases
from exaudit.serving.options import Listen, Role
from exaudit.serving.server import Server
from exaudit.settings import Settings
from tests.support import eventually, snapshot
from tests.support.processes import Service


@contextmanager
def three_roles(folder, qdrant, redis_server):
    """Move the folder's index to the Qdrant server, and start a process for each role."""
    Releases(ModelFolder(folder), Settings(**qdrant)).rebuild()
    shared = qdrant | redis_server.settings | {"job_lease_seconds": 1, "trail_dir": folder.parent / "trail"}
    with ExitStack() as stack:
        inference = stack.enter_context(Service(folder, "--role", "inference"))
        audit = stack.enter_context(Service(folder, "--role", "audit", inference_address=inference.address, **shared))
        worker = stack.enter_context(Service(folder, "--role", "worker", **shared))
        admin = stack.enter_context(worker.admin())
        yield SimpleNamespace(inference=inference, audit=audit, worker=worker, admin=admin)


def final_state(admin, job):
    *_, last = admin.watch_job(job.job_id)
    return last.state


@contextmanager
def steady_audits(address):
    """Audit from two threads during a block, and give the growing list of replies.

    One thread repeats a note. The other adds ever more spaces to it, so that it is new to the cache. All the notes have
    the same words, so one model has one answer.
    """
    replies = []
    stop = threading.Event()

    def keep_auditing(space_counts):
        with exaudit.connect(address) as model:
            for spaces in space_counts:
                if stop.wait(0.25):
                    break
                replies.append(model.audit(EXAMPLE + " " * spaces, top_k=2, exact=True))

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(keep_auditing, range(20_000)), pool.submit(keep_auditing, [0] * 20_000)]
        try:
            yield replies
        finally:
            stop.set()
        for caller in callers:
            caller.result()


def summary_of(result):
    """Return the model's version with the figures that would change if its reply came from another model's index."""
    figures = []
    for label in result.labels:
        neighbors = [(neighbor.status, neighbor.logit, round(neighbor.distance, 2)) for neighbor in label.neighbors]
        figures.append((label.label, label.logit, neighbors))
    return result.model_version, repr(figures)


@pytest.mark.parametrize("arrangement", ["three processes", "embedded"])
def test_a_rebuild_a_rollout_and_a_rollback_under_traffic(request, small_two_models, arrangement):
    folder, second = small_two_models
    first = ModelFolder(folder).release().model_version
    answers_at_rest = set()
    for version in (second, first):
        Releases(ModelFolder(folder), Settings()).activate(version)
        with exaudit.load(folder) as model:
            answers_at_rest.add(summary_of(model.audit(EXAMPLE, top_k=2, exact=True)))

    with ExitStack() as stack:
        if arrangement == "embedded":
            audit = worker = stack.enter_context(Service(folder))
        else:
            qdrant = request.getfixturevalue("qdrant_server")
            redis_server = request.getfixturevalue("redis_server")
            roles = stack.enter_context(three_roles(folder, qdrant, redis_server))
            audit = roles.audit
            worker = roles.worker
        admin = stack.enter_context(worker.admin())
        replies = stack.enter_context(steady_audits(audit.address))
        for job_request, expected_version in (
            (JobRequest(kind=JobKind.REBUILD), first),
            (JobRequest(kind=JobKind.ACTIVATE, model_version=second), second),
            (JobRequest(kind=JobKind.ROLLBACK), first),
        ):
            index_before = admin.index_status().index_id
            assert final_state(admin, admin.start_job(job_request)) == JobState.SUCCEEDED
            seen = len(replies)
            eventually(lambda seen=seen: len(replies) > seen + 6)
            assert replies[-1].model_version == expected_version
            assert admin.index_status().index_id != index_before
    assert {summary_of(reply) for reply in replies} == answers_at_rest


def test_health_is_true_for_each_service(small_folder, stand_in, redis_server):
    numbers = itertools.count()

    def audit_uncached_note():
        try:
            return "OK" if model.audit(f"Known HTN {next(numbers)}").labels else "EMPTY"
        except exaudit.ExauditError as error:
            return error.status, error.reason

    with (
        three_roles(small_folder, stand_in.settings, redis_server) as roles,
        exaudit.connect(roles.audit.address) as model,
    ):
        before = snapshot(small_folder)

        stand_in.stop()
        eventually(lambda: not roles.audit.health("AuditService"))
        assert audit_uncached_note() == ("UNAVAILABLE", "QDRANT_UNAVAILABLE")
        assert roles.audit.status_of("/readyz") == 503
        assert roles.audit.status_of("/healthz") == 200
        with exaudit.connect(roles.inference.address) as scorer:
            assert scorer.score(EXAMPLE).labels
        assert roles.inference.health()
        stand_in.start()
        eventually(roles.audit.health)

        redis_server.kill()
        eventually(lambda: not roles.worker.health("IndexService"))
        assert audit_uncached_note() == "OK"
        assert roles.audit.health()

        roles.inference.kill()
        eventually(lambda: not roles.audit.health())
        assert audit_uncached_note() == ("UNAVAILABLE", "INFERENCE_UNAVAILABLE")
        assert snapshot(small_folder) == before, "replicas only read the folder"


def test_one_process_stays_ready_while_redis_is_down(folder, redis_server):
    with Service(folder, **redis_server.settings) as service:
        redis_server.kill()
        eventually(lambda: not service.health("IndexService"))
        assert service.health()
        assert service.status_of("/readyz") == 200


def test_one_process_scores_on_while_qdrant_is_down(small_folder, stand_in):
    Releases(ModelFolder(small_folder), Settings(**stand_in.settings)).rebuild()
    stand_in.stop()
    with Service(small_folder, **stand_in.settings) as service, exaudit.connect(service.address) as model:
        assert service.health("InferenceService")
        assert not service.health("AuditService")
        assert model.score(EXAMPLE).labels
        stand_in.start()
        eventually(service.health)
        assert model.audit(EXAMPLE).labels[0].neighbors


def test_a_job_outlives_its_worker_and_redis(small_two_models, stand_in, redis_server):
    folder, second = small_two_models
    first = ModelFolder(folder).release().model_version

    with three_roles(folder, stand_in.settings, redis_server) as roles:
        request = JobRequest(kind=JobKind.ACTIVATE, model_version=second, request_id="once")
        job = roles.admin.start_job(request)
        eventually(lambda: len(stand_in.created) == 2)
        with stand_in.lock:  # This holds the build at its next call to Qdrant.
            roles.worker.kill()
            redis_server.kill()
        assert ModelFolder(folder).release().model_version == first
        redis_server.start()
        roles.worker.start()
        eventually(lambda: ModelFolder(folder).release().model_version == second)
        assert final_state(roles.admin, job) == JobState.SUCCEEDED
        assert roles.admin.start_job(request).job_id == job.job_id
        assert ModelFolder(folder).release().earlier_models == (first,)

        job = roles.admin.start_job(JobRequest(kind=JobKind.REBUILD))
        eventually(lambda: roles.admin.list_jobs()[0].attempts)
        roles.worker.process.send_signal(signal.SIGTERM)
        assert roles.worker.process.wait(30) == 0
        roles.worker.start()
        eventually(lambda: job.job_id in ModelFolder(folder).release().applied_jobs)
        assert final_state(roles.admin, job) == JobState.SUCCEEDED
        assert roles.admin.list_jobs()[0].attempts == 2


def test_a_role_says_what_it_lacks(folder, stand_in, tmp_path):
    for role, settings, missing in (
        ("worker", {}, "EXAUDIT_QDRANT_URL"),
        ("audit", stand_in.settings, "EXAUDIT_TRAIL_DIR"),
        ("audit", stand_in.settings | {"trail_dir": tmp_path / "trail"}, "EXAUDIT_INFERENCE_ADDRESS"),
    ):
        with (
            pytest.raises(exaudit.ExauditError, match=missing),
            Server(ModelFolder(folder), Settings(**settings), Role(role), Listen()),
        ):
            pass
