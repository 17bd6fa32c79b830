"""`exaudit train`."""

from dataclasses import asdict
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

import typer

from exaudit.cli.arguments import AsJson, Data, Device
from exaudit.cli.reading import reads_notes
from exaudit.cli.terminal import complain, print_json, progress_bars, say
from exaudit.errors import missing_extra
from exaudit.notes.options import DEFAULT_READING, Reading
from exaudit.progress import Progress

if TYPE_CHECKING:
    from exaudit.settings import Settings


TopLabels = Annotated[int | None, typer.Option(min=1, help="Learn only this many of the commonest labels.")]
DropUnlabelled = Annotated[
    bool, typer.Option("--drop-unlabelled", help="Leave out notes that have none of the learnt labels.")
]
PresetName = Annotated[str, typer.Option(help="default, paper-top50 or paper-full.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the split and the weights.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="The most epochs of base training.")]
FineTuneEpochs = Annotated[int | None, typer.Option(min=1, help="The most epochs of fine-tuning.")]


class Method(StrEnum):
    MULTI_BLADE = "multi-blade"


def require_trainer() -> None:
    if not all(map(find_spec, ("torch", "gensim", "onnx", "sklearn", "matplotlib"))):
        raise missing_extra("train")


@reads_notes
def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to make, or to add a model to.")],
    top_labels: TopLabels = None,
    drop_unlabelled: DropUnlabelled = False,
    preset: PresetName = "default",
    method: Annotated[Method, typer.Option(help="The kind of model.")] = Method.MULTI_BLADE,
    seed: Seed = 0,
    epochs: Epochs = None,
    fine_tune_epochs: FineTuneEpochs = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, max=20, help="Also train this many models, to judge each training note without it."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a run that was interrupted.")] = False,
    device: Device = None,
    as_json: AsJson = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Train a model, export it to ONNX and index its exemplars."""
    require_trainer()
    from exaudit.notes.corpus import read_corpus
    from exaudit.settings import read_settings
    from exaudit_trainer.presets import find_preset

    settings, recipe = read_settings(device=device), find_preset(preset, epochs, fine_tune_epochs)
    corpus = read_corpus(data, seed, reading, top_labels)
    from exaudit_trainer import run, training  # last, so that a mistake above is reported without waiting for torch

    task = run.make_task(corpus, run.Choices(recipe, seed, top_labels, drop_unlabelled))
    try:
        with progress_bars() as progress:
            trained = training.train(task, out, settings, resume, progress, folds=folds)
    except KeyboardInterrupt:
        complain("Repeat the command with --resume to go on from the last whole epoch.", kind="stopped")
        raise
    if as_json:
        print_json(asdict(trained))
        return
    say(
        f"Model {trained.model_version}: {trained.labels:,} labels from {trained.train_notes:,} notes; "
        f"micro-F1 {trained.dev_micro_f1:.3f} on {trained.dev_notes:,} dev notes."
    )
    if trained.released:
        say(f"It is the release. For its figures on test: exaudit evaluate {quote(str(out))} {quote(str(data))}")
    else:
        say(f"To release it: exaudit model activate {quote(str(out))} {trained.model_version}")


def train_demo_model(data: Path, out: Path, seed: int, settings: "Settings", progress: Progress) -> None:
    """The default recipe, cut short: generated notes are easy."""
    from exaudit.notes.corpus import read_corpus
    from exaudit_trainer import run, training
    from exaudit_trainer.presets import find_preset

    choices = run.Choices(find_preset("default", base_epochs=10, fine_tune_epochs=10), seed)
    training.train(run.make_task(read_corpus(data, seed), choices), out, settings, progress=progress)
