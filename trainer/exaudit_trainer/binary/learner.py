"""What training InfoCal and training BERT have in common. Both keep the epoch with the best AUC on dev."""

from abc import abstractmethod
from pathlib import Path

from exaudit.errors import WrongState
from exaudit.model.arrays import Bools, Floats
from exaudit.observability.progress import Progress
from exaudit_trainer.common import metrics
from exaudit_trainer.common.loop import Learner, Step

MAX_GRADIENT_NORM = 1.0


class BinaryLearner(Learner):
    def __init__(self, dev_gold: Bools) -> None:
        super().__init__()
        self._dev_gold = dev_gold

    @abstractmethod
    def dev_logits(self) -> Floats:
        """Return one logit for each dev note."""

    @abstractmethod
    def export(self) -> dict[str, bytes]:
        """Return the model's parts of a bundle, by file name."""

    def prepare(self, work: Path, progress: Progress) -> None:
        """Make what a run needs in the folder `work`, whether it is fresh or resumed."""

    def pretrain(self, progress: Progress) -> None:
        """Learn whatever a fresh run needs before its first epoch."""

    def measure_dev(self, epochs_done: int) -> float:
        return metrics.micro_auc(self._dev_gold, self.dev_logits())

    def on_divergence(self, step: Step) -> None:
        raise WrongState(
            "LOSS_DIVERGED", "The loss is not finite; train into a new folder with a lower --learning-rate."
        )
