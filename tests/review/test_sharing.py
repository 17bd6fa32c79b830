"""Reserving, assigning and taking back notes, and archiving a queue."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from exaudit.access.rights import Caller
from exaudit.notes.note import MarkedSpan
from exaudit.review.decisions import State
from exaudit.review.team import Workload
from tests.review.coding import ADA, BEN, CY, LEAD, on_sqlite_alone, queue_of, refusal, rows, take, work


def test_people_who_start_together_get_a_note_each(shared):
    queue, entries = queue_of(shared, 6)
    people = [Caller(f"coder {number}", ADA.rights) for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        taken = list(threads.map(lambda person: take(shared, queue, person), people))
    assert sorted(filter(None, taken)) == entries
    assert taken.count(None) == 2


@on_sqlite_alone
def test_a_reserved_note_is_refused_to_others_until_its_holder_moves_on(shared):
    queue, (first, second) = queue_of(shared, 2)
    assert take(shared, queue, ADA) == first
    assert refusal(shared.reservations.reserve, first, "ben") == "NOTE_RESERVED"
    assert refusal(work, shared, first, BEN, "finish") == "NOTE_RESERVED"
    assert shared.reservations.peek_next(second, "ben", "file") is None
    assert take(shared, queue, ADA, after=first) == second
    assert take(shared, queue, BEN) == first


@on_sqlite_alone
def test_a_second_window_gets_another_note_while_there_is_one(shared):
    queue, (first, second) = queue_of(shared, 2)
    assert [take(shared, queue, ADA) for _ in range(3)] == [first, second, first]


@on_sqlite_alone
def test_a_lease_that_ran_out_is_renewed_unless_the_note_was_taken(shared, monkeypatch):
    queue, (entry,) = queue_of(shared, 1)
    monkeypatch.setattr("exaudit.review.reservations.LEASE", timedelta(seconds=-1))
    take(shared, queue, ADA)
    assert rows(shared, queue)[0].reserved_by == ""
    shared.reservations.renew(entry, "ada")
    monkeypatch.undo()
    assert take(shared, queue, BEN) == entry
    assert refusal(shared.reservations.renew, entry, "ada") == "NOTE_RESERVED"


@on_sqlite_alone
def test_ending_an_old_lease_leaves_a_newer_one(shared, monkeypatch):
    queue, (entry,) = queue_of(shared, 1)
    old = shared.reservations.reserve(entry, "ada")
    monkeypatch.setattr("exaudit.review.reservations.LEASE", timedelta(hours=1))
    new = shared.reservations.reserve(entry, "ada")
    shared.reservations.release(entry, old)
    assert rows(shared, queue)[0].reserved_by == "ada"
    shared.reservations.release(entry, new)
    assert rows(shared, queue)[0].reserved_by == ""
    assert work(shared, entry, ADA, "finish", only_if_reserved=True).outcome.state == State.FINISHED


def test_an_assigned_note_comes_first_for_its_assignee_and_never_for_others(shared):
    queue, (first, second, third) = queue_of(shared, 3)
    take(shared, queue, CY)
    assert shared.team.assign(queue, [first, third], "ada", "lead") == 2
    assert refusal(work, shared, first, CY, "finish") == "NOTE_ASSIGNED"
    work(shared, first, ADA, "finish")
    assert take(shared, queue, ADA) == third
    assert take(shared, queue, BEN) == second
    assert take(shared, queue, CY) is None
    assert shared.team.workloads(queue) == [Workload("ada", 1, 1, 0, 1), Workload("ben", reserved=1)]
    assert refusal(shared.team.assign, queue, [second], "nobody", "lead") == "UNKNOWN_PERSON"


def test_work_that_is_taken_back_keeps_its_decisions_and_says_who_took_it(shared):
    queue, (entry,) = queue_of(shared, 1)
    shared.team.assign(queue, [entry], "ada", "lead")
    take(shared, queue, ADA)
    work(shared, entry, ADA, "add J44.9", only_if_reserved=True)
    assert shared.team.take_back(queue, shared.team.entries_of(queue, "ada"), "lead") == 1
    assert refusal(work, shared, entry, ADA, "finish", only_if_reserved=True) == "RESERVATION_ENDED"
    assert work(shared, take(shared, queue, BEN), BEN, "finish").outcome.codes == ("I10", "J44.9")
    history = [(event.who, event.action, event.person) for event in shared.history(entry, CY)]
    assert history == [
        ("lead", "assign", "ada"),
        ("ada", "add", ""),
        ("lead", "take_back", "ada"),
        ("ben", "finish", ""),
    ]


def test_the_list_says_who_holds_a_note_and_why_and_can_be_filtered(shared):
    queue, (first, second, _) = queue_of(shared, 3)
    work(shared, first, ADA, "hold", reason="Asked the Ward")
    work(shared, second, BEN, "hold", reason="100% unclear")
    held = rows(shared, queue, State.HELD)
    assert [(row.decided_by, row.reason) for row in held] == [("ada", "Asked the Ward"), ("ben", "100% unclear")]
    for words, expected in {"ward": [first], "%": [second], "BEN": [second], "p0": [first], "n2": []}.items():
        assert [row.entry for row in rows(shared, queue, State.HELD, words)] == expected


@on_sqlite_alone
def test_an_archived_queue_is_kept_whole_and_takes_no_work(shared):
    queue, (first, second) = queue_of(shared, 2)
    work(shared, first, ADA, "finish")
    shared.archive_queue(queue, LEAD)
    assert shared.list_queues() == []
    assert [archived.archived_by for archived in shared.list_queues(archived=True)] == ["lead"]
    assert shared.score_batch() == 0
    assert refusal(take, shared, queue, ADA) == "QUEUE_ARCHIVED"
    assert refusal(work, shared, second, ADA, "finish") == "QUEUE_ARCHIVED"
    assert [note.note_id for note in shared.finished_notes(queue)] == ["n0"]
    shared.restore_queue(queue)
    assert take(shared, queue, ADA) == second


@on_sqlite_alone
def test_a_note_that_is_reopened_after_sending_is_marked_until_it_is_sent_again(shared):
    queue, (entry,) = queue_of(shared, 1)
    assert not work(shared, entry, ADA, "finish").is_changed_since_sent
    shared.send_to_index(queue)
    assert shared.queue(queue).changed_since_sent == 0
    assert work(shared, entry, ADA, "undo").is_changed_since_sent
    assert rows(shared, queue)[0].is_changed_since_sent
    work(shared, entry, ADA, "add J44.9", "finish")
    assert shared.queue(queue).changed_since_sent == 1
    shared.send_to_index(queue)
    assert shared.queue(queue).changed_since_sent == 0


@on_sqlite_alone
def test_two_people_who_send_together_make_one_job(shared):
    queue, (entry,) = queue_of(shared, 1)
    work(shared, entry, ADA, "finish")
    with ThreadPoolExecutor(2) as threads:
        sent = list(threads.map(shared.send_to_index, [queue, queue]))
    assert sorted(bool(outcome.job_id) for outcome in sent) == [False, True]


@on_sqlite_alone
def test_marked_words_stay_with_their_code_until_it_is_rejected(shared):
    queue, (entry,) = queue_of(shared, 1)
    work(shared, entry, ADA, "accept I10", evidence_start=6, evidence_end=9)
    work(shared, entry, ADA, "add J44.9", evidence_start=0, evidence_end=5)
    assert refusal(work, shared, entry, ADA, "accept I10", evidence_start=6, evidence_end=99) == "BAD_OPTION"
    assert refusal(work, shared, entry, ADA, "reject I10", evidence_start=6, evidence_end=9) == "BAD_OPTION"
    work(shared, entry, ADA, "reject J44.9", "finish")
    (exported,) = shared.finished_notes(queue)
    assert exported.evidence == (MarkedSpan("I10", 6, 9),)
    assert shared.history(entry, BEN)[0].evidence == "HTN"
