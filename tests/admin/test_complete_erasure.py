"""Wherever a note was, and whatever was under way, nothing of it is left once it is forgotten."""

import multiprocessing
import os
import random
import re
import signal
from contextlib import closing
from dataclasses import replace
from itertools import count

import pytest

from exaudit.access.capacity import Gate
from exaudit.access.gated_engine import GatedEngine
from exaudit.access.rights import Caller, Right
from exaudit.access.trail import open_trail
from exaudit.admin import erasure
from exaudit.admin.service import Admin
from exaudit.engine import Engine
from exaudit.messages import AuditRequest, Note, Provenance
from exaudit.notes.note import CodedNote
from exaudit.notes.reader import read_all
from exaudit.observability.progress import no_progress
from exaudit.release.folder import FOLD_AUDITS, ModelFolder
from exaudit.release.releases import Releases
from exaudit.review.decisions import Action
from exaudit.review.queues import Order
from exaudit.review.released_model import ReleasedModel
from exaudit.review.service import ReviewService
from exaudit.storage.scratch import scratch_folder
from tests.support import TINY, opened_with, train_tiny, write_jsonl

ADA = Caller("ada", frozenset(Right))
QUICK = replace(TINY, base_epochs=1, fine_tune_epochs=1)
MARK = re.compile(rb"Quokka\d+x")


def marked(number):
    """Return a note with a word of its own. Its ids do not have that word, since the access trail keeps ids."""
    return CodedNote(f"Known HTN, on lisinopril. Quokka{number}x.", f"n{number}", f"p{number}", labels=("I10",))


class Hospital:
    """A folder with a console and an administrator, in this process."""

    def __init__(self, folder, settings):
        self.engine = Engine(folder, settings)
        self.admin = Admin(self.engine)
        gated = GatedEngine(self.engine, Gate("test", places=1, queue_size=0), open_trail(folder, settings))
        self.reviews = ReviewService(gated, ReleasedModel(folder), self.admin.add_notes)

    def upload(self, notes):
        return self.reviews.load_queue("ward", notes, ADA, leave_out=lambda message: None)

    def finish(self, queue):
        for row in self.reviews.page(queue, order=Order.FILE).rows:
            opened = self.reviews.open_entry(row.entry, ADA)
            steps = [*((Action.ACCEPT, label) for label in opened.prediction.to_decide), (Action.FINISH, "")]
            for revision, (action, label) in enumerate(steps):
                self.reviews.decide(row.entry, ADA, action, label=label, model_version="seen", revision=revision)

    def forget(self, note):
        return erasure.erase(self.engine, [], [note.patient_id], no_progress)

    def close(self):
        self.engine.close()


@pytest.fixture
def hospital(small_folder, any_state):
    with closing(Hospital(*opened_with(small_folder, **any_state))) as opened:
        yield opened


@pytest.fixture
def marks_left(request, small_folder, any_state):
    """Return a function that finds the marked words in every file's bytes, and in a dump of the database."""

    def marks_left(model_folder):
        uploads = model_folder.scratch.glob(f"{model_folder.upload_prefix}*/*")
        # A shard has no text, and its files are gigabytes of holes.
        files = [path for path in (*small_folder.rglob("*"), *uploads) if path.is_file() and "shard" not in path.parts]
        contents = [path.read_bytes() for path in files]
        if any_state:
            contents.append(request.getfixturevalue("postgres").dump(any_state["database_url"]))
        return {int(mark[6:-1]) for content in contents for mark in MARK.findall(content)}

    return marks_left


def test_a_note_that_is_only_in_a_queue_takes_its_copies_with_it_and_stays_forgotten(hospital, marks_left):
    hospital.upload([marked(1), marked(2)])
    hospital.admin.add_notes([CodedNote(marked(1).text, "copy")])
    assert hospital.forget(marked(1)).forgotten == 1
    hospital.forget(marked(2))
    assert hospital.admin.add_notes([marked(2)])[0].forgotten == 1
    assert marks_left(hospital.engine.folder) == set()


def test_a_note_that_is_forgotten_during_an_upload_does_not_arrive(hospital, marks_left):
    def slow_file():
        yield from map(marked, range(300))
        hospital.forget(marked(0))  # It is stored already.
        hospital.forget(marked(299))  # It is read, and not yet stored.
        hospital.forget(marked(300))  # It is still to be read.
        yield from map(marked, range(300, 302))

    hospital.upload(slow_file())
    assert marks_left(hospital.engine.folder) == set(range(302)) - {0, 299, 300}
    assert hospital.admin.add_notes([marked(300)])[0].forgotten == 1


