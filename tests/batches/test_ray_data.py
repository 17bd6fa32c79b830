"""`--ray`. `benchmarks/ray_cluster.py` has two nodes, and also audits and builds an index."""

import os
import signal
import subprocess
import sys

import pyarrow
import pytest
from pyarrow import parquet

from exaudit.batches import ray_data
from tests.support import EXAUDIT, eventually, free_port
from tests.support.ray_cluster import RayCluster


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the test's cluster finds its processes through /proc")
def test_a_folder_of_parquet_is_scored_as_by_one_process_though_a_worker_is_killed(run, keywords, tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    for part in "ab":
        rows = [{"id": f"Zebedee-{part}{day}", "text": f"Zebedee has a fever, day {day}."} for day in range(20)]
        parquet.write_table(pyarrow.Table.from_pylist([*rows, {"id": part, "text": " "}]), notes / f"{part}.parquet")
    alone = run("score", keywords, notes, "--json")
    assert len(alone.out.splitlines()) == 42

    with RayCluster(nodes=1) as cluster:
        command = [*EXAUDIT, "score", keywords, notes, "--json", "--ray", cluster.address]
        variables = os.environ | cluster.variables
        spread = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        try:
            (worker,) = eventually(cluster.busy_workers, seconds=120)
            os.kill(worker, signal.SIGKILL)
            out, err = spread.communicate(timeout=180)
        finally:
            spread.kill()
        logs = cluster.ray_logs()
    assert (spread.returncode, out) == (alone.code, alone.out), err
    assert sorted(err.splitlines()) == sorted(alone.err.splitlines())
    assert "MapBatches" in logs
    assert "Zebedee" not in logs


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
