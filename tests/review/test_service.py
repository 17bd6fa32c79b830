"""Reviewing through `ReviewService`, with a real model and no HTTP."""

import json
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy.exc import IntegrityError

from exaudit.access.rights import Caller, Right
from exaudit.admin.service import Admin
from exaudit.audit.verdicts import Verdicts
from exaudit.engine import Engine
from exaudit.errors import ExauditError
from exaudit.messages import Verdict
from exaudit.notes.note import CodedNote
from exaudit.observability import metrics
from exaudit.review.database import DECISIONS, ENTRIES, open_reviews
from exaudit.review.decisions import Action, State
from exaudit.review.queues import Order
from tests.review.coding import refusal, review_service
from tests.support import opened_with

TEXT = "Known HTN, on lisinopril. Found to have UTI and given ciprofloxacin. Wheezing at night."
"""The model suggests I10 and N39.0 for it."""
ADA = Caller("ada", frozenset(Right))


@pytest.fixture
def engine(folder, any_state):
    with closing(Engine(*opened_with(folder, **any_state))) as engine:
        yield engine


@pytest.fixture
def reviews(engine):
    return review_service(engine)


def note(note_id="n1", *labels):
    return CodedNote(f"{TEXT} {note_id}", note_id, labels=labels)


def load(reviews, *notes, of_suspects=False):
    """Return the new queue's id, and its entries' ids."""
    queue = reviews.load_queue("ward.jsonl", notes, ADA, pytest.fail, of_suspects)
    return queue, [row.entry for row in reviews.page(queue, order=Order.FILE).rows]


def decide(reviews, entry, action, label=""):
    revision = reviews.open_entry(entry, ADA).entry.revision
    return reviews.decide(entry, ADA, Action(action), label=label, model_version="seen", revision=revision)


def store_as_written(engine, assigned, decisions=()):
    """Give the only entry the spellings that a file and a person used, as earlier releases stored them."""
    with open_reviews(engine.folder).writing() as connection:
        entry = connection.scalar(ENTRIES.update().values(assigned=json.dumps(assigned)).returning(ENTRIES.c.entry))
        for action, label in decisions:
            row = {"action": action, "label": label, "reason": "", "who": "ada", "time": "", "model_version": ""}
            connection.execute(DECISIONS.insert().values(entry=entry, **row))


def test_only_differences_from_the_assigned_codes_need_a_decision(reviews):
    _, (entry,) = load(reviews, note("n1", "I10", "A41.9"))
    assert set(reviews.open_entry(entry, ADA).prediction.to_decide) == {"N39.0", "A41.9"}
    assert refusal(decide, reviews, entry, "finish") == "UNDECIDED"
    decide(reviews, entry, "accept", "N39.0")
    decide(reviews, entry, "reject", "A41.9")
    outcome = decide(reviews, entry, "finish").outcome
    assert outcome.state == State.FINISHED
    assert outcome.codes == ("I10", "N39.0")


@pytest.mark.parametrize("any_state", ["sqlite"], indirect=True)
def test_an_accepted_code_that_is_taken_away_is_counted_once_as_overruled(reviews, monkeypatch):
    def counts():
        name = "exaudit_accepted_codes_reviewed_total"
        return [metrics.REGISTRY.get_sample_value(name, {"outcome": outcome}) or 0 for outcome in ("kept", "overruled")]

    monkeypatch.setattr(Verdicts, "_verdict", lambda *_: Verdict.ACCEPT)  # The tiny model has no guarantee.
    kept, overruled = counts()
    _, (entry,) = load(reviews, note("n1", "I10", "N39.0"))
    for action, label in (("reject", "I10"), ("finish", ""), ("undo", ""), ("finish", "")):
        decide(reviews, entry, action, label)
    assert counts() == [kept + 1, overruled + 1]


def test_another_spelling_of_a_code_is_not_asked_again(reviews):
    _, (entry,) = load(reviews, note("n1", "i10", "n390", "N39.0", "local-1"))
    opened = reviews.open_entry(entry, ADA)
    assert opened.entry.note.labels == ("I10", "N39.0", "local-1")
    assert opened.prediction.to_decide == ()


def test_a_decision_may_spell_its_code_any_way(reviews):
    _, (entry,) = load(reviews, note("n1", "I10", "N39.0"))
    decide(reviews, entry, "add", "j449")
    assert decide(reviews, entry, "reject", "n390").outcome.codes == ("I10", "J44.9")


def test_a_stored_spelling_is_understood_and_can_be_rejected(reviews, engine):
    _, (entry,) = load(reviews, note())
    store_as_written(engine, ["i10", "n390"])
    assert reviews.open_entry(entry, ADA).prediction.to_decide == ()
    assert decide(reviews, entry, "reject", "N39.0").outcome.codes == ("I10",)


@pytest.mark.parametrize(
    ("decisions", "kept"),
    [([("accept", "N39.0"), ("reject", "n390")], "N39.0"), ([("reject", "N39.0")], "n390")],
)
def test_stored_decisions_on_two_spellings_keep_their_meaning(reviews, engine, decisions, kept):
    _, (entry,) = load(reviews, note())
    store_as_written(engine, ["n390"], decisions)
    assert reviews.open_entry(entry, ADA).entry.outcome.codes == (kept,)
    assert decide(reviews, entry, "reject", kept).outcome.codes == ()


