"""`exaudit train` and `exaudit evaluate`: the one seam between the runtime and the trainer."""

from dataclasses import asdict
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any

import typer

from exaudit.cli.arguments import AsJson, Data, Device, Folder
from exaudit.cli.reading import reads_notes
from exaudit.cli.terminal import complain, print_json, print_table, progress_bars, say
from exaudit.errors import missing_extra
from exaudit.notes.options import DEFAULT_READING, Reading
from exaudit.progress import Progress

if TYPE_CHECKING:
    from exaudit.settings import Settings


class Method(StrEnum):
    MULTI_BLADE = "multi-blade"


class Split(StrEnum):
    TEST = "test"
    DEV = "dev"
    ALL = "all"


def require_trainer() -> None:
    if not all(map(find_spec, ("torch", "gensim", "onnx", "sklearn"))):
        raise missing_extra("train")


@reads_notes
def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to make, or to add a model to.")],
    top_labels: Annotated[int | None, typer.Option(min=1, help="Learn only this many of the commonest labels.")] = None,
    drop_unlabelled: Annotated[
        bool, typer.Option("--drop-unlabelled", help="Leave out notes that have none of the learnt labels.")
    ] = False,
    preset: Annotated[str, typer.Option(help="default, paper-top50 or paper-full.")] = "default",
    method: Annotated[Method, typer.Option(help="The kind of model.")] = Method.MULTI_BLADE,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the split and the weights.")] = 0,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most epochs of base training.")] = None,
    fine_tune_epochs: Annotated[int | None, typer.Option(min=1, help="The most epochs of fine-tuning.")] = None,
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
    from exaudit_trainer import training  # last, so that a mistake above is reported without waiting for torch

    choices = training.Choices(recipe, seed, top_labels, drop_unlabelled)
    try:
        with progress_bars() as progress:
            trained = training.train(corpus, out, choices, settings, resume, progress)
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
    from exaudit_trainer import training
    from exaudit_trainer.presets import find_preset

    choices = training.Choices(find_preset("default", base_epochs=10, fine_tune_epochs=10), seed)
    training.train(read_corpus(data, seed), out, choices, settings, progress=progress)


@reads_notes
def evaluate(
    folder: Folder,
    data: Data,
    split: Annotated[
        Split | None, typer.Option(help="The default is test, or all of a file that training never saw.")
    ] = None,
    model: Annotated[str, typer.Option(metavar="VERSION", help="A model other than the released one.")] = "",
    device: Device = None,
    as_json: AsJson = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Measure a model and the audit's decision rules on the test split."""
    require_trainer()
    from exaudit.index.folder import ModelFolder
    from exaudit.settings import read_settings
    from exaudit_trainer import evaluation

    with progress_bars() as progress:
        figures = evaluation.evaluate(
            ModelFolder.existing(folder), data, read_settings(device=device), model, split, progress, reading
        )
    for warning in figures["warnings"]:
        complain(warning, kind="warning")
    if as_json:
        print_json(figures)
    else:
        _print_figures(figures)


def _print_figures(figures: dict[str, Any]) -> None:
    say("Model {model_version} on {notes:,} notes ({split}), {labels:,} labels\n".format_map(figures))
    rules = figures["rules"]
    ranking = {"model": figures, "exa": rules["exa"]}
    print_table(
        ["ranking", "macro AUC", "micro AUC", "MAP", *(f"P@{k}" for k in figures["precision_at"])],
        ([name, f["macro_auc"], f["micro_auc"], f["map"], *f["precision_at"].values()] for name, f in ranking.items()),
    )
    say()
    columns = ["precision", "recall", "f1", "macro_precision", "macro_recall", "macro_f1", "macro_f1_caml"]
    print_table(
        ["rule", "micro P", "micro R", "micro F1", "macro P", "macro R", "macro F1", "CAML F1"],
        ([name, *(row[column] for column in columns)] for name, row in rules.items()),
    )
    hit_rate = figures["evidence_hit_rate"]
    say("\nEvidence hit rate: " + ("none; the notes have no marked spans" if hit_rate is None else f"{hit_rate:.3f}"))
    nearest = (f"{count:,} {status.replace('_', ' ')}" for status, count in figures["nearest_status"].items())
    say("Nearest precedent of the suggested codes: " + ", ".join(nearest))
