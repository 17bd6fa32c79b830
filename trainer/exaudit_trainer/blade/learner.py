"""Training the network: a base phase, then min-max + combined fine-tuning. Each phase keeps its best epoch on dev."""

import copy
from enum import IntEnum
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from exaudit.errors import WrongState
from exaudit.model.arrays import Floats
from exaudit_trainer.blade.heads import FOLDED_RATE
from exaudit_trainer.blade.network import MultiBlade
from exaudit_trainer.common import metrics
from exaudit_trainer.common.dataset import Dataset
from exaudit_trainer.common.loop import Learner, Schedule, Step, descend
from exaudit_trainer.common.matrices import on_disk
from exaudit_trainer.task.presets import Preset
from exaudit_trainer.task.task import Choices

MIN_FILTERS_TO_DROP_BY_BATCH = 1000
"""A smaller network is quick as it is, and one draw of its dropout would decide too much of a step."""
AVERAGINGS_PER_EPOCH = 100
"""A long epoch updates the moving average about this often, and not at every step."""
DEV_BATCHES_AT_ONCE = 4
"""Dev is read in larger batches, whose notes share more of their words' products."""


class Phase(IntEnum):
    BASE = 0
    FINE_TUNING = 1

    @property
    def stage(self) -> str:
        return "base training" if self is Phase.BASE else "fine-tuning"


class BladeLearner(Learner):
    """One phase of training. If the preset asks for it, dev is measured on a moving average of the weights."""

    def __init__(
        self, network: MultiBlade, phase: Phase, train: Dataset, dev: Dataset, choices: Choices, work: Path
    ) -> None:
        super().__init__()
        preset = choices.preset
        network.local_head.fold()
        network.global_head.fold()
        # Shared dropout makes a step noisier, which the moving average evens out. The paper's presets have neither.
        is_large = len(network.bias) >= MIN_FILTERS_TO_DROP_BY_BATCH
        network.drops_by_batch = is_large and bool(preset.averaged_epochs)
        self.network = network
        self.averaged = copy.deepcopy(network) if preset.averaged_epochs else network
        self.optimizers = [_make_optimizer(network, preset)]
        self.schedule = Schedule(
            stage=phase.stage,
            examples=len(train),
            batch_size=preset.batch_size,
            max_epochs=preset.base_epochs if phase is Phase.BASE else preset.fine_tune_epochs,
            patience=preset.patience,
            seeds=(choices.seed, int(phase)),
        )
        self._phase = phase
        self._train = train
        self._dev = dev
        self._preset = preset
        self._work = work

    def learn(self, step: Step) -> Tensor:
        loss = descend(self.optimizers[0], self._loss(step))
        if self.averaged is not self.network:
            self._update_average(step.number)
        return loss

    def measure_dev(self, epochs_done: int) -> float | None:
        preset = self._preset
        is_base = self._phase is Phase.BASE
        if is_base and epochs_done <= preset.curriculum_epochs:
            return None  # some labels are still untrained
        logits = predict(self.averaged, self._dev, DEV_BATCHES_AT_ONCE * preset.batch_size, self._work, base=is_base)
        if preset.select_by_precision_at:
            return metrics.precision_at(self._dev.gold, logits, preset.select_by_precision_at)
        return metrics.micro_average_precision(self._dev.gold, logits)

    def measured_module(self) -> nn.Module:
        return self.averaged

    def on_divergence(self, step: Step) -> None:
        raise WrongState(
            "LOSS_DIVERGED",
            f"The loss is not finite in epoch {step.epoch + 1} of {self._phase.stage}; "
            "the last good checkpoint is kept. Train into a new folder with another --seed or --preset.",
        )

    def finish(self) -> None:
        """Give the network the phase's best weights, and make it ready for the next phase."""
        self.network.load_state_dict(self.averaged.state_dict())
        self.optimizers[0].zero_grad()
        self.optimizers[0].state.clear()
        self.network.local_head.unfold()
        self.network.global_head.unfold()
        if self._phase is Phase.BASE:
            self.network.start_fine_tuning()

    def _loss(self, step: Step) -> Tensor:
        preset = self._preset
        notes, targets = self._train.batch(step.examples, self.network.embeddings.device)
        if self._phase is Phase.FINE_TUNING:
            return self.network.fine_tune_losses(notes, targets, preset.token_loss_labels).mean()
        in_curriculum = step.epoch < preset.curriculum_epochs
        return self.network.base_loss(notes, targets, preset.curriculum_labels if in_curriculum else None)

    @torch.no_grad()
    def _update_average(self, steps_done: int) -> None:
        interval = max(1, self.schedule.steps_per_epoch // AVERAGINGS_PER_EPOCH)
        if steps_done % interval:
            return
        # Early on the window is shorter, so that the phase's first weights are soon forgotten.
        full_window = self._preset.averaged_epochs * self.schedule.steps_per_epoch
        window = max(1.0, min(full_window, steps_done / 4))
        share = 1 - (1 - 1 / window) ** interval
        for average, weight in zip(self.averaged.parameters(), self.network.parameters(), strict=True):
            if weight.grad is not None:
                average.lerp_(weight, share)


def _make_optimizer(network: MultiBlade, preset: Preset) -> torch.optim.Optimizer:
    heads = [*network.local_head.parameters(), *network.global_head.parameters()]
    others = [weight for weight in network.parameters() if all(weight is not own for own in heads)]
    groups: list[dict[str, Any]] = [{"params": others}, {"params": heads, "lr": FOLDED_RATE * preset.learning_rate}]
    if preset.optimizer == "adadelta":
        return torch.optim.Adadelta(groups, lr=preset.learning_rate)
    return torch.optim.Adam(groups, lr=preset.learning_rate, fused=True)


@torch.no_grad()
def predict(network: MultiBlade, data: Dataset, batch_size: int, work: Path, base: bool = False) -> Floats:
    """Return the logits [notes, labels] of the fine-tuned model, or of the base model."""
    network.eval()
    logits = network.base_logits if base else network
    batches = data.batches(range(len(data)), batch_size, network.embeddings.device)
    return on_disk((row for notes, _ in batches for row in logits(notes).cpu().numpy()), work)