def test_a_decision_on_an_old_revision_is_refused(reviews):
    _, (entry,) = load(reviews, note())
    decide(reviews, entry, "accept", "I10")
    assert refusal(reviews.decide, entry, ADA, Action.HOLD, model_version="seen", revision=0) == "NOTE_CHANGED"


def test_the_next_entry_is_open_and_goes_round(reviews):
    _, (first, second, third) = load(reviews, note("n1"), note("n2"), note("n3"))
    decide(reviews, second, "hold")
    assert reviews.reservations.peek_next(first, "ada", Order.FILE) == third
    assert reviews.reservations.peek_next(third, "ada", Order.FILE) == first


def trail_of(folder):
    if not folder.has_database:
        return [json.loads(line) for path in folder.trail.iterdir() for line in path.read_text().splitlines()]
    with folder.precedents.database.reading() as connection:
        return connection.exec_driver_sql("SELECT entry FROM exaudit_trail.entries").scalars().all()


def test_background_scoring_leaves_nothing_on_the_trail(reviews, engine):
    queue, (entry,) = load(reviews, note())
    assert reviews.score_batch() == 1
    assert reviews.page(queue).queue.unread == 0
    assert trail_of(engine.folder) == []
    reviews.open_entry(entry, ADA)
    assert [shown["caller"] for shown in trail_of(engine.folder)] == ["ada"]


def test_a_queue_of_suspects_keeps_only_doubtful_notes(reviews):
    sound = CodedNote(TEXT, "sound", labels=("i10", "n390"))
    queue, _ = load(reviews, sound, CodedNote(TEXT, "odd", labels=("I10",)), of_suspects=True)
    reviews.score_batch()
    assert [row.note_id for row in reviews.page(queue).rows] == ["odd"]


def test_suspects_need_coded_notes(reviews):
    assert refusal(load, reviews, note(), of_suspects=True) == "NO_LABELS"
    assert reviews.list_queues() == []


def test_a_forgotten_note_is_left_out(reviews, engine):
    admin = Admin(engine)
    admin.add_notes([note("gone")])
    admin.forget_notes(["gone"], [])
    left_out = []
    queue = reviews.load_queue("ward.jsonl", [note("gone"), note("kept")], ADA, left_out.append)
    assert [row.note_id for row in reviews.page(queue).rows] == ["kept"]
    assert len(left_out) == 1


def test_the_corpus_has_finished_notes_and_the_decisions_have_held_ones_too(reviews):
    queue, (finished, held, _) = load(reviews, note("n1", "I10", "N39.0"), note("n2"), note("n3"))
    decide(reviews, finished, "finish")
    decide(reviews, held, "hold")
    assert [exported.note_id for exported in reviews.finished_notes(queue)] == ["n1"]
    assert [entry.entry_id for entry in reviews.decided_entries(queue, ADA)] == [finished, held]
    assert refusal(reviews.finished_notes, queue + 1) == "QUEUE_NOT_FOUND"


def test_a_finished_note_is_sent_to_the_index_once_and_again_after_a_correction(reviews):
    queue, (entry, _) = load(reviews, note("n1", "I10", "N39.0"), note("n2"))
    decide(reviews, entry, "finish")
    assert reviews.send_to_index(queue).changed == 1
    assert reviews.send_to_index(queue).job_id == ""
    decide(reviews, entry, "add", "J44.9")
    decide(reviews, entry, "finish")
    assert reviews.send_to_index(queue).changed == 1


@pytest.mark.parametrize("any_state", ["sqlite"], indirect=True)
def test_a_queued_note_keeps_its_date_even_in_a_file_that_had_no_column_for_it(reviews, engine):
    with closing(sqlite3.connect(engine.folder.reviews_file.path)) as connection:
        connection.execute("ALTER TABLE entries DROP COLUMN service_date")
    open_reviews(engine.folder)
    _, (entry,) = load(reviews, CodedNote(TEXT, service_date="2025-10-01"))
    assert reviews.open_entry(entry, ADA).entry.note.service_date == "2025-10-01"


def test_a_queue_that_cannot_be_read_does_not_hold_up_another(reviews, monkeypatch):
    def fail(*arguments):
        raise ExauditError("NO_EXEMPLARS", "This model finds no suspects.")

    suspects, _ = load(reviews, *(note(f"s{number}", "I10") for number in range(20)), of_suspects=True)
    plain, _ = load(reviews, note())
    monkeypatch.setattr("exaudit.review.predictor.disagreements", fail)
    assert [reviews.score_batch(), reviews.score_batch()] == [0, 1]
    assert reviews.page(suspects).problem == "This model finds no suspects."
    assert reviews.page(plain).problem == ""


def test_a_decision_can_be_neither_changed_nor_deleted(reviews, engine):
    _, (entry,) = load(reviews, note())
    decide(reviews, entry, "accept", "I10")
    for change in (DECISIONS.update().values(label="E11.9"), DECISIONS.delete()):
        with pytest.raises((ExauditError, IntegrityError)), open_reviews(engine.folder).writing() as connection:
            connection.execute(change)
    assert reviews.open_entry(entry, ADA).entry.history[0].label == "I10"
