"""Queues, deadlines and draining. A note that says "hold" stays in its handler until a file appears."""

import json
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

import exaudit
from exaudit.release.folder import ModelFolder
from exaudit.release.releases import Releases
from exaudit.settings import Settings
from exaudit.v1 import common_pb2, inference_pb2, inference_pb2_grpc
from tests.support import eventually
from tests.support.processes import Service

EXAUDIT_WITH_HOLDING_TOKENIZER = """
import sys, time
from pathlib import Path
from exaudit import cli
from exaudit.observability import call
from exaudit.language import tokens

tokenize = tokens.Tokenizer.__call__
folder = Path(sys.argv[2])
def hold(self, text):
    if text == "hold":
        (folder / "held").write_text(str(call.current_call().seconds_left()))
        while not (folder / "let-go").exists():
            time.sleep(0.01)
    return tokenize(self, text)
tokens.Tokenizer.__call__ = hold
cli.main()
"""


def holding_service(folder, *arguments, **settings):
    command = [sys.executable, "-c", EXAUDIT_WITH_HOLDING_TOKENIZER]
    return Service(folder, *arguments, command=command, concurrency=1, **settings)


def let_go(service):
    (service.folder / "let-go").touch()


@pytest.fixture
def service(folder):
    """A service that works on one note, queues one more, and allows one stream."""
    with (
        holding_service(folder, queue_size=1, max_streams=1) as service,
        grpc.insecure_channel(service.address) as channel,
    ):
        service.stub = inference_pb2_grpc.InferenceServiceStub(channel)
        yield service


def start_scoring(service, text):
    return service.stub.Score.future(inference_pb2.ScoreRequest(note=common_pb2.Note(text=text)), timeout=60)


def fill_queue(service):
    """Start one call that is held in its handler, and one that waits behind it."""
    held = start_scoring(service, "hold")
    eventually((service.folder / "held").exists)
    waiting = start_scoring(service, "waiting note")
    eventually(lambda: service.metric("exaudit_queue_depth") == 1)
    return held, waiting


def test_a_full_service_refuses_with_a_delay_and_stays_healthy(service):
    calls = fill_queue(service)
    refused = start_scoring(service, "one too many")
    assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    retry = error_details_pb2.RetryInfo()
    assert any(detail.Unpack(retry) for detail in rpc_status.from_call(refused).details)
    assert retry.retry_delay.ToMilliseconds() == 250
    assert service.health()
    assert service.status_of("/readyz") == 200

    with exaudit.connect(service.address) as model, ThreadPoolExecutor() as pool:
        assert model.audit("Known HTN.").labels, "audits have a queue of their own"
        retrying = pool.submit(model.score, "Known HTN.")
        eventually(lambda: service.metric("grpc_server_handled_total", grpc_code="ResourceExhausted") > 1)
        let_go(service)
        assert retrying.result().labels
    assert [call.code() for call in calls] == [grpc.StatusCode.OK] * 2


def test_abandoned_work_is_dropped(service):
    for call in reversed(fill_queue(service)):
        call.cancel()
    eventually(lambda: service.metric("exaudit_queue_depth") == 0)
    let_go(service)
    eventually(lambda: service.metric("grpc_server_handled_total", grpc_code="Canceled") == 2)
    assert service.metric("exaudit_stage_seconds_count", stage="convolution") == 0
    assert start_scoring(service, "Known HTN.").result().labels


def test_streams_are_limited(service):
    done = threading.Event()
    first = service.stub.ScoreStream(iter(done.wait, True))
    eventually(lambda: service.metric("grpc_server_started_total", grpc_method="ScoreStream"))
    assert eventually(lambda: service.stub.ScoreStream(iter(())).code() == grpc.StatusCode.RESOURCE_EXHAUSTED)
    done.set()
    assert list(first) == []
    assert list(service.stub.ScoreStream(iter(()))) == [], "the first stream has given up its place"


def test_sigterm_finishes_the_calls_under_way(service):
    calls = fill_queue(service)
    service.process.send_signal(signal.SIGTERM)
    eventually(lambda: service.status_of("/readyz") == 503)
    refusals = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
    eventually(lambda: start_scoring(service, "too late").code() in refusals)
    let_go(service)
    assert [call.code() for call in calls] == [grpc.StatusCode.OK] * 2
    assert service.process.wait(30) == 0


def test_audit_passes_its_deadline_and_request_id_to_inference(small_folder, qdrant_server, tmp_path):
    Releases(ModelFolder(small_folder), Settings(**qdrant_server)).rebuild()
    with holding_service(small_folder, "--role", "inference") as inference:
        settings = qdrant_server | {"inference_address": inference.address, "trail_dir": tmp_path / "trail"}
        with (
            Service(small_folder, "--role", "audit", **settings) as audit,
            exaudit.connect(audit.address, timeout=2) as model,
        ):
            with pytest.raises(exaudit.ExauditError) as raised:
                model.audit("hold")
            assert raised.value.reason == "TIMEOUT"
            seconds_left_at_inference = float((small_folder / "held").read_text())
            assert 0 < seconds_left_at_inference < 2.1

            let_go(inference)
            (line,) = eventually(lambda: [line for line in audit.log.splitlines() if '"Audit"' in line])
            request_id = json.loads(line)["request_id"]
            eventually(lambda: request_id in inference.log)
