"""Training the methods of a comparison, all on one task."""

import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from exaudit.model.loading import load_model
from exaudit.observability.progress import Progress
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.binary.options import BinaryOptions
from exaudit_trainer.binary.training import BinaryTraining, require_one_label, train_binary
from exaudit_trainer.common.devices import prepare_torch
from exaudit_trainer.common.logits import logits_of
from exaudit_trainer.evaluation.contender import Contender, Predictions
from exaudit_trainer.rivals.bag_of_words import train_bag_of_words
from exaudit_trainer.rivals.linear import train_linear
from exaudit_trainer.rivals.names import ATTENTION, BAG_OF_WORDS, FOR_ONE_LABEL, METHODS, RATIONALES, STAGES
from exaudit_trainer.rivals.neural import AttentionTraining
from exaudit_trainer.rivals.stages import train_stages
from exaudit_trainer.task.task import Task

_TRAIN_ATTENTION: dict[str, Callable[[AttentionTraining], Contender | None]] = {
    "leam": AttentionTraining.leam,
    "caml": AttentionTraining.caml,
    "dr-caml": AttentionTraining.dr_caml,
}


def train_methods(
    task: Task,
    methods: Collection[str],
    out: Path | None,
    settings: Settings,
    progress: Progress,
    options: BinaryOptions | None = None,
) -> dict[str, Contender]:
    """Train each of `methods` that applies to the task. With `out`, the models that can be served are kept there."""
    prepare_torch(settings)
    if set(FOR_ONE_LABEL) & set(methods):
        require_one_label(task)
    trained = _train_servable(task, methods, out, settings, progress, options or BinaryOptions())
    for name in BAG_OF_WORDS:
        if name in methods:
            trained[name] = train_bag_of_words(name, task, settings.threads)
    if "linear" in methods:
        trained["linear"] = train_linear(task, progress)
    if set(ATTENTION) & set(methods):
        trained |= _train_attention(task, methods, settings, progress)
    return {name: trained[name] for name in (*FOR_ONE_LABEL, *METHODS) if name in methods and name in trained}


def _train_servable(
    task: Task,
    methods: Collection[str],
    out: Path | None,
    settings: Settings,
    progress: Progress,
    options: BinaryOptions,
) -> dict[str, Contender]:
    # These are made first, so that an encoder which cannot be loaded is no late surprise.
    binary = {
        name: BinaryTraining(task, name, _options_for(name, methods, options), settings, progress)
        for name in RATIONALES
        if name in methods
    }
    if not out:  # state on a server would outlive the temporary folder
        settings = settings.model_copy(update={"qdrant_url": None, "database_url": None})
    trained: dict[str, Contender] = {}
    with _kept_or_temporary(out, settings) as folder:
        folder.check_usable()
        if set(STAGES) & set(methods):
            trained.update(zip(STAGES, train_stages(task, folder.path, settings, progress), strict=True))
        for name, training in binary.items():
            trained[name] = _train_and_load(training, folder, settings)
    return trained


def _options_for(name: str, methods: Collection[str], options: BinaryOptions) -> BinaryOptions:
    """Beside BERT, InfoCal is the paper's, which reads no encoder."""
    return replace(options, encoder=None) if name == "infocal" and "bert" in methods else options


@contextmanager
def _kept_or_temporary(out: Path | None, settings: Settings) -> Iterator[ModelFolder]:
    if out:
        yield ModelFolder(out, settings)
    else:
        with tempfile.TemporaryDirectory() as temporary:
            yield ModelFolder(Path(temporary))


def _train_and_load(training: BinaryTraining, folder: ModelFolder, settings: Settings) -> Contender:
    started = time.perf_counter()
    summary = train_binary(training, folder.path, settings)
    model = load_model(folder.bundle(summary.model_version), settings)
    return Contender(lambda notes: Predictions(logits_of(model, notes)), time.perf_counter() - started)


def _train_attention(
    task: Task, methods: Collection[str], settings: Settings, progress: Progress
) -> dict[str, Contender]:
    training = AttentionTraining(task, settings.device, progress)
    trained = {name: _TRAIN_ATTENTION[name](training) for name in ATTENTION if name in methods}
    return {name: contender for name, contender in trained.items() if contender}
