"""A model that is made from a code book and no notes."""

import json
import sqlite3
from contextlib import closing

import pytest

import exaudit
from exaudit.corpora.generated import generate_notes
from exaudit.messages import Billing, Status, Verdict
from tests.support import copy_folder, write_jsonl

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model(shared_book_folder, tmp_path_factory):
    with exaudit.load(copy_folder(shared_book_folder, tmp_path_factory.mktemp("open") / "model")) as opened:
        yield opened


def codes(model, text, **options):
    return {label.label for label in model.score(text, **options).labels}


def test_training_names_the_edition_and_what_it_lacks(shared_book_folder):
    printed = shared_book_folder.with_name("printed.txt").read_text()
    assert "74,719 labels" in printed
    assert "ICD-10-CM April 2026" in printed
    assert "`exaudit book get` would add" in printed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sprained her left ankle. Known HTN and type 2 diabetes. No fever.", {"S93.402A", "I10", "E11.9"}),
        ("Acute on chronic systolic heart failure. The heart failure improved.", {"I50.23"}),
        ("Hypertension. Chronic diastolic heart failure.", {"I11.0", "I50.32"}),
        ("Her mother had colon cancer.", {"Z80.0"}),
        ("Her roommate has colon cancer.", set()),
        ("Call if you develop pneumonia.", set()),
    ],
)
def test_it_suggests_what_a_coder_would(model, text, expected):
    assert codes(model, text) == expected


def test_a_code_comes_with_its_words_and_its_entry(model):
    text = "Yesterday she sprained her left ankle."
    result = model.audit(text, bill=["s93402a"])
    (label,) = result.labels
    assert [span.text for span in label.evidence] == ["sprained her left ankle"]
    assert "sprain" in label.book_entry.lower()
    assert label.focus_terms.book == label.focus.score
    assert label.billing == Billing.SUPPORTED
    assert label.verdict == Verdict.REVIEW
    assert result.book_release == "ICD-10-CM April 2026"


def test_a_code_that_another_excludes_says_why_it_is_not_suggested(model):
    labels = model.audit("Type 1 diabetes. Type 2 diabetes.", bill=["E10.9", "E11.9"]).labels
    (label,) = [label for label in labels if not label.predicted]
    assert label.reason_codes[0] == "GIVES_WAY"
    assert "NOT_SUGGESTED" not in label.reason_codes


def test_a_denial_of_part_of_an_entry_denies_it(model):
    assert not any(code.startswith("S82") for code in codes(model, "Left ankle pain, no fracture."))


def test_a_date_outside_the_book_gets_a_warning(model):
    assert model.score("Known HTN.", service_date="2026-09-30").warnings == ()
    result = model.score("Known HTN.", service_date="2026-10-01")
    assert [label.label for label in result.labels] == ["I10"]
    assert "outside the model's code book" in result.warnings[0]


def test_coded_notes_become_precedents_at_once_and_then_prove_a_guarantee(shared_book_folder, tmp_path, run):
    folder = copy_folder(shared_book_folder, tmp_path / "model")
    notes = [{"id": note.note_id, "text": note.text, "labels": note.labels} for note in generate_notes(300, seed=3)]
    assert run("index", "add", folder, write_jsonl(tmp_path / "coded.jsonl", *notes)).code == 0
    assert run("index", "calibrate", folder).code == 0
    with exaudit.load(folder) as model:
        (label,) = model.audit("Known HTN, on lisinopril.", target_precision=0.8).labels
    nearest = {neighbor.status: neighbor for neighbor in label.neighbors}
    assert nearest[Status.TRUE_POSITIVE].snippet.text == "HTN"
    assert nearest[Status.TRUE_POSITIVE].logit > 0 > nearest[Status.TRUE_NEGATIVE].logit
    assert label.verdict == Verdict.ACCEPT

    status = json.loads(run("index", "status", folder, "--json").out)
    assert 10 < len(status["labels"]) < 200
    (catalogue,) = folder.glob("indexes/*/ledger.sqlite")
    with closing(sqlite3.connect(catalogue)) as connection:
        (stored_logits,) = connection.execute("SELECT count(*) FROM book_logits").fetchone()
    assert len(notes) < stored_logits < 200 * len(notes)
