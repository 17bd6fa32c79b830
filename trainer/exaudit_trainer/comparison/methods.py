"""Trains the methods that were asked for."""

import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from exaudit.index.folder import ModelFolder
from exaudit.progress import Progress
from exaudit.settings import Settings
from exaudit_trainer.comparison.contender import Contender
from exaudit_trainer.comparison.linear import train_linear
from exaudit_trainer.comparison.neural import AttentionTrainer
from exaudit_trainer.comparison.stages import train_stages
from exaudit_trainer.run import Task
from exaudit_trainer.training import prepare_torch

ATTENTION: dict[str, Callable[[AttentionTrainer], Contender | None]] = {
    "leam": AttentionTrainer.leam,
    "caml": AttentionTrainer.caml,
    "dr-caml": AttentionTrainer.dr_caml,
}
STAGES = ("cnn", "cnn-minmax", "multi-blade")
METHODS = ("linear", *ATTENTION, *STAGES)


def train_methods(
    task: Task, methods: Collection[str], out: Path | None, settings: Settings, progress: Progress
) -> dict[str, Contender]:
    """In the order of METHODS, less any that does not apply. With `out`, multi-BLADE's model folder is kept."""
    prepare_torch(settings)
    trained: dict[str, Contender | None] = {}
    if out:
        ModelFolder(out).check_usable()
        trained.update(zip(STAGES, train_stages(task, out, settings, progress), strict=True))
    elif set(STAGES) & set(methods):
        with tempfile.TemporaryDirectory() as work:
            # A collection on a Qdrant server would outlive the folder.
            embedded = settings.model_copy(update={"qdrant_url": None})
            trained.update(zip(STAGES, train_stages(task, Path(work), embedded, progress), strict=True))
    if "linear" in methods:
        trained["linear"] = train_linear(task, progress)
    if asked := [name for name in ATTENTION if name in methods]:
        trainer = AttentionTrainer(task, settings.device, progress)
        trained |= {name: ATTENTION[name](trainer) for name in asked}
    return {name: contender for name in METHODS if name in methods and (contender := trained[name])}
