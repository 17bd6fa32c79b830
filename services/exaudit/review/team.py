"""Sharing out a queue: who is on the team, who has which notes, and how a lead changes that."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, insert, select, update

from exaudit.errors import InvalidInput
from exaudit.review import second_coding
from exaudit.review.agreement import SecondCoding, second_coding_of
from exaudit.review.database import ASSIGNMENTS, DECISIONS, ENTRIES, PEOPLE, now
from exaudit.review.decisions import Action, Round, State
from exaudit.review.queues import require_active
from exaudit.review.reservations import UNRESERVED
from exaudit.storage.database import Database, in_batches

_IS_UNFINISHED = ENTRIES.c.state != State.FINISHED


@dataclass(frozen=True)
class Workload:
    """How many of a queue's entries one person has, for each reason."""

    person: str
    reserved: int = 0
    assigned: int = 0
    held: int = 0
    finished: int = 0


class Team:
    def __init__(self, database: Database) -> None:
        self._database = database

    def people(self) -> list[str]:
        with self._database.reading() as connection:
            return sorted(connection.scalars(select(PEOPLE.c.name)), key=str.casefold)

    def add_person(self, person: str) -> None:
        """Remember a person, so that a lead can give them notes."""
        if person in self.people():
            return
        with self._database.writing() as connection:
            if not _is_known(connection, person):
                connection.execute(insert(PEOPLE), {"name": person})

    def assign(self, queue: int, entry_ids: Sequence[int], person: str, lead: str) -> int:
        """Give entries to `person`, taking them from whoever has them, and return how many are now theirs.

        A finished entry is passed over, and so is either coding of a note whose other coding is theirs. They can be
        given its settling, since a team of two has no third person.
        """
        would_not_be_blind = second_coding.has_coded_another_round(person) & (ENTRIES.c.round != Round.SETTLING)
        allowed = select(ENTRIES.c.entry).where(ENTRIES.c.queue == queue, _IS_UNFINISHED, ~would_not_be_blind)
        assigned = 0
        with self._database.writing() as connection:
            require_active(connection, queue)
            if not _is_known(connection, person):
                raise InvalidInput("UNKNOWN_PERSON", "Nobody of that name has opened the queues; ask them to.")
            for batch in in_batches(entry_ids):
                chosen = connection.scalars(allowed.where(ENTRIES.c.entry.in_(batch))).all()
                change = update(ENTRIES).where(ENTRIES.c.entry.in_(chosen))
                connection.execute(change.values(assignee=person))
                connection.execute(change.where(ENTRIES.c.reserved_by != person).values(UNRESERVED))
                _record(connection, "assign", dict.fromkeys(chosen, person), lead)
                assigned += len(chosen)
        return assigned

    def take_back(self, queue: int, entry_ids: Sequence[int], lead: str) -> int:
        """End the entries' assignments and reservations, and return how many had one. Their decisions stay."""
        is_taken = (ENTRIES.c.assignee != "") | (ENTRIES.c.reserved_until > now())
        taken = select(ENTRIES.c.entry, ENTRIES.c.assignee, ENTRIES.c.reserved_by).where(
            ENTRIES.c.queue == queue, is_taken
        )
        freed = 0
        with self._database.writing() as connection:
            require_active(connection, queue)
            for batch in in_batches(entry_ids):
                rows = connection.execute(taken.where(ENTRIES.c.entry.in_(batch)))
                people = {row.entry: row.assignee or row.reserved_by for row in rows}
                connection.execute(update(ENTRIES).where(ENTRIES.c.entry.in_(people)).values(assignee="", **UNRESERVED))
                _record(connection, "take_back", people, lead)
                freed += len(people)
        return freed

    def entries_of(self, queue: int, person: str) -> list[int]:
        """Return the entries that are assigned to `person`, or that they have open."""
        if not person:
            raise InvalidInput("BAD_OPTION", "Name the entries to take back, or the person who has them.")
        is_theirs = (ENTRIES.c.assignee == person) | (ENTRIES.c.reserved_by == person)
        with self._database.reading() as connection:
            return list(connection.scalars(select(ENTRIES.c.entry).where(ENTRIES.c.queue == queue, is_theirs)))

    def draw_for_second_coding(self, queue: int, share: float) -> None:
        with self._database.writing() as connection:
            require_active(connection, queue)
            second_coding.draw(connection, queue, share)

    def second_coding(self, queue: int) -> SecondCoding:
        return second_coding_of(self._database, queue)

    def workloads(self, queue: int) -> list[Workload]:
        def last_to(action: Action) -> ColumnElement[str]:
            people = select(DECISIONS.c.who).where(DECISIONS.c.entry == ENTRIES.c.entry, DECISIONS.c.action == action)
            return people.order_by(DECISIONS.c.decision.desc()).limit(1).scalar_subquery()

        people_by_reason = {
            "reserved": select(ENTRIES.c.reserved_by).where(ENTRIES.c.reserved_until > now()),
            "assigned": select(ENTRIES.c.assignee).where(ENTRIES.c.assignee != ""),
            "held": select(last_to(Action.HOLD)).where(ENTRIES.c.state == State.HELD),
            "finished": select(last_to(Action.FINISH)).where(ENTRIES.c.state == State.FINISHED),
        }
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        with self._database.reading() as connection:
            for reason, people in people_by_reason.items():
                for person in connection.scalars(people.where(ENTRIES.c.queue == queue)):
                    counts[person][reason] += 1
        return [Workload(person, **counts[person]) for person in sorted(counts, key=str.casefold)]


def _is_known(connection: Connection, person: str) -> bool:
    return connection.scalar(select(PEOPLE.c.name).where(PEOPLE.c.name == person)) is not None


def _record(connection: Connection, action: str, person_by_entry: dict[int, str], lead: str) -> None:
    rows = [
        {"entry": entry, "action": action, "person": person, "who": lead, "time": now()}
        for entry, person in person_by_entry.items()
    ]
    if rows:
        connection.execute(insert(ASSIGNMENTS), rows)
