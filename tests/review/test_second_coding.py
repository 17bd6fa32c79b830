"""Coding a note twice, blind, and settling the differences."""

import random

import pytest

from exaudit.access.rights import Caller
from exaudit.errors import ExauditError
from exaudit.review.agreement import Agreement
from exaudit.review.decisions import Round, State
from tests.review.coding import ADA, BEN, CY, LEAD, on_sqlite_alone, queue_of, refusal, rows, take, work


def coded_once(reviews, *steps):
    """Return a queue of one note that ada has finished, her entry, and the entry of its second coding."""
    queue, (first,) = queue_of(reviews, 1)
    reviews.team.draw_for_second_coding(queue, 1)
    work(reviews, first, ADA, *steps, "finish")
    (second,) = rows(reviews, queue)
    return queue, first, second.entry


def final_codes(reviews, queue):
    return [note.labels for note in reviews.finished_notes(queue)]


def test_neither_coder_sees_the_other_until_both_have_finished(shared):
    queue, first, second = coded_once(shared, "add J44.9")
    assert take(shared, queue, ADA) is None
    assert shared.team.assign(queue, [second], "ada", "lead") == 0
    assert take(shared, queue, BEN) == second
    assert shared.open_entry(second, BEN).entry.outcome.codes == ("I10",)
    assert shared.history(second, BEN) == []
    for look in (shared.open_entry, shared.history, shared.entry):
        assert refusal(look, first, BEN) == "CODED_BLIND"
        assert refusal(look, second, ADA) == "CODED_BLIND"
    assert final_codes(shared, queue) == []
    assert list(shared.decided_entries(queue, BEN)) == []
    assert [entry.entry_id for entry in shared.decided_entries(queue, LEAD)] == [first]
    assert refusal(shared.require_open_to, queue, BEN) == "CODED_BLIND"

    work(shared, second, BEN, "add j449", "finish")
    assert [event.who for event in shared.history(first, BEN)] == ["ada", "ada", "ben", "ben"]
    assert final_codes(shared, queue) == [("I10", "J44.9")]
    assert len(list(shared.decided_entries(queue, BEN))) == 2
    assert rows(shared, queue) == []


def test_a_third_person_decides_only_the_differences(shared):
    queue, first, second = coded_once(shared, "add J44.9", "add E03.9")
    work(shared, second, BEN, "add E03.9", "add R50.9", "finish")
    assert [take(shared, queue, person) for person in (ADA, BEN)] == [None, None]
    assert refusal(work, shared, first, ADA, "undo") == "GONE_TO_SETTLING"

    settling = take(shared, queue, CY)
    opened = shared.open_entry(settling, CY)
    assert opened.entry.dispute.coded_by == {"J44.9": "ada", "R50.9": "ben"}
    assert opened.prediction.to_decide == ("J44.9", "R50.9")
    assert refusal(work, shared, settling, CY, "reject J44.9", "finish") == "UNDECIDED"
    work(shared, settling, CY, "accept R50.9", "finish")
    assert final_codes(shared, queue) == [("I10", "E03.9", "R50.9")]
    assert shared.queue(queue).finished == 1

    report = shared.team.second_coding(queue)
    assert (report.drawn, report.to_settle, report.settled) == (1, 0, 1)
    assert report.pairs == [Agreement(("ada", "ben"), notes=1, identical_notes=0, on_codes=4 / 6)]


@on_sqlite_alone
def test_a_lead_may_give_the_settling_to_one_of_the_two(shared):
    queue, _, second = coded_once(shared, "add J44.9")
    work(shared, second, BEN, "finish")
    (settling,) = rows(shared, queue)
    assert refusal(work, shared, settling.entry, ADA, "accept J44.9") == "CODED_BEFORE"
    shared.team.assign(queue, [settling.entry], "ada", "lead")
    work(shared, take(shared, queue, ADA), ADA, "accept J44.9", "finish")
    assert final_codes(shared, queue) == [("I10", "J44.9")]


@on_sqlite_alone
def test_the_share_is_drawn_exactly_and_lowering_it_keeps_what_is_begun(shared):
    queue, entries = queue_of(shared, 10)
    for entry in entries:
        work(shared, entry, ADA, "finish")
    shared.team.draw_for_second_coding(queue, 0.3)
    assert [row.round for row in rows(shared, queue)] == [Round.SECOND] * 3
    begun = take(shared, queue, BEN)
    work(shared, begun, BEN, "add J44.9")
    shared.team.draw_for_second_coding(queue, 0)
    assert [row.entry for row in rows(shared, queue)] == [begun]
    assert len(final_codes(shared, queue)) == 9


@on_sqlite_alone
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_whatever_people_do_each_note_ends_with_one_coding_that_stands(shared, seed):
    chance = random.Random(seed)
    queue, _ = queue_of(shared, 3)
    shared.team.draw_for_second_coding(queue, 1)
    for _ in range(60):
        step = chance.choice(["finish", "finish", "undo", "add J44.9", "reject J44.9"])
        person = chance.choice([ADA, BEN, CY])
        try:
            work(shared, chance.randint(1, 9), person, step)
        except ExauditError:
            continue
        finished = [note.note_id for note in shared.finished_notes(queue)]
        assert len(finished) == len(set(finished)) == shared.queue(queue).finished

    while left := rows(shared, queue, State.OPEN):
        newcomer = Caller(f"newcomer {left[0].entry}", ADA.rights)
        work(shared, left[0].entry, newcomer, "reject J44.9", "finish")
    assert sorted(note.note_id for note in shared.finished_notes(queue)) == ["n0", "n1", "n2"]


@on_sqlite_alone
def test_settling_keeps_the_marked_words_of_the_codes_that_stay(shared):
    queue, (first,) = queue_of(shared, 1)
    shared.team.draw_for_second_coding(queue, 1)
    work(shared, first, ADA, "accept I10", "add J44.9", evidence_start=6, evidence_end=9)
    work(shared, first, ADA, "finish")
    work(shared, take(shared, queue, BEN), BEN, "finish")
    work(shared, take(shared, queue, CY), CY, "reject J44.9", "finish")
    (settled,) = shared.finished_notes(queue)
    assert [(span.label, span.start) for span in settled.evidence] == [("I10", 6)]
