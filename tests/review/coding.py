"""What the people of a team do through `ReviewService`."""

import pytest

from exaudit.access.capacity import Gate
from exaudit.access.gated_engine import GatedEngine
from exaudit.access.rights import Caller, Right
from exaudit.access.trail import open_trail
from exaudit.admin.service import Admin
from exaudit.errors import ExauditError
from exaudit.notes.note import CodedNote
from exaudit.review.decisions import Action, State
from exaudit.review.queues import Order
from exaudit.review.released_model import ReleasedModel
from exaudit.review.service import ReviewService

LEAD = Caller("lead", frozenset(Right))
ADA, BEN, CY = (Caller(name, frozenset({Right.SCORE, Right.REVIEW})) for name in ("ada", "ben", "cy"))
on_sqlite_alone = pytest.mark.parametrize("any_state", ["sqlite"], indirect=True)


def review_service(engine):
    gated = GatedEngine(engine, Gate("test", places=1, queue_size=0), open_trail(engine.folder, engine.settings))
    return ReviewService(gated, ReleasedModel(engine.folder), Admin(engine).add_notes)


def queue_of(reviews, size):
    """Load notes whose one code the model agrees with. Return the queue's id and its entries' ids."""
    notes = [CodedNote(f"Known HTN. Visit {n}.", f"n{n}", f"p{n}", labels=("I10",)) for n in range(size)]
    queue = reviews.load_queue("ward.jsonl", notes, LEAD, pytest.fail)
    for person in (ADA, BEN, CY):
        reviews.welcome(person)
    return queue, [row.entry for row in rows(reviews, queue)]


def rows(reviews, queue, state=State.OPEN, words=""):
    return reviews.page(queue, state, Order.FILE, words=words).rows


def take(reviews, queue, person, after=None):
    return reviews.reservations.take_next(queue, person.name, Order.FILE, after)


def work(reviews, entry, person, *steps, **details):
    """Make decisions such as "add J44.9" and "finish", and return the entry as it then is."""
    stored = reviews.open_entry(entry, person).entry
    for step in steps:
        action, _, label = step.partition(" ")
        stored = reviews.decide(
            entry, person, Action(action), label=label, model_version="seen", revision=stored.revision, **details
        )
    return stored


def refusal(call, *arguments, **options):
    with pytest.raises(ExauditError) as raised:
        call(*arguments, **options)
    return raised.value.reason
