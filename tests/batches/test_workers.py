"""`--workers`, and the processes behind it."""

import itertools
import json
import os
import tempfile
from contextlib import closing
from unittest import mock

import pytest

import exaudit
from exaudit.batches.processes import TASKS_AHEAD, Processes
from exaudit.cli.targets import open_workers
from exaudit.errors import ExauditError, InvalidInput
from exaudit.index import build
from exaudit.messages import Provenance
from exaudit.notes.note import CodedNote
from exaudit.release.folder import ModelFolder
from exaudit.release.releases import Releases
from exaudit.release.shard_copy import SCRATCH_PREFIX
from exaudit.settings import Settings
from tests.support import copy_folder, write_jsonl


@pytest.fixture
def processes():
    with closing(Processes(2, threads=2)) as processes:
        yield processes


@pytest.fixture
def notes(tmp_path):
    texts = itertools.cycle(["She has a fever.", "Known HTN and COPD.", "The patient has sepsis."])
    rows = [{"id": f"n{number}", "text": next(texts), "labels": ["I10"]} for number in range(40)]
    return write_jsonl(tmp_path / "notes.jsonl", *rows)


@pytest.mark.slow
def test_an_audit_prints_what_one_process_does(run, keywords, notes):
    with notes.open("a") as file:
        file.write('{"id": "blank", "text": " "}\nnot JSON\n{"id": "last", "text": "Fever."}\n')
    alone = run("audit", keywords, notes, "--bill", "--json")
    assert alone.code == 2
    assert len(alone.out.splitlines()) == 43
    spread = run("audit", keywords, notes, "--bill", "--json", "--workers", 2)
    assert (spread.code, spread.out) == (alone.code, alone.out)
    assert sorted(spread.err.splitlines()) == sorted(alone.err.splitlines())


@pytest.mark.slow
def test_the_suspects_are_those_of_one_process(run, small_folder, notes):
    alone = run("suspects", small_folder, notes, "--json", "--top", 30)
    assert len(alone.out.splitlines()) == 30
    assert run("suspects", small_folder, notes, "--json", "--top", 30, "--workers", 2).out == alone.out


@pytest.mark.slow
def test_the_index_is_that_of_one_process(run, two_pages, tmp_path, monkeypatch):
    def distances_in(folder):
        """Several precedents are equally near, and two builds need not choose the same one."""
        with exaudit.load(folder) as model:
            labels = model.audit("She has a fever, and HTN.", exact=True).labels
        return [(neighbor.status, neighbor.distance) for label in labels for neighbor in label.neighbors]

    def counts_in(folder):
        return json.loads(run("index", "status", folder, "--json").out)["labels"]

    other = copy_folder(two_pages, tmp_path / "other")
    assert run("index", "build", two_pages).code == 0
    indexed_here = mock.Mock(wraps=build.index_notes)
    monkeypatch.setattr(build, "index_notes", indexed_here)
    assert run("index", "build", other, "--workers", 2).code == 0
    assert indexed_here.call_count == 1  # to verify the index
    assert distances_in(two_pages)
    assert distances_in(other) == distances_in(two_pages)
    assert counts_in(other) == counts_in(two_pages)


def test_a_build_that_reads_ahead_still_indexes_a_note_that_is_added_meanwhile(keywords):
    folder = ModelFolder(keywords)

    def read_all_first(model, pages):
        pages = list(pages)
        if len(folder.index_manifests()) == 2:
            folder.precedents.record([CodedNote("Sepsis.", "late", labels=("A41.9",))], Provenance.ADDED)
        return build.index_pages_here(model, pages)

    release = Releases(folder, Settings(), index_pages=read_all_first).rebuild()
    with closing(folder.open_index(release.index_id, release.model_version, Settings())) as index:
        assert len(folder.precedents.numbers()) == 3
        assert index.catalogue.sequence() == folder.precedents.sequence()


@pytest.mark.slow
def test_only_a_few_items_are_read_ahead(processes):
    numbers = itertools.count()
    assert next(processes.map(str, numbers, per_task=1)) == "0"
    assert next(numbers) <= 2 * TASKS_AHEAD


@pytest.mark.slow
def test_a_failure_to_read_comes_after_the_items_before_it(processes):
    def items():
        yield from range(5)
        raise InvalidInput("FILE_DAMAGED", "The file is cut short.")

    outputs = processes.map(str, items(), per_task=2)
    assert list(itertools.islice(outputs, 5)) == list("01234")
    with pytest.raises(InvalidInput, match="cut short"):
        next(outputs)


@pytest.mark.slow
def test_an_unexpected_failure_comes_in_its_turn_and_quotes_nothing(capfd, processes):
    outputs = processes.map(int, ["1", "Mrs Zebedee", "3"])
    assert next(outputs) == 1
    with pytest.raises(ExauditError, match="ValueError") as failure:
        next(outputs)
    logged = capfd.readouterr().err
    assert "A worker raised" in logged
    assert "Zebedee" not in logged + failure.value.message


@pytest.mark.slow
def test_a_worker_that_dies_ends_the_run_with_advice(processes):
    with pytest.raises(ExauditError, match="fewer --workers"):
        list(processes.map(os._exit, [1]))


def test_the_index_copies_of_dead_workers_are_removed_at_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with open_workers(2, ray=None):
        (tmp_path / f"{SCRATCH_PREFIX}dead" / "shard").mkdir(parents=True)
    assert list(tmp_path.iterdir()) == []
