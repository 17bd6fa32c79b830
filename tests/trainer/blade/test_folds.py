"""Training with folds on small, odd corpora gives a model or a clear refusal."""

import random
from dataclasses import replace

import pytest

import exaudit
from tests.support import TINY, train_tiny, write_jsonl

pytestmark = pytest.mark.slow

WORDS = ["fever", "cough", "no", "pain", "rash", "mother", "had", "with"]
QUICK = replace(TINY, filters={1: 4, 3: 2}, embedding_size=4, base_epochs=1, fine_tune_epochs=1)


def odd_notes(rng, count, labels):
    """Notes may repeat, lack codes, share a patient, or have words and codes that no other note has."""
    notes = []
    for number in range(count):
        words = rng.choices([*WORDS, f"rare{rng.random()}"], k=rng.randint(1, 5))
        text = rng.choice(notes)["text"] if notes and rng.random() < 0.2 else " ".join(words)
        codes = rng.sample(labels, rng.randint(0, len(labels)))
        notes.append({"text": text, "labels": codes, "patient_id": rng.choice(["", f"p{number}", "shared"])})
    return notes


@pytest.mark.parametrize("seed", range(16))
def test_folds_give_a_model_or_a_clear_refusal(tmp_path, seed, monkeypatch):
    monkeypatch.setattr("exaudit_trainer.terms.phrases.scorer.MIN_STEPS", 10)
    rng = random.Random(seed)
    labels = [f"C{number}" for number in range(rng.choice([1, 2, 4, 70]))]
    write_jsonl(tmp_path / "train.jsonl", *odd_notes(rng, rng.randint(2, 12), labels))
    write_jsonl(tmp_path / "dev.jsonl", *odd_notes(rng, rng.randint(1, 4), labels))
    try:
        train_tiny(tmp_path, tmp_path / "model", folds=rng.randint(2, 3), preset=replace(QUICK, phrases=seed % 4 > 0))
    except exaudit.ExauditError as refusal:
        if refusal.reason not in {"TOO_FEW_NOTES", "NO_LABELS"}:
            raise
        return
    with exaudit.load(tmp_path / "model") as model:
        assert model.audit("fever with cough", top_k=1).labels
