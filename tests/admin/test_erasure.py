"""A forgotten note leaves every place that held it, and never comes back."""

import json
import re
from contextlib import closing
from dataclasses import replace

from exaudit.notes.note import CodedNote
from exaudit.notes.reader import read_all
from exaudit.release.folder import ModelFolder
from exaudit.review.database import open_reviews
from exaudit.review.queues import Queues
from exaudit.settings import Settings
from tests.admin.twin import TWIN
from tests.support import TINY, snapshot, train_tiny, write_jsonl


def vectors_in_each_index(path):
    folder = ModelFolder(path)
    counts = []
    for index_id, manifest in folder.index_manifests().items():
        with closing(folder.open_index(index_id, manifest.model_version, Settings())) as index:
            counts.append(index.store.count())
    return counts


def files_that_mention_the_twin(folder):
    return [path for path in snapshot(folder) if re.search(b"Quokka|twin-", path.read_bytes())]


def queue_one_note(folder, note_id, text):
    """Store a review queue that is named after its only note."""
    model_folder = ModelFolder(folder)
    queues = Queues(open_reviews(model_folder), model_folder.precedents)
    queues.load(note_id, False, "", [CodedNote(text, note_id)], leave_out=print)


def test_forgetting_leaves_no_word_or_id_on_disk_and_no_vector_in_any_index(run, two_models, twin):
    folder, second = two_models
    without_twin = vectors_in_each_index(folder)
    run("index", "add", folder, twin)
    run("model", "activate", folder, second)
    for after, before in zip(vectors_in_each_index(folder), without_twin, strict=True):
        assert after > before

    run("index", "forget", folder, "--patient", "twin-patient")
    assert vectors_in_each_index(folder) == without_twin
    assert files_that_mention_the_twin(folder) == []


def test_a_queued_copy_under_another_id_is_erased_with_its_precedent(run, folder, twin):
    run("index", "add", folder, twin)
    queue_one_note(folder, "twin-copy", TWIN["text"])
    queue_one_note(folder, "bystander", "Known HTN.")

    erased = json.loads(run("index", "forget", folder, "--note", "twin-id", "--json").out)
    assert erased == {"forgotten": 1, "unmatched_ids": 0, "removed_from_queues": 1, "remaining": []}
    assert files_that_mention_the_twin(folder) == []
    with open_reviews(ModelFolder(folder)).reading() as connection:
        assert connection.exec_driver_sql("SELECT name FROM queues").fetchall() == [("bystander",)]


def test_training_again_neither_revives_a_note_nor_undoes_a_correction(run, folder, corpus, tmp_path):
    forgotten, corrected = read_all(corpus / "train.jsonl")[:2]
    run("index", "forget", folder, "--note", forgotten.note_id)
    run("index", "add", folder, write_jsonl(tmp_path / "a.jsonl", {"id": corrected.note_id, "text": corrected.text}))
    train_tiny(corpus, folder, seed=4, preset=replace(TINY, phrases=False, base_epochs=1, fine_tune_epochs=1))
    precedents = ModelFolder(folder).precedents
    assert not precedents.holds(forgotten.text)
    assert precedents.fetch([2])[0].note.labels == ()


def test_missing_empty_and_unknown_ids_leave_the_folder_as_it_was(run, folder):
    before = snapshot(folder)
    assert run("index", "forget", folder).refused("at least one")
    assert run("index", "forget", folder, "--patient", "").refused("no empty id")
    assert "no note has: 1" in run("index", "forget", folder, "--note", "' OR 1 --").err
    assert snapshot(folder) == before
