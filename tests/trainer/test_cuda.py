"""What a GPU computes, against what the CPU does. These tests run only where PyTorch finds a CUDA device."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from exaudit.corpora.generated import generate_notes
from exaudit.corpora.writing import write_splits
from exaudit.model.blade import Blade
from exaudit.model.loading import load_model
from exaudit.model.vocabulary import PADDING_ID, padded
from exaudit.notes.corpus import read_test
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.blade.network import MultiBlade
from exaudit_trainer.task.presets import PRESETS
from tests.support import TINY, train_tiny
from tests.support.encoders import save_tiny_encoder

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")]

CPU = Settings(device="cpu", threads=1)
CUDA = Settings(device="cuda", threads=1)


@pytest.fixture(autouse=True)
def tiny_preset(monkeypatch):
    """Enough filters that a batch shares its dropout, as the default preset's do."""
    monkeypatch.setitem(PRESETS, "default", replace(TINY, filters={1: 512, 3: 256, 4: 128, 5: 128}, learning_rate=1e-2))
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture(scope="module")
def one_label(tmp_path_factory):
    """Generated notes whose only label says that they mention a fall."""
    notes = [
        replace(note, text=f"{note.text[:200]} {'He fell.' if number % 2 else 'He walks.'}", evidence=())
        for number, note in enumerate(generate_notes(120, seed=3))
    ]
    notes = [replace(note, labels=("fall",) if note.text.endswith("fell.") else ()) for note in notes]
    folder = tmp_path_factory.mktemp("one-label")
    write_splits(folder, {"train": notes[:80], "dev": notes[80:100], "test": notes[100:]}, [])
    return folder


def released_bundle(path):
    folder = ModelFolder(path)
    return folder.bundle(folder.release().model_version)


def assert_devices_agree(bundle, texts):
    on_cpu, on_gpu = (load_model(bundle, settings) for settings in (CPU, CUDA))
    for text in texts:
        expected = on_cpu.score_text(text)
        found = on_gpu.score_text(text)
        np.testing.assert_allclose(found.logits, expected.logits, atol=2e-3, rtol=1e-3)
        suggested = expected.logits > 0
        np.testing.assert_array_equal(found.focus_tokens[suggested], expected.focus_tokens[suggested])
        if bundle.settings.has_exemplars:
            tokens = expected.focus_tokens
            np.testing.assert_allclose(found.exemplars(tokens), expected.exemplars(tokens), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("phase", ["base", "fine-tuning", "fine-tuning on the best labels"])
def test_a_step_has_the_same_loss_and_gradients(phase):
    torch.manual_seed(0)
    embeddings = torch.randn(500, 12)
    embeddings[PADDING_ID] = 0
    network = MultiBlade(embeddings, {1: 40, 3: 300, 5: 70}, labels=9).double()
    notes = [torch.from_numpy(padded(np.random.default_rng(size).integers(2, 500, size))) for size in (1, 30, 700)]
    targets = (torch.rand(3, 9) < 0.4).double()

    def step(device):
        moved = copy.deepcopy(network).to(device)
        batch = ([note.to(device) for note in notes], targets.to(device))
        if phase == "base":
            loss = moved.base_loss(*batch)
        else:
            loss = moved.fine_tune_losses(*batch, labels=9 if phase == "fine-tuning" else 4).mean()
        return loss, torch.autograd.grad(loss, list(moved.parameters()), materialize_grads=True)

    torch.testing.assert_close(step("cuda"), step("cpu"), check_device=False)


@pytest.mark.parametrize("words", [1, 255, 257, 5000, 20_000])
def test_a_note_of_any_length_has_the_same_winning_windows(shared_folder, words):
    bundle = released_bundle(shared_folder)
    ids = np.random.default_rng(words).integers(1, len(bundle.vocabulary), words)
    expected, found = (Blade(bundle, settings).network.pool(ids) for settings in (CPU, CUDA))
    np.testing.assert_allclose(found.values, expected.values, atol=1e-4)
    is_active = expected.values > 0
    np.testing.assert_array_equal(found.starts[is_active], expected.starts[is_active])


def test_a_seed_gives_one_model_that_learns_as_much_as_on_the_cpu(corpus, tmp_path):
    preset = PRESETS["default"]
    on_cpu = train_tiny(corpus, tmp_path / "cpu", CPU, preset=preset)
    first, second = (train_tiny(corpus, tmp_path / name, CUDA, preset=preset) for name in ("first", "second"))
    assert first.model_version == second.model_version
    assert first.dev_micro_f1 == pytest.approx(on_cpu.dev_micro_f1, abs=0.05)
    assert_devices_agree(released_bundle(tmp_path / "first"), [note.text for note in read_test(corpus)])


def test_an_audit_shows_the_same_precedents(run, corpus, folder):
    def neighbours(device):
        lines = run("audit", folder, corpus / "test.jsonl", "--json", "--device", device).out.splitlines()
        labels = [label for line in lines for label in json.loads(line)["labels"]]
        return [(label["label"], shown["note_id"]) for label in labels for shown in label["neighbors"]]

    expected = neighbours("cpu")
    assert expected
    assert neighbours("cuda") == expected


@pytest.mark.parametrize(
    ("method", "has_encoder"), [("multi-blade", True), ("infocal", False), ("infocal", True), ("bert", True)]
)
def test_each_other_model_trains_and_scores_as_on_the_cpu(run, one_label, tmp_path, method, has_encoder):
    encoder = ["--encoder", save_tiny_encoder(tmp_path / "encoder")] if has_encoder else []
    flags = ["--method", method, "--epochs", 2, "--device", "cuda", *encoder]
    outcome = run("train", one_label, "--out", tmp_path / "model", *flags)
    assert outcome.code == 0, outcome.err
    assert_devices_agree(released_bundle(tmp_path / "model"), [note.text for note in read_test(one_label)])


def test_every_rival_learns(run, corpus):
    outcome = run("compare", corpus, "--epochs", 5, "--fine-tune-epochs", 2, "--json", "--device", "cuda")
    assert outcome.code == 0, outcome.err
    assert all(row["micro_auc"] > 0.6 for row in json.loads(outcome.out)["methods"])
