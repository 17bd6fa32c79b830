"""The shortcuts of a training step, each against the step without it."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from exaudit.model.vocabulary import PADDING_ID
from exaudit.observability.progress import no_progress
from exaudit_trainer.blade import learner as learners
from exaudit_trainer.blade.learner import BladeLearner, Phase
from exaudit_trainer.blade.network import MultiBlade
from exaudit_trainer.common.checkpoint import Checkpoint
from exaudit_trainer.common.dataset import Dataset
from exaudit_trainer.common.loop import Step, descend, train_epochs
from exaudit_trainer.task.presets import PRESETS
from exaudit_trainer.task.task import Choices
from tests.support.plain_blade import plain_fine_tune_loss

LABELS = 5
RANDOM = np.random.default_rng(0)
NOTES = Dataset(
    [RANDOM.permutation(np.arange(2, 40))[:length] for length in (1, 9, 20, 14)],
    csr_array(RANDOM.random((4, LABELS)) < 0.4),
)
BATCH = NOTES.batch(range(len(NOTES)), torch.device("cpu"))


def make_network(dropout=0.0):
    torch.manual_seed(0)
    embeddings = torch.randn(40, 6)
    embeddings[PADDING_ID] = 0
    return MultiBlade(embeddings, {1: 7, 3: 6, 5: 3}, LABELS, dropout).double()


class FixedDropout(torch.nn.Module):
    def __init__(self, kept):
        super().__init__()
        self.scales = 2.0 * torch.isin(torch.arange(16), torch.tensor(kept))

    def forward(self, values):
        return values * self.scales


@pytest.mark.parametrize("kept", [[0, 2, 5, 8, 9, 12, 14], [1, 3, 15]], ids=["of each width", "none of width 3"])
def test_skipping_the_dropped_filters_changes_no_loss_or_gradient(kept):
    network = make_network()
    network.dropout = FixedDropout(kept)
    results = []
    for network.drops_by_batch in (False, True):
        loss = network.fine_tune_losses(*BATCH, labels=3).mean()
        results.append((loss, torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)))
    torch.testing.assert_close(*results)


def test_a_batch_shares_its_dropout_in_training_and_has_none_otherwise():
    network = make_network(dropout=0.5)
    network.bias.data.fill_(10)
    network.drops_by_batch = True
    is_dropped = network.pool(BATCH[0])[0] == 0
    assert is_dropped.any()
    assert (is_dropped == is_dropped[0]).all()
    assert network.eval().pool(BATCH[0])[0].all()


def test_a_batch_in_which_no_filter_fires_has_the_plain_loss():
    network = make_network()
    network.bias.data.fill_(-100)
    plain = plain_fine_tune_loss(network, *BATCH, labels=3)
    torch.testing.assert_close(network.fine_tune_losses(*BATCH, labels=3).mean(), plain)


@pytest.mark.parametrize(("name", "rate"), [("adam", 0.01), ("adadelta", 1.0)])
def test_folded_heads_learn_what_the_papers_heads_learn(name, rate, tmp_path):
    preset = replace(PRESETS["paper-top50"], optimizer=name, learning_rate=rate)
    network = make_network()
    plain = copy.deepcopy(network)
    optimizer = {"adam": torch.optim.Adam, "adadelta": torch.optim.Adadelta}[name](plain.parameters(), lr=rate)
    learner = BladeLearner(network, Phase.FINE_TUNING, NOTES, NOTES, Choices(preset), tmp_path)
    for number in range(1, 5):
        learner.learn(Step(range(len(NOTES)), 0, number, 0))
        descend(optimizer, plain_fine_tune_loss(plain, *BATCH, labels=LABELS))
    learner.finish()
    assert network.local_head.weight.shape == plain.local_head.weight.shape
    torch.testing.assert_close(network(BATCH[0]), plain(BATCH[0]), rtol=1e-5, atol=1e-5)


def test_a_long_epoch_averages_less_often_over_the_same_window(tmp_path):
    notes = Dataset(NOTES.ids * 4000, NOTES.gold)
    learner = BladeLearner(make_network(), Phase.BASE, notes, NOTES, Choices(PRESETS["default"]), tmp_path)
    learner.optimizers[0].param_groups[0]["lr"] = 0
    learner.network.bias.data.fill_(1)
    for number in range(10_001, 10_021):
        learner.learn(Step([0], 10, number, 0))
    window = 2 * learner.schedule.steps_per_epoch
    assert learner.averaged.bias[0].item() == pytest.approx(1 - (1 - 1 / window) ** 20)


def test_a_run_with_shared_dropout_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(learners, "MIN_FILTERS_TO_DROP_BY_BATCH", 0)

    def train(epochs, checkpoint=None):
        choices = Choices(replace(PRESETS["default"], fine_tune_epochs=epochs, batch_size=2))
        learner = BladeLearner(make_network(dropout=0.5), Phase.FINE_TUNING, NOTES, NOTES, choices, tmp_path)
        train_epochs(learner, no_progress, checkpoint, checkpoint and checkpoint.load(resume=True))
        assert learner.network.drops_by_batch
        return learner.state_dict()

    checkpoint = Checkpoint(tmp_path / "checkpoint.pt", "toy")
    train(1, checkpoint)
    torch.testing.assert_close(train(3, checkpoint), train(3), rtol=0, atol=0)
