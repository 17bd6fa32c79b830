"""`exaudit train`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

import typer

from exaudit.cli.arguments import AsJson, Device
from exaudit.cli.reading import flags_of, reads_notes
from exaudit.cli.terminal import complain, print_json, progress_bars, say
from exaudit.errors import InvalidInput, missing_extra
from exaudit.notes.options import DEFAULT_READING, Reading
from exaudit.observability.progress import Progress

if TYPE_CHECKING:
    from exaudit.settings import Settings
    from exaudit_trainer.commands.train import TrainingSummary


TopLabels = Annotated[int | None, typer.Option(min=1, help="Learn only this many of the commonest labels.")]
DropUnlabelled = Annotated[
    bool, typer.Option("--drop-unlabelled", help="Leave out notes that have none of the learnt labels.")
]
PresetName = Annotated[str, typer.Option(help="default, paper-top50 or paper-full.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the split and the weights.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="The most epochs; for multi-blade, of base training.")]
FineTuneEpochs = Annotated[int | None, typer.Option(min=1, help="The most epochs of fine-tuning.")]
OneLabel = Annotated[str, typer.Option("--label", metavar="CODE", help="Learn this label alone, as a binary task.")]
KeepShare = Annotated[
    float | None,
    typer.Option(min=0.01, max=0.9, help="InfoCal and BERT: the share of words in a rationale. The default is 0.1."),
]
Guider = Annotated[
    bool | None, typer.Option(help="InfoCal: whether to use the guider, as by default.", show_default=False)
]
LanguageModel = Annotated[bool | None, typer.Option("--language-model", help="InfoCal: favour runs of words.")]
Encoder = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A folder or a Hugging Face name. BERT fine-tunes it, and its default is Bio_ClinicalBERT. "
        "InfoCal and multi-blade read it frozen, and have none by default. `compare` gives multi-blade none.",
    ),
]
LearningRate = Annotated[float | None, typer.Option(min=1e-8, max=1, help="For InfoCal and BERT.")]

OptionalData = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[DATA]...", help="Coded notes: files or folders. With --book, optional."),
]
BookName = Annotated[
    str | None,
    typer.Option("--book", metavar="BOOK", help="A code book, or icd10cm. The model then knows all of its codes."),
]
BookWords = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Your own abbreviations and words for the book's entries; repeatable."),
]
_WITHOUT_NOTES = "A model from no notes takes --book icd10cm, and none of the flags for training."


class Method(StrEnum):
    MULTI_BLADE = "multi-blade"
    INFOCAL = "infocal"
    BERT = "bert"


def require_trainer() -> None:
    """Refuse, with the install command, if the `train` extra is missing."""
    if not all(map(find_spec, ("torch", "gensim", "onnx", "onnxscript", "sklearn", "xgboost", "matplotlib"))):
        raise missing_extra("train")


@reads_notes
def train(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to make, or to add a model to.")],
    data: OptionalData = None,
    with_corrections: Annotated[
        bool, typer.Option("--with-corrections", help="Also learn from the folder's added and reviewed notes.")
    ] = False,
    book: BookName = None,
    book_words: BookWords = None,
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
    label: OneLabel = "",
    keep_share: KeepShare = None,
    guider: Guider = None,
    language_model: LanguageModel = None,
    encoder: Encoder = None,
    learning_rate: LearningRate = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a run that was interrupted.")] = False,
    device: Device = None,
    as_json: AsJson = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Train a model, export it to ONNX and index its exemplars."""
    from exaudit.settings import read_settings

    settings = read_settings(device=device)
    if book_words and not book:
        raise InvalidInput("BAD_ARGUMENTS", "--book-words adds to a code book's words; give --book too.")
    if not data and not with_corrections:
        of_notes = (top_labels, drop_unlabelled, epochs, fine_tune_epochs, folds, label, keep_share, encoder, resume)
        if not book or any(of_notes) or (preset, method) != ("default", Method.MULTI_BLADE):
            raise InvalidInput("BAD_ARGUMENTS", f"Give the notes to train on, as DATA. {_WITHOUT_NOTES}")
        from exaudit_trainer.commands.train_from_book import train_from_book

        _report(train_from_book(book, book_words or (), out, settings, progress_bars), out, data, reading, as_json)
        return

    require_trainer()
    from exaudit_trainer.commands import train as command
    from exaudit_trainer.commands.request import TrainingRequest

    request = TrainingRequest(
        data=data or [],
        with_corrections=with_corrections,
        reading=reading,
        preset=preset,
        seed=seed,
        top_labels=top_labels,
        drop_unlabelled=drop_unlabelled,
        label=label,
        epochs=epochs,
        fine_tune_epochs=fine_tune_epochs,
        keep_share=keep_share,
        guider=guider,
        language_model=language_model,
        encoder=encoder,
        learning_rate=learning_rate,
    )
    trained = command.train(
        request, out, settings, _progress_with_resume_hint, method.value, folds, resume, book, book_words or ()
    )
    _report(trained, out, data, reading, as_json)


