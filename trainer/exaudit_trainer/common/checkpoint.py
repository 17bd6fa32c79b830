"""The state of an unfinished training run, kept for `--resume`."""

import hashlib
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from exaudit.errors import WrongState
from exaudit.notes.note import text_digest
from exaudit.storage.files import make_private_folder, replacing
from exaudit.storage.formats import damaged
from exaudit_trainer.task.task import Task

FORMAT = 3
"""A run resumes only from a checkpoint of this format. Raise it whenever what the loop saves changes."""
SavedState = dict[str, Any]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str
    """A hash of the notes and of every choice that affects the weights."""

    @classmethod
    def of_task(cls, task: Task, work: Path, *further_choices: object) -> Self:
        """Name the checkpoint in the folder `work` that only this task, with these choices, may resume from."""
        splits = [[(text_digest(note.text), note.labels) for note in notes] for notes in (task.train, task.dev)]
        fingerprint = hashlib.sha256(repr((task.choices, splits, *further_choices)).encode()).hexdigest()
        return cls(work / "checkpoint.pt", fingerprint)

    def save(self, **state: Any) -> None:
        make_private_folder(self.path.parent)
        with replacing(self.path) as file:
            torch.save({"format": FORMAT, "fingerprint": self.fingerprint, **state}, file)

    def load(self, resume: bool) -> SavedState | None:
        """Return the state to go on from, or None to start afresh."""
        if not self.path.exists():
            return None
        start_again = f"delete {self.path} to start again"
        if not resume:
            raise WrongState(
                "TRAINING_UNFINISHED", f"An earlier run did not finish; add --resume to go on, or {start_again}."
            )
        try:
            state: SavedState = torch.load(self.path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            raise damaged(self.path, "delete it to start again") from None
        if state.get("format") != FORMAT:
            raise WrongState(
                "CHECKPOINT_MISMATCH",
                f"Another version of exaudit began the unfinished run; finish it with that version, or {start_again}.",
            )
        if state.get("fingerprint") != self.fingerprint:
            raise WrongState(
                "CHECKPOINT_MISMATCH",
                f"The unfinished run had other notes or options; repeat its command with --resume, or {start_again}.",
            )
        return state
