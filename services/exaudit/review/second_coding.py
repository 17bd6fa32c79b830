"""Second coding: some notes are coded again by another person, blind, and a third person settles any differences.

Each coding is an entry of its own, with its own decisions, so that reserving, undoing and erasing work on it as on any
other. A lead's draw sets `is_drawn` on some first entries. When one is finished it gains a second entry, and if the two
end with different codes it gains a settling entry, whose `dispute` says how they differ. An entry `is_provisional`
when its codes do not stand for the note: a second entry always is, and a first is unless the second agrees with it.
"""

import json
import math
import random
from collections.abc import Mapping
from dataclasses import asdict, replace

from sqlalchemy import ColumnElement, Connection, exists, func, insert, select, update

from exaudit.errors import PermissionDenied, WrongState
from exaudit.notes.codes import code_key
from exaudit.review.database import DECISIONS, ENTRIES, QUEUES, TEXTS, delete_entries
from exaudit.review.decisions import Round, State
from exaudit.review.entries import (
    HAS_A_DECISION,
    Dispute,
    Entry,
    first_entries_with,
    read_rounds,
    store_prediction,
    update_of,
)
from exaudit.storage.database import in_batches

_COPIED = ("queue", "digest", "note_id", "patient_id", "encounter_id", "assigned", "service_date", "other_columns")


def draw(connection: Connection, queue: int, share: float) -> None:
    """Choose that share of the queue's notes at random, rounding up. A second coding that has begun is kept."""
    of_the_queue = ENTRIES.c.queue == queue
    firsts = select(ENTRIES.c.entry).where(of_the_queue, ENTRIES.c.round == Round.FIRST)
    seconds = select(ENTRIES.c.first_entry).where(of_the_queue, ENTRIES.c.round == Round.SECOND)
    notes = set(connection.scalars(firsts))
    drawn = set(connection.scalars(firsts.where(ENTRIES.c.is_drawn == 1)))
    begun = set(connection.scalars(seconds.where(HAS_A_DECISION)))

    wanted = max(math.ceil(round(share * len(notes), 6)), len(begun))
    chance = random.SystemRandom()
    if wanted >= len(drawn):
        _add_to_the_draw(connection, chance.sample(sorted(notes - drawn), wanted - len(drawn)))
    else:
        _take_from_the_draw(connection, chance.sample(sorted(drawn - begun), len(drawn) - wanted))
    connection.execute(update(QUEUES).where(QUEUES.c.queue == queue).values(second_coding_share=share))


def _add_to_the_draw(connection: Connection, first_entries: list[int]) -> None:
    for batch in in_batches(first_entries):
        is_in_batch = ENTRIES.c.entry.in_(batch)
        connection.execute(update(ENTRIES).where(is_in_batch).values(is_drawn=1))
        finished = select(ENTRIES.c.entry).where(is_in_batch, ENTRIES.c.state == State.FINISHED)
        for first_entry in connection.scalars(finished).all():
            advance(connection, first_entry)


def _take_from_the_draw(connection: Connection, first_entries: list[int]) -> None:
    for batch in in_batches(first_entries):
        delete_entries(connection, ENTRIES.c.first_entry.in_(batch))
        connection.execute(update(ENTRIES).where(ENTRIES.c.entry.in_(batch)).values(is_drawn=0, is_provisional=0))


def advance(connection: Connection, first_entry: int) -> None:
    """Begin whichever round a note now needs, and record whether its first coding stands."""
    if not connection.scalar(select(ENTRIES.c.is_drawn).where(ENTRIES.c.entry == first_entry)):
        return
    rounds = read_rounds(connection, first_entry)
    first = rounds[Round.FIRST]
    if Round.SECOND not in rounds and _is_finished(first):
        _begin_round(connection, first, Round.SECOND)

    dispute = dispute_between(first, rounds[Round.SECOND]) if are_both_finished(rounds) else None
    if dispute and dispute.coded_by and Round.SETTLING not in rounds:
        _begin_round(connection, first, Round.SETTLING, dispute)
    is_confirmed = dispute is not None and not dispute.coded_by
    connection.execute(update_of(first_entry).values(is_provisional=int(not is_confirmed)))


