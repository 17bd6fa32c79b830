"""`--ray`. `benchmarks/ray_cluster.py` has two nodes, and also audits and builds an index."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pyarrow
import pytest
from pyarrow import parquet

from exaudit.batches import ray_data
from tests.support import EXAUDIT, eventually, free_port, write_jsonl
from tests.support.ray_cluster import RayCluster


@pytest.fixture(scope="module")
def cluster():
    if sys.platform != "linux":
        pytest.skip("the test's cluster finds its processes through /proc")
    with RayCluster(nodes=1) as running:
        yield running


@contextmanager
def scoring_on(cluster, folder, notes):
    command = [*EXAUDIT, "score", folder, notes, "--json", "--ray", cluster.address]
    variables = os.environ | cluster.variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # Tests that run as a shell's background job would pass on that Ctrl-C is ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, env=variables, **pipes) as process:
        signal.signal(signal.SIGINT, before)
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_a_folder_of_parquet_is_scored_as_by_one_process_though_a_worker_is_killed(run, cluster, keywords, tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    for part in "ab":
        rows = [{"id": f"Zebedee-{part}{day}", "text": f"Zebedee has a fever, day {day}."} for day in range(20)]
        parquet.write_table(pyarrow.Table.from_pylist([*rows, {"id": part, "text": " "}]), notes / f"{part}.parquet")
    alone = run("score", keywords, notes, "--json")
    assert len(alone.out.splitlines()) == 42

    with scoring_on(cluster, keywords, notes) as spread:
        (worker,) = eventually(cluster.busy_workers, seconds=120)
        os.kill(worker, signal.SIGKILL)
        out, err = spread.communicate(timeout=180)
    assert (spread.returncode, out) == (alone.code, alone.out), err
    assert sorted(err.splitlines()) == sorted(alone.err.splitlines())
    logs = cluster.ray_logs()
    assert "MapBatches" in logs
    assert "Zebedee" not in logs


@pytest.mark.slow
def test_ctrl_c_ends_a_run_without_joining_a_cluster_again(cluster, keywords, tmp_path):
    notes = write_jsonl(tmp_path / "notes.jsonl", *({"text": f"Fever on day {day}. " * 100} for day in range(400)))
    with scoring_on(cluster, keywords, notes) as spread:
        spread.stdout.readline()
        spread.send_signal(signal.SIGINT)
        _, err = spread.communicate(timeout=60)
    assert spread.returncode == 130
    assert [line for line in err.splitlines() if not line.startswith("note: ")] == []


def test_a_missing_extra_prints_its_install_command(run, keywords, monkeypatch):
    monkeypatch.setattr(ray_data, "find_spec", lambda name: None)
    run("score", keywords, "-", "--ray", f"127.0.0.1:{free_port()}").refused('pip install ".[ray]"')


def test_flags_that_cannot_work_are_refused(run, keywords):
    address = f"127.0.0.1:{free_port()}"
    run("score", keywords, "-", "--ray", "local").refused("HOST:PORT")
    run("score", keywords, "-", "--ray", address, "--workers", 2).refused("leave out --workers")
    run("score", keywords, "-", "--ray", address, "--device", "cuda").refused("CPUs")
    run("score", "--server", address, "-", "--ray", address).refused("give DIR")
    run("audit", keywords, "-", "--ray", address).refused("EXAUDIT_QDRANT_URL")
    run("index", "build", "--server", address, "--workers", 2).refused("give DIR")


def test_an_address_with_no_cluster_fails_at_once(run, keywords):
    outcome = run("score", keywords, "-", "--ray", f"127.0.0.1:{free_port()}")
    assert outcome.code == 1
    assert "No Ray cluster answers" in outcome.err


def test_a_round_is_bounded_by_its_tasks_and_by_their_bytes(monkeypatch):
    tasks = iter([b"1234"] * 1000)
    assert len(ray_data._next_round(tasks, cpus=2)) == 2 * ray_data.TASKS_PER_CPU
    monkeypatch.setattr(ray_data, "ROUND_BYTES", 10)
    assert len(ray_data._next_round(tasks, cpus=2)) == 3
