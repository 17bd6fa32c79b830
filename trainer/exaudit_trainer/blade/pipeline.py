"""From a task to a model folder that can be served: the model, its folds, the precedents and the index."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from exaudit.index.stores import check_store
from exaudit.messages import Provenance
from exaudit.observability.progress import Progress, no_progress
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.blade.encoder_input import EncoderInput
from exaudit_trainer.blade.folds import Folds
from exaudit_trainer.blade.training import BladeTraining, PhaseCallback
from exaudit_trainer.common.devices import prepare_torch
from exaudit_trainer.common.encoder import FrozenEncoder
from exaudit_trainer.common.publishing import TrainedModel, TrainingSummary, train_and_publish
from exaudit_trainer.task.task import Task


def train_blade(
    task: Task,
    out: Path,
    settings: Settings,
    resume: bool = False,
    progress: Progress = no_progress,
    after_phase: PhaseCallback | None = None,
    folds: int | None = None,
    encoder: FrozenEncoder | None = None,
) -> TrainingSummary:
    """Train multi-BLADE into the model folder `out`. Whatever can be refused is refused before `out` is touched."""
    encoder_input = EncoderInput(encoder, ModelFolder(out, settings).training) if encoder else None
    training = BladeTraining(task, settings, progress, encoder_input)
    cross_validation = Folds(task, folds, settings, progress, encoder_input) if folds else None
    check_store(settings)

    def train(folder: ModelFolder) -> TrainedModel:
        model = training.run(folder.training, resume, after_phase)
        if cross_validation:
            model = replace(model, content=cross_validation.add_to(model.content, folder.training, resume))
        folder.precedents.record(task.train, Provenance.TRAINED)
        folder.precedents.record([*task.dev, *task.reserved], Provenance.HELD_OUT)
        return model

    prepare_torch(settings)
    with encoder_input.sharing() if encoder_input else nullcontext():
        return train_and_publish(train, out, settings, progress)
