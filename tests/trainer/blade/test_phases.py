"""The two phases of multi-BLADE's training."""

from dataclasses import replace

import pytest
import torch

from exaudit.errors import ExauditError
from exaudit.release.folder import ModelFolder
from exaudit_trainer.blade import learner
from exaudit_trainer.blade.network import MultiBlade
from tests.support import TINY, train_tiny


@pytest.mark.slow
def test_a_phase_stops_early_and_keeps_its_best_epoch(small_corpus, tmp_path, monkeypatch):
    figures = iter([0.1, 0.5, 0.2, 0.3, 0.9])
    measured_biases = []
    fine_tuned_from = []
    predict = learner.predict
    start_fine_tuning = MultiBlade.start_fine_tuning

    def record_measured(network, *arguments, **options):
        measured_biases.append(network.bias.tolist())
        return predict(network, *arguments, **options)

    def record_start(network):
        fine_tuned_from.append(network.bias.tolist())
        start_fine_tuning(network)

    monkeypatch.setattr(learner.metrics, "micro_average_precision", lambda gold, logits: next(figures))
    monkeypatch.setattr(learner, "predict", record_measured)
    monkeypatch.setattr(MultiBlade, "start_fine_tuning", record_start)
    train_tiny(small_corpus, tmp_path / "model", preset=replace(TINY, base_epochs=50, fine_tune_epochs=1, patience=2))
    assert len(measured_biases) == 5
    assert fine_tuned_from == [measured_biases[1]]


@pytest.mark.slow
def test_the_curriculum_comes_first_and_its_epochs_are_never_chosen(small_corpus, tmp_path, monkeypatch):
    trained, loss = [], MultiBlade.base_loss
    monkeypatch.setattr(MultiBlade, "base_loss", lambda *given: (trained.append(given[-1]), loss(*given))[1])
    preset = replace(TINY, base_epochs=3, fine_tune_epochs=1, curriculum_epochs=2, curriculum_labels=4, patience=1)
    train_tiny(small_corpus, tmp_path / "model", preset=replace(preset, batch_size=500, token_loss_labels=3))
    assert trained == [4, 4, None]


@pytest.mark.slow
def test_a_diverging_loss_stops_and_keeps_the_checkpoint(small_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(MultiBlade, "start_fine_tuning", lambda model: model.global_head.bias.data.fill_(torch.nan))
    with pytest.raises(ExauditError, match="not finite in epoch 1 of fine-tuning"):
        train_tiny(small_corpus, tmp_path / "model", preset=replace(TINY, base_epochs=1))
    assert (tmp_path / "model/training/checkpoint.pt").exists()
    assert ModelFolder(tmp_path / "model").model_versions() == []