def test_a_note_that_is_forgotten_while_its_queue_is_sent_does_not_arrive(hospital, marks_left, monkeypatch):
    def forget_and_add(notes):
        hospital.forget(marked(1))
        return hospital.admin.add_notes(notes)

    queue = hospital.upload([marked(1), marked(2)])
    hospital.finish(queue)
    monkeypatch.setattr(hospital.reviews, "_add_notes", forget_and_add)
    assert hospital.reviews.send_to_index(queue).changed == 1
    assert marks_left(hospital.engine.folder) == {2}


@pytest.mark.parametrize("any_state", ["sqlite"], indirect=True)
def test_no_moved_row_leaves_a_copy(hospital, marks_left):
    chance = random.Random(0)
    precedents = hospital.engine.folder.precedents
    notes = [CodedNote(f"Quokka{number}x {'a' * chance.randrange(200)}", f"n{number}") for number in range(2000)]
    precedents.record(notes, Provenance.ADDED)
    corrected = [CodedNote(note.text, note.note_id, labels=("I10",) * 9) for note in chance.sample(notes, 800)]
    precedents.record(corrected, Provenance.ADDED)
    numbers = chance.sample(range(2000), 1500)
    for first in range(0, 1500, 50):
        erasure.erase_text(hospital.engine, [f"n{number}" for number in numbers[first : first + 50]], [])
        assert marks_left(hospital.engine.folder).isdisjoint(numbers[: first + 50])


def test_an_index_for_the_other_store_is_deleted_or_named(small_folder, qdrant_server):
    embedded = ModelFolder(small_folder).release().index_id
    with closing(Hospital(*opened_with(small_folder, **qdrant_server))) as hospital:
        Releases(hospital.engine.folder, hospital.engine.settings).rebuild()
        assert embedded not in hospital.engine.folder.index_manifests()
    with closing(Hospital(*opened_with(small_folder))) as hospital:
        Releases(hospital.engine.folder, hospital.engine.settings).rebuild()
        (remaining,) = hospital.forget(marked(1)).remaining
    assert "Qdrant's collection" in remaining


def die_midway(path, settings, notes):
    """Be killed during an upload and a run of `train --folds`, each with a copy of the notes."""
    folder = ModelFolder(path, settings)
    fold_audits = ModelFolder(folder.training / FOLD_AUDITS)
    fold_audits.make()
    fold_audits.precedents.record(notes, Provenance.HELD_OUT)

    def upload():
        yield from notes
        yield from (CodedNote(f"Filler {number}") for number in range(300))
        os.kill(os.getpid(), signal.SIGKILL)

    with scratch_folder(folder.scratch, folder.upload_prefix) as scratch:
        (scratch / "upload.txt").write_text(" ".join(note.text for note in notes))
        Hospital(folder, settings).upload(upload())


def test_any_order_of_work_leaves_nothing_of_a_forgotten_note(hospital, marks_left, corpus, tmp_path):
    chance = random.Random(18)
    folder = hospital.engine.folder
    settings = hospital.engine.settings
    numbers = count()
    known = [next(numbers)]
    forgotten = set()

    def some_notes():
        """Return new notes, and some that were seen before, whether or not they have been forgotten."""
        known.extend(next(numbers) for _ in range(2))
        return [marked(number) for number in {*known[-2:], *chance.choices(known, k=2)}]

    def upload():
        hospital.finish(hospital.upload(some_notes()))

    def send():
        for queue in hospital.reviews.list_queues():
            hospital.reviews.send_to_index(queue.queue)

    def train():
        notes = [*read_all(corpus / "train.jsonl")[:30], *some_notes()]
        records = (
            {"id": note.note_id, "patient_id": note.patient_id, "text": note.text, "labels": note.labels}
            for note in notes
        )
        train_tiny(write_jsonl(tmp_path / "notes.jsonl", *records), folder.path, settings, preset=QUICK)

    def kill():
        child = multiprocessing.get_context("spawn").Process(
            target=die_midway, args=(folder.path, settings, some_notes())
        )
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL

    def forget():
        number = chance.choice(sorted(marks_left(folder) - forgotten) or known)
        if not hospital.forget(marked(number)).unmatched_ids:
            forgotten.add(number)
        assert marks_left(folder).isdisjoint(forgotten)

    def add():
        hospital.admin.add_notes(some_notes())

    steps = [upload, send, add] * 3 + [forget] * 8 + [train, kill, Releases(folder, settings).rebuild]
    chance.shuffle(steps)
    for step in (add, *steps, forget):
        step()

    assert len(forgotten) >= 5
    assert marks_left(folder)
    for number in forgotten:
        audit = hospital.engine.audit(AuditRequest(note=Note(f"{marked(number).text} Well.")))
        shown = {neighbor.note_id for label in audit.labels for neighbor in label.neighbors}
        assert shown
        assert shown.isdisjoint(marked(other).note_id for other in forgotten)
