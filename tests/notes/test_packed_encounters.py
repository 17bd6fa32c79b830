"""An encounter's notes go into one note, and come out again."""

from dataclasses import replace

from exaudit.messages import Column
from exaudit.notes.claims.packed import documents_of, is_packed
from exaudit.notes.note import MAX_CHARACTERS, CodedNote
from exaudit.notes.packed_encounters import DOCUMENTS_COLUMN, packed_encounters

FIRST = CodedNote("Cough.\n\nFever.", "n1", "p1", "e1", ("R05",), service_date="2025-10-02")
SECOND = CodedNote("Pneumonia.", "n2", "p1", "e1", ("J18.9", "R05"), service_date="2025-10-01")


def test_an_encounter_gives_its_notes_back_and_is_no_claim():
    (packed,) = packed_encounters([FIRST, SECOND])
    assert (packed.note_id, packed.labels, packed.service_date) == ("e1", ("R05", "J18.9"), "2025-10-02")
    assert [(part.note_id, part.text) for part in documents_of(packed)] == [("n1", FIRST.text), ("n2", SECOND.text)]
    assert not is_packed(packed)


def test_another_patients_note_and_one_with_no_encounter_stay_apart():
    alone = replace(SECOND, encounter_id="")
    packed = list(packed_encounters([FIRST, replace(SECOND, patient_id="p2"), alone]))
    assert [note.text for note in packed] == [alone.text, FIRST.text, SECOND.text]
    assert packed[0] == alone


def test_an_encounter_that_is_too_long_fails_alone():
    long = replace(SECOND, text="x" * MAX_CHARACTERS)
    bad, good = packed_encounters([FIRST, long, replace(FIRST, encounter_id="e2")])
    assert (bad.error.reason, good.note_id) == ("NOTE_TOO_LONG", "e2")


def test_a_column_that_lists_no_documents_leaves_the_note_whole():
    note = replace(FIRST, columns=(Column(DOCUMENTS_COLUMN, "two"),))
    assert documents_of(note) == [note]
