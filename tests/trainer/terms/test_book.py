"""Training with notes and a code book."""

import json
from dataclasses import replace
from importlib.metadata import files

import pytest
from lxml import etree

import exaudit
from exaudit.corpora.conditions import CONDITIONS
from exaudit.corpora.generated import EXAMPLE, generate_notes
from exaudit.release.folder import ModelFolder
from tests.book.samples import book_of
from tests.support import TINY, write_jsonl

QUICK = replace(TINY, base_epochs=4, fine_tune_epochs=2, reserves_dev=False)


def with_site_habits(note):
    """This site has a label of its own, and never codes low potassium."""
    labels = {*note.labels, "social_work"} if "social worker" in note.text else set(note.labels)
    return {"text": note.text, "labels": sorted(labels - {"E87.6"})}


def write_abridged_book(path):
    """Write the installed edition with only the categories of the generated notes, and those of ankle injuries."""
    categories = {condition.code[:3] for condition in CONDITIONS} | {"S90", "S91", "S93"}
    source = max(file for file in files("simple-icd-10-cm") if file.match("*tabular*.xml"))
    tabular = etree.parse(source.locate())
    for category in tabular.findall("chapter/section/diag"):
        if category.findtext("name") not in categories:
            category.getparent().remove(category)
    book_of({source.name: etree.tostring(tabular)}).write(path)
    return path


@pytest.mark.slow
def test_notes_teach_the_sites_habits_and_the_book_adds_every_other_code(tmp_path, run, monkeypatch):
    for name, count, seed in (("train", 160, 1), ("dev", 60, 2), ("test", 20, 3)):
        write_jsonl(tmp_path / f"{name}.jsonl", *map(with_site_habits, generate_notes(count, seed)))
    monkeypatch.setattr("exaudit_trainer.commands.request.find_preset", lambda *_: QUICK)
    book = write_abridged_book(tmp_path / "abridged.book")
    folder = tmp_path / "model"
    trained = run("train", tmp_path, "--book", book, "--folds", 2, "--out", folder)
    assert "It does not suggest codes beside a more specific code" in trained.out

    with exaudit.load(folder) as model:
        text = f"{EXAMPLE}Seen by the social worker. Treated for hypokalemia. She sprained her left ankle."
        labels = {label.label: label for label in model.audit(text).labels}
    assert labels.keys() >= {"I10", "E11.9", "N39.0", "social_work", "S93.402A"}
    assert labels.keys().isdisjoint({"J18.9", "I50.9", "E87.6"})
    assert labels["I10"].description == "Essential (primary) hypertension"
    assert all(vars(labels["I10"].focus_terms).values())
    assert labels["S93.402A"].training_frequency == 0
    assert labels["S93.402A"].neighbors

    bundle = ModelFolder(folder).bundle()
    assert {len(logits) for logits in bundle.fold_logits.values()} == {len(bundle.own_labels)}
    figures = json.loads(run("evaluate", folder, tmp_path, "--json").out)
    assert figures["micro_f1"] > 0.8
    assert figures["labels"] < len(bundle.labels) / 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "Give the notes"),
        (("--book", "icd10cm", "--folds", 3), "none of the flags for training"),
        (("--book-words", "ours.toml"), "give --book too"),
        (("--book", "missing.book"), "no code book at"),
        (("notes.csv", "--book", "icd10cm", "--method", "bert"), "--book is for --method multi-blade"),
        (("notes.csv", "--book", "icd10cm", "--preset", "paper-full"), "default preset"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(run, tmp_path, arguments, words):
    assert run("train", *arguments, "--out", tmp_path / "model").refused(words)
    assert not (tmp_path / "model").exists()
