"""Writing patient data to disk: private to the owner, and either whole or absent after a crash."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from exaudit.errors import Damaged, WrongState


def make_private_folder(path: Path) -> None:
    if not path.is_dir():
        make_private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def sync_folder(path: Path) -> None:
    """Make a rename inside `path` durable. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is written in full."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with open(draft, "xb", opener=open_private) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def check_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise WrongState(
            "FORMAT_TOO_NEW", f"{path} has format {found} and this exaudit reads up to {newest}; upgrade exaudit."
        )


def damaged(path: Path, fix: str = "restore it from a backup") -> Damaged:
    return Damaged("STORAGE_DAMAGED", f"{path} is missing or damaged; {fix}.")


class Record(BaseModel):
    """A small JSON file with a format version."""

    model_config = ConfigDict(frozen=True)
    newest_format: ClassVar[int] = 1
    fix: ClassVar[str] = "restore it from a backup"

    format: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = path.read_bytes()
            check_format(path, Record.model_validate_json(content).format, cls.newest_format)
            return cls.model_validate_json(content)
        except (FileNotFoundError, ValidationError):
            raise damaged(path, cls.fix) from None

    def write(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(self.model_dump_json(indent=1).encode() + b"\n")
