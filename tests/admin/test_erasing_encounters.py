"""A note is erased by its own id, though a queue holds it inside its encounter."""

from contextlib import closing

import pytest

from exaudit.admin.erasure import erase_text
from exaudit.engine import Engine
from exaudit.messages import Provenance
from exaudit.notes.note import CodedNote, text_digest
from exaudit.notes.packed_encounters import packed_encounter
from exaudit.release.folder import ModelFolder
from exaudit.review.database import open_reviews
from exaudit.review.queues import Queues
from exaudit.settings import Settings
from tests.support.keyword_model import make_keyword_model

NOTES = [CodedNote("Known hypertension.", "first", "p", "e"), CodedNote("Bitten by a quokka.", "second", "p", "e")]


@pytest.mark.parametrize(("note_ids", "patient_ids", "barred"), [(["second"], [], NOTES[1:]), ([], ["p"], NOTES)])
def test_the_encounter_goes_from_the_queue_and_the_precedents(tmp_path, note_ids, patient_ids, barred):
    folder = ModelFolder(make_keyword_model(tmp_path / "model"))
    encounter = packed_encounter(NOTES)
    Queues(open_reviews(folder), folder.precedents).load("stays", False, "ada", [encounter], pytest.fail)
    folder.precedents.record([encounter], Provenance.ADDED)

    with closing(Engine(folder, Settings(threads=1))) as engine:
        erased = erase_text(engine, note_ids, patient_ids)
    assert (erased.forgotten, erased.removed_from_queues, erased.unmatched_ids) == (1, 1, 0)
    assert folder.precedents.forgotten_digests() == {text_digest(note.text) for note in (encounter, *barred)}
