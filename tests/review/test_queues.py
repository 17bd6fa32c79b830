"""The order in which a queue's notes come."""

import random

import pytest

from exaudit.notes.note import CodedNote
from exaudit.release.folder import ModelFolder
from exaudit.review.database import ENTRIES, open_reviews
from exaudit.review.queues import Order, Queues
from exaudit.review.reservations import Reservations
from exaudit.settings import Settings


@pytest.mark.parametrize("order", Order)
def test_the_next_note_is_the_next_open_one_in_the_order_going_round(tmp_path, any_state, order):
    folder = ModelFolder(tmp_path, Settings(**any_state))
    folder.make()
    database = open_reviews(folder)
    queues = Queues(database, folder.precedents)
    queues.load("ward", False, "", [CodedNote(f"Note {number}") for number in range(30)], pytest.fail)
    chance = random.Random(0)
    entries = {entry: (chance.choice([None, 0, 0.5, 0.9]), chance.choice(["open", "held"])) for entry in range(1, 31)}
    with database.writing() as connection:
        for entry, (doubt, state) in entries.items():
            connection.execute(ENTRIES.update().where(ENTRIES.c.entry == entry).values(doubt=doubt, state=state))

    by_doubt = sorted(entries, key=lambda entry: 1 if entries[entry][0] is None else -entries[entry][0])
    in_order = by_doubt if order == Order.DOUBT else list(entries)
    for place, entry in enumerate(in_order):
        following = in_order[place + 1 :] + in_order[:place]
        expected = next(other for other in following if entries[other][1] == "open")
        assert Reservations(database).peek_next(entry, "ada", order) == expected
