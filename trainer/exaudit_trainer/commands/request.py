"""The flags that `train` and `compare` share."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exaudit.errors import InvalidInput
from exaudit.notes.corpus import Corpus, read_corpus
from exaudit.notes.options import DEFAULT_READING, Reading
from exaudit.observability.progress import Progress
from exaudit_trainer.binary.options import BinaryOptions
from exaudit_trainer.task.presets import find_preset
from exaudit_trainer.task.task import Choices

ShowProgress = Callable[[], AbstractContextManager[Progress]]
"""Opens the progress display. It is open only while models train, so that warnings are printed outside it."""

_METHODS_OF_FLAG = {
    "folds": ("multi-blade",),
    "book": ("multi-blade",),
    "fine_tune_epochs": ("multi-blade", "cnn", "cnn-minmax"),
    "keep_share": ("infocal", "bert"),
    "guider": ("infocal",),
    "language_model": ("infocal",),
    "encoder": ("infocal", "bert"),
    "learning_rate": ("infocal", "bert"),
}


@dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    """Each field is the flag of that name. None means that the flag was not given."""

    data: Sequence[Path]
    with_corrections: bool = False
    reading: Reading = DEFAULT_READING
    preset: str = "default"
    seed: int = 0
    top_labels: int | None = None
    drop_unlabelled: bool = False
    label: str = ""
    epochs: int | None = None
    fine_tune_epochs: int | None = None
    keep_share: float | None = None
    guider: bool | None = None
    language_model: bool | None = None
    encoder: str | None = None
    learning_rate: float | None = None

    def choices(self) -> Choices:
        preset = find_preset(self.preset, self.epochs, self.fine_tune_epochs)
        return Choices(preset, self.seed, self.top_labels, self.drop_unlabelled, self.label)

    def read_corpus(self) -> Corpus:
        (source,) = self.data
        return read_corpus(source, self.seed, self.reading, self.top_labels)

    def binary_options(self, methods: Collection[str]) -> BinaryOptions:
        """Gather the flags of InfoCal and BERT, refusing one that none of `methods` takes."""
        flags: dict[str, Any] = {
            "keep_share": self.keep_share,
            "guider": self.guider,
            "language_model": self.language_model,
            "encoder": self.encoder,
            "learning_rate": self.learning_rate,
        }
        refuse_unused_flags(methods, **flags)
        given = {name: value for name, value in flags.items() if value is not None}
        return BinaryOptions(epochs=self.epochs, **given)


def refuse_unused_flags(methods: Collection[str], **flags: object) -> None:
    """Refuse a flag that was given and that none of `methods` takes, since it would be ignored."""
    for name, value in flags.items():
        if value is not None and not set(_METHODS_OF_FLAG[name]) & set(methods):
            flag = name.replace("_", "-")
            needed = " or ".join(_METHODS_OF_FLAG[name])
            raise InvalidInput("BAD_ARGUMENTS", f"--{flag} is for --method {needed}; add that, or leave it out.")