def _report(trained: "TrainingSummary", out: Path, data: list[Path] | None, reading: Reading, as_json: bool) -> None:
    if as_json:
        print_json(asdict(trained))
        return
    made = f"Model {trained.model_version}: {trained.labels:,} label{'' if trained.labels == 1 else 's'}"
    if trained.dev_micro_f1 is None:
        say(f"{made} from the code book alone. It accepts no code until coded notes prove a guarantee.")
    else:
        measured = f"micro-F1 {trained.dev_micro_f1:.3f} on {trained.dev_notes:,} dev notes"
        say(f"{made} from {trained.train_notes:,} notes{' and the code book' if trained.book else ''}; {measured}.")
    for sentence in (*trained.book, *_what_it_withholds(trained)):
        say(sentence)
    folder = quote(str(out))
    notes = quote(str(data[0])) if data and len(data) == 1 else "TEST_NOTES"
    if not trained.released:
        command = f"exaudit model compare {folder} released {trained.model_version} {notes}{flags_of(reading)}"
        say(f"To test it against the release: {command}")
        say(f"To release it: exaudit model activate {folder} {trained.model_version}")
    elif data:
        command = f"exaudit evaluate {folder} {notes}{flags_of(reading)}"
        say(f"It is the release. For its figures on test: {command}")
    else:
        say(f"It is the release. To try it: exaudit audit {folder} NOTE.txt")


def _what_it_withholds(trained: "TrainingSummary") -> Iterator[str]:
    """Say what the model does with each kind of code that the usual rules forbid, and why."""
    kinds = {
        "that a note only denies": trained.denied_codes,
        "beside a more specific code, or one that excludes them": trained.conflicting_codes,
    }
    if trained.language == "other":
        yield "The notes are neither English nor Spanish, so their denials are not read."
        del kinds["that a note only denies"]
    for kind, habit in kinds.items():
        if habit:
            choice = "suggests" if habit.suggested else "does not suggest"
            counts = f"{habit.coded:,} of {habit.found:,}"
            yield f"It {choice} codes {kind}: on dev, the coders assigned {counts} such codes."


@contextmanager
def _progress_with_resume_hint() -> Iterator[Progress]:
    """Show progress bars, and tell a user who interrupts training how to go on."""
    try:
        with progress_bars() as progress:
            yield progress
    except KeyboardInterrupt:
        complain("Repeat the command with --resume to go on from the last whole epoch.", kind="stopped")
        raise


def train_demo_model(data: Path, out: Path, seed: int, settings: "Settings", progress: Progress) -> None:
    """Train with the installed code book, the default preset and fewer epochs, since generated notes are easy."""
    from exaudit_trainer.commands import train as command
    from exaudit_trainer.commands.request import TrainingRequest

    request = TrainingRequest(data=[data], seed=seed, epochs=6, fine_tune_epochs=4)
    command.train(request, out, settings, lambda: nullcontext(progress), book="icd10cm")
