"""`exaudit train`: from a corpus to a bundle, precedents and an index."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from exaudit.errors import WrongState
from exaudit.index.folder import ModelFolder
from exaudit.index.index import check_store
from exaudit.index.keeper import Keeper
from exaudit.messages import Provenance
from exaudit.model.bundle import BundleContent, write_bundle
from exaudit.progress import Progress, no_progress
from exaudit.settings import Settings
from exaudit_trainer.binary.run import BinaryRun
from exaudit_trainer.folds import Folds
from exaudit_trainer.run import Run, Task, Watcher


@dataclass(frozen=True)
class Trained:
    model_version: str
    released: bool
    labels: int
    train_notes: int
    dev_notes: int
    """Those that it was tuned on."""
    dev_micro_f1: float


def train(
    task: Task,
    out: Path,
    settings: Settings,
    resume: bool = False,
    progress: Progress = no_progress,
    watch: Watcher | None = None,
    folds: int | None = None,
) -> Trained:
    """Whatever can be refused is refused before `out` is touched."""
    run = Run(task, settings, progress)
    cross_validation = Folds(task, folds, settings, progress) if folds else None
    check_store(settings)

    def fit(folder: ModelFolder) -> tuple[BundleContent, float]:
        content, dev_micro_f1 = run.fit(folder.training, resume, watch)
        if cross_validation:
            content = cross_validation.add_to(content, folder.training, resume)
        folder.precedents.record(task.train, Provenance.TRAINED)
        folder.precedents.record([*task.dev, *task.reserved], Provenance.HELD_OUT)
        return content, dev_micro_f1

    return _publish(task, fit, out, settings, progress)


def train_binary(run: BinaryRun, out: Path, settings: Settings, resume: bool = False) -> Trained:
    """Such a model shows no precedents, so no note is stored."""
    return _publish(run.task, lambda folder: run.fit(folder.training, resume), out, settings, no_progress)


def _publish(
    task: Task,
    fit: Callable[[ModelFolder], tuple[BundleContent, float]],
    out: Path,
    settings: Settings,
    progress: Progress,
) -> Trained:
    prepare_torch(settings)
    folder = ModelFolder(out)
    folder.make()
    with folder.lock("training"):
        content, dev_micro_f1 = fit(folder)
        model_version = write_bundle(folder.bundles, content).model_version
        release = Keeper(folder, settings, progress).admit(model_version)
        shutil.rmtree(folder.training)
    released = release.model_version == model_version
    return Trained(model_version, released, len(task.labels), len(task.train), len(task.dev), dev_micro_f1)


def prepare_torch(settings: Settings) -> None:
    torch.set_num_threads(settings.threads)
    if settings.device == "cuda":
        if not torch.cuda.is_available():
            raise WrongState(
                "CUDA_UNAVAILABLE",
                "CUDA was asked for and PyTorch finds no device; install its CUDA build, or use --device cpu.",
            )
        # A seed gives one model only if sums on the GPU keep their order.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
