"""Training learns from dev whether the site's coders assign the codes that a note only denies."""

import json
from dataclasses import replace

import pytest

import exaudit
from exaudit.corpora.generated import generate_notes
from exaudit.model.blade import Blade
from exaudit.notes.note import CodedNote
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.blade import finishing
from exaudit_trainer.common.habits import Habit, denied_codes
from tests.support import TINY, train_tiny, write_jsonl
from tests.support.keyword_model import make_keyword_model

DENIAL = "No evidence of pneumonia."


@pytest.mark.parametrize(
    ("coded", "not_coded", "suggested"), [(0, 0, False), (2, 0, False), (3, 6, True), (3, 7, False)]
)
def test_a_few_slips_do_not_make_a_habit(tmp_path, coded, not_coded, suggested):
    folder = ModelFolder(make_keyword_model(tmp_path / "model", withholds_denied=False))
    affirmed = CodedNote("Treated for pneumonia.", labels=("J18.9",))
    dev = [affirmed, *[CodedNote(DENIAL, labels=("J189",))] * coded, *[CodedNote(DENIAL)] * not_coded]
    counted = denied_codes(Blade(folder.bundle(), Settings()), dev)
    assert counted == Habit(coded + not_coded, coded, suggested)


def test_a_site_that_does_not_code_denials_gets_a_model_that_withholds_them(folder):
    settings = ModelFolder(folder).bundle().settings
    assert settings.language == "en"
    assert settings.withholds_denied
    with exaudit.load(folder) as model:
        assert model.score(DENIAL).labels == ()


@pytest.mark.slow
def test_a_site_that_codes_denials_keeps_them_and_is_told_so(tmp_path, run, monkeypatch):
    def with_every_pneumonia_coded(note):
        text = note.text + DENIAL if note.note_id.endswith(("0", "5")) else note.text
        labels = {*note.labels, "J18.9"} if "pneumonia" in text else set(note.labels)
        return {"text": text, "labels": sorted(labels)}

    write_jsonl(tmp_path / "train.jsonl", *map(with_every_pneumonia_coded, generate_notes(160, seed=1)))
    write_jsonl(tmp_path / "dev.jsonl", *map(with_every_pneumonia_coded, generate_notes(100, seed=2)))
    monkeypatch.setattr("exaudit_trainer.commands.request.find_preset", lambda *_: replace(TINY, reserves_dev=False))
    outcome = run("train", tmp_path, "--out", tmp_path / "model", "--label", "J18.9")
    assert "It suggests codes that a note only denies" in outcome.out
    audited = run("audit", tmp_path / "model", "-", "--json", stdin=DENIAL.encode())
    (label,) = json.loads(audited.out)["labels"]
    assert label["predicted"]
    assert label["verdict"] == "VERDICT_REJECT"


@pytest.mark.slow
def test_the_export_check_sees_the_bundle_that_is_kept(small_corpus, tmp_path, monkeypatch):
    checked = []
    monkeypatch.setattr(finishing, "check_export", lambda network, exported, texts: checked.append(exported))
    summary = train_tiny(small_corpus, tmp_path / "model", preset=replace(TINY, base_epochs=1, fine_tune_epochs=1))
    assert [model.model_version for model in checked] == [summary.model_version]
