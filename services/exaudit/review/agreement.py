"""How well a queue's first and second coders agree."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import func, select

from exaudit.review.database import ENTRIES
from exaudit.review.decisions import Round, State
from exaudit.review.entries import Dispute, first_entries_with, read_rounds
from exaudit.review.second_coding import are_both_finished, dispute_between, finisher_of
from exaudit.storage.database import Database


@dataclass(frozen=True)
class Agreement:
    coders: tuple[str, ...]
    """The two people, or none for the whole queue."""
    notes: int
    identical_notes: int
    on_codes: float | None
    """Of all the codes that either coder gave, the share that the other gave too. None if neither gave any.

    This is positive specific agreement. Kappa would be the same figure, since nearly all codes are given by neither.
    """


@dataclass(frozen=True)
class SecondCoding:
    drawn: int
    to_settle: int
    settled: int
    overall: Agreement
    pairs: list[Agreement]


def second_coding_of(database: Database, queue: int) -> SecondCoding:
    count = select(func.count()).where(ENTRIES.c.queue == queue)
    settlings = count.where(ENTRIES.c.round == Round.SETTLING)
    with database.reading() as connection:
        drawn = connection.execute(count.where(ENTRIES.c.is_drawn == 1)).scalar_one()
        to_settle = connection.execute(settlings.where(ENTRIES.c.state != State.FINISHED)).scalar_one()
        settled = connection.execute(settlings.where(ENTRIES.c.state == State.FINISHED)).scalar_one()
        first_entries = connection.scalars(first_entries_with(Round.SECOND, queue)).all()

    by_pair: dict[tuple[str, ...], list[Dispute]] = defaultdict(list)
    for first_entry in first_entries:
        with database.reading() as connection:  # one long reading would keep coders from saving
            rounds = read_rounds(connection, first_entry)
        if are_both_finished(rounds):
            codings = (rounds[Round.FIRST], rounds[Round.SECOND])
            by_pair[tuple(sorted(map(finisher_of, codings)))].append(dispute_between(*codings))
    overall = _agreement((), [dispute for disputes in by_pair.values() for dispute in disputes])
    pairs = [_agreement(coders, by_pair[coders]) for coders in sorted(by_pair)]
    return SecondCoding(drawn, to_settle, settled, overall, pairs)


def _agreement(coders: tuple[str, ...], disputes: list[Dispute]) -> Agreement:
    matched = 2 * sum(len(dispute.agreed) for dispute in disputes)
    given = matched + sum(len(dispute.coded_by) for dispute in disputes)
    return Agreement(
        coders=coders,
        notes=len(disputes),
        identical_notes=sum(not dispute.coded_by for dispute in disputes),
        on_codes=matched / given if given else None,
    )
