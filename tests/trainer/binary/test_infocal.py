"""InfoCal on weak evidence and over an encoder, and its released bundles."""

import json
import random
import tarfile
from pathlib import Path

import numpy as np
import pytest

from benchmarks.long_notes import generate_long_notes
from exaudit.model.binary.infocal import encode_rationale
from exaudit.model.bundle import Bundle
from exaudit.model.bundle_writer import write_bundle
from exaudit.model.loading import load_model
from exaudit.notes.corpus import Corpus
from exaudit.notes.note import CodedNote, MarkedSpan
from exaudit.observability.progress import no_progress
from exaudit.settings import Settings
from exaudit_trainer.binary.options import BinaryOptions
from exaudit_trainer.binary.training import BinaryTraining
from exaudit_trainer.binary.word_weights import ALL_NOTES, FOLDS, fold_word_weights
from exaudit_trainer.common.encoder import FrozenEncoder
from exaudit_trainer.common.metrics import micro_auc
from exaudit_trainer.task.task import Choices, make_task
from tests.support import TINY
from tests.support.encoders import tiny_encoder

FIXTURES = Path(__file__).parents[2] / "fixtures"
WORDS = [f"w{number}" for number in range(400)]


def weak_notes(count, seed):
    """Generate notes in which 40 of the 400 words lean one way or the other, and no word decides."""
    chance = random.Random(seed)
    notes = []
    for number in range(count):
        has_label = number % 2 == 0
        leaning = [3] * 20 + [1] * 20 if has_label else [1] * 20 + [3] * 20
        text = " ".join(chance.choices(WORDS, leaning + [2] * 360, k=100))
        notes.append(CodedNote(note_id=f"{seed}-{number}", text=text, labels=("risk",) if has_label else ()))
    return notes


@pytest.fixture(scope="module", params=[None, "tiny"], ids=["word2vec", "encoder"])
def model(request, tmp_path_factory):
    work = tmp_path_factory.mktemp("infocal")
    task = make_task(Corpus(weak_notes(160, seed=0), weak_notes(30, seed=1), {}), Choices(TINY))
    options = BinaryOptions(epochs=1, encoder=request.param)
    encoder = request.param and tiny_encoder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FrozenEncoder, "load", lambda name, settings, progress: encoder)
        trained = BinaryTraining(task, "infocal", options, Settings(threads=1), no_progress).run(work, resume=False)
    bundle = write_bundle(work, trained.content)
    assert bool(bundle.settings.encoder) == bool(request.param)
    return load_model(bundle, Settings(threads=1))


@pytest.mark.slow
def test_weak_evidence_adds_up_over_a_tenth_of_the_words(model):
    notes = weak_notes(80, seed=2)
    scored = [model.score_text(note.text) for note in notes]
    gold = np.array([bool(note.labels) for note in notes])
    assert micro_auc(gold, np.concatenate([one.logits for one in scored])) > 0.85
    assert np.mean([one.rationale for one in scored]) == pytest.approx(0.1, abs=0.03)


@pytest.mark.slow
def test_the_prediction_depends_on_the_kept_words_alone(model, monkeypatch):
    """The selector's choice is held fixed, while the text around the kept words changes."""
    text = weak_notes(1, seed=3)[0].text
    scored = model.score_text(text)
    kept = scored.rationale
    monkeypatch.setattr(model, "_keep_logits", lambda note, ids: np.where(kept, 1, -1).astype(np.float32))

    def logit_with_others_for(replaced):
        words = np.where(replaced, "fever ,", text.split()).tolist()
        return model.score_text(" ".join(words)).logits[0]

    assert logit_with_others_for(~kept) == scored.logits[0]
    assert logit_with_others_for(kept) != scored.logits[0]


@pytest.mark.slow
@pytest.mark.parametrize("text", ["w1", "unheard", "😀 " + "w399 " * 700])
def test_a_note_of_any_length_is_scored(model, text):
    assert np.isfinite(model.score_text(text).logits).all()


def test_the_encoder_is_shown_the_kept_words_alone():
    text = "No fever, but a  Cough."
    shown = []

    def encode(rationale, tokens):
        shown.append((rationale, [rationale[start:end] for start, end in tokens.spans]))
        return np.float32([[1], [2]])

    vectors = encode_rationale(encode, text, TINY.tokenizer(text), np.array([0, 1, 0, 0, 1], bool), size=1)
    assert vectors[:, 0].tolist() == [0, 1, 0, 0, 2]
    assert not encode_rationale(encode, text, TINY.tokenizer(text), np.zeros(5, bool), size=1).any()
    assert shown == [("fever Cough", ["fever", "Cough"])]


def test_a_notes_word_weights_come_from_other_notes():
    """Word 2 goes with the label and word 3 against it. Word 4 is only in the first note, and word 1 is unknown."""
    gold = np.arange(20) % 2 == 0
    notes = [np.array([1, 2] if has_label else [3]) for has_label in gold]
    notes[0] = np.array([2, 4])
    weights = fold_word_weights(notes, gold, np.arange(20) % FOLDS, words=5)
    assert np.sign(weights[ALL_NOTES]).tolist() == [0, 0, 1, -1, 1]
    assert np.sign(weights[0]).tolist() == [0, 0, 1, -1, 0]


def test_a_fold_that_holds_every_labelled_note_gets_no_weights():
    weights = fold_word_weights([np.array([2]), np.array([3])], np.array([True, False]), np.arange(2), words=4)
    assert not weights[:2].any()
    assert weights[ALL_NOTES].any()


def test_a_released_bundle_scores_as_it_did(tmp_path):
    with tarfile.open(FIXTURES / "infocal-bundle-3.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored = json.loads((tmp_path / "answers.json").read_text())
    scored = load_model(Bundle(tmp_path / stored["model_version"]), Settings()).score_text(stored["text"])
    assert scored.logits[0] == pytest.approx(stored["logit"], abs=1e-4)
    assert np.flatnonzero(scored.rationale).tolist() == stored["kept"]


def test_long_notes_are_seeded_and_leave_marked_sentences_out():
    marked = (MarkedSpan("resisting_cell_death", 6, 12),)
    growth = CodedNote(text="grows\nmarked\nlives", labels=("resisting_cell_death",), evidence=marked)
    abstracts = [growth, CodedNote(text="spreads", labels=("inducing_angiogenesis",))]
    notes = list(generate_long_notes(abstracts, "dev", count=6, seed=0))
    assert notes == list(generate_long_notes(abstracts, "dev", count=6, seed=0))
    assert {line for note in notes for line in note.text.split("\n")} == {"grows", "lives", "spreads"}
    assert [note.text.count("spreads") < 15 for note in notes] == [bool(note.labels) for note in notes]