def _begin_round(connection: Connection, first: Entry, new_round: Round, dispute: Dispute | None = None) -> None:
    copied = select(*(ENTRIES.c[name] for name in _COPIED)).where(ENTRIES.c.entry == first.entry_id)
    is_settling = new_round == Round.SETTLING
    row = {
        **connection.execute(copied).mappings().one(),
        "round": new_round,
        "first_entry": first.entry_id,
        "is_provisional": int(not is_settling),
        "was_sent": int(is_settling and (first.is_indexed or first.is_changed_since_sent)),
        "dispute": json.dumps(asdict(dispute)) if dispute else None,
    }
    entry_id = connection.execute(insert(ENTRIES).returning(ENTRIES.c.entry), row).scalar_one()
    connection.execute(insert(TEXTS), {"entry": entry_id, "text": first.note.text})
    if first.prediction:
        to_decide = tuple(dispute.coded_by) if dispute else first.prediction.to_decide
        store_prediction(connection, entry_id, replace(first.prediction, to_decide=to_decide))


def dispute_between(first: Entry, second: Entry) -> Dispute:
    """Compare two finished codings. Two spellings of one code are no difference."""
    in_both = set(map(code_key, first.outcome.codes)) & set(map(code_key, second.outcome.codes))
    agreed = tuple(label for label in first.outcome.codes if code_key(label) in in_both)
    coded_by = {
        label: finisher_of(entry)
        for entry in (first, second)
        for label in entry.outcome.codes
        if code_key(label) not in in_both
    }
    return Dispute(agreed, dict(sorted(coded_by.items())), (*first.outcome.evidence, *second.outcome.evidence))


def finisher_of(entry: Entry) -> str:
    last = entry.outcome.last
    return last.who if last else ""


def are_both_finished(rounds: Mapping[Round, Entry]) -> bool:
    return Round.SECOND in rounds and _is_finished(rounds[Round.FIRST]) and _is_finished(rounds[Round.SECOND])


def rounds_open_to(connection: Connection, entry: Entry, person: str) -> list[Entry]:
    """Return the codings of the entry's note that `person` may see along with it. Raise if they may not see the entry.

    Until both codings are finished, whoever has worked on one cannot see the other, and a finished one is shown only to
    its authors, since anyone else might become the other coder.
    """
    rounds = read_rounds(connection, entry.first_entry)
    if Round.SECOND not in rounds or are_both_finished(rounds):
        return list(rounds.values())
    other = rounds[Round.SECOND if entry.round == Round.FIRST else Round.FIRST]
    if not entry.has_decision_by(person) and (_is_finished(entry) or other.has_decision_by(person)):
        raise PermissionDenied(
            "CODED_BLIND", "Two people are coding this note apart; you can see this coding once both have finished."
        )
    return [entry]


def require_unsettled(connection: Connection, entry: Entry) -> None:
    """Refuse a change to either of two codings that differ, since their agreement is now a matter of record."""
    settling = select(ENTRIES.c.entry).where(ENTRIES.c.first_entry == entry.first_entry)
    if entry.round != Round.SETTLING and connection.scalar(settling.where(ENTRIES.c.round == Round.SETTLING)):
        raise WrongState("GONE_TO_SETTLING", "The note's two codings differ, so only its settling can change it now.")


def has_coded_another_round(person: str) -> ColumnElement[bool]:
    """Make the condition that `person` has a decision on another coding of an entry's note."""
    other = ENTRIES.alias()
    first_entry = func.coalesce(ENTRIES.c.first_entry, ENTRIES.c.entry)
    is_of_the_note = (other.c.entry == first_entry) | (other.c.first_entry == first_entry)
    is_theirs = (DECISIONS.c.entry == other.c.entry) & (DECISIONS.c.who == person)
    return exists().where(is_of_the_note, other.c.entry != ENTRIES.c.entry, is_theirs).correlate(ENTRIES)


def notes_still_blind(connection: Connection, queue: int) -> set[int]:
    """Return the first entries of the notes whose two codings may not yet be seen together."""
    awaiting = select(ENTRIES.c.entry).where(
        ENTRIES.c.entry.in_(first_entries_with(Round.SECOND, queue)),
        ENTRIES.c.entry.not_in(first_entries_with(Round.SETTLING, queue)),
        ENTRIES.c.is_provisional == 1,
    )
    return set(connection.scalars(awaiting))


def _is_finished(entry: Entry) -> bool:
    return entry.outcome.state == State.FINISHED
