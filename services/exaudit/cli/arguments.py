"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from exaudit.errors import InvalidInput


class DeviceName(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


class Output(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    FHIR = "fhir"


Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A model folder.")]
MaybeFolder = Annotated[list[str] | None, typer.Argument(metavar="[DIR]", help="A model folder, or use --server.")]
Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A file or folder of coded notes, or a folder with train, dev and test files."),
]
Wait = Annotated[bool, typer.Option(help="With --server: follow the job until it is over.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Device = Annotated[DeviceName | None, typer.Option(help="Where the network runs. The default is cpu.")]
Server = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Call a running service, in place of DIR.")]
WorkerCount = Annotated[int, typer.Option(min=1, metavar="N", help="Share the notes among this many processes.")]
Ray = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Share the notes among a Ray cluster's nodes.")]


def split_target(words: list[str] | None, server: str | None, *names: str) -> tuple[Path | str, list[str]]:
    """Split `DIR NAME...` or `--server HOST:PORT NAME...` into the folder or address, and the other arguments."""
    words = words or []
    expected = len(names) if server else len(names) + 1
    if len(words) != expected:
        rest = "".join(f" {name}" for name in names)
        raise InvalidInput("BAD_ARGUMENTS", f"Give either DIR{rest}, or --server HOST:PORT{rest}.")
    if server:
        return server, words
    return Path(words[0]), words[1:]


def require_new_file(path: Path | None, flag: str) -> None:
    """Refuse an output file that exists or has no folder, before any long work is done."""
    if path and path.exists():
        raise InvalidInput("BAD_ARGUMENTS", f"{path} exists; name a new file for {flag}.")
    if path and not path.parent.is_dir():
        raise InvalidInput(
            "BAD_ARGUMENTS", f"There is no folder {path.parent}; make it, or name another file for {flag}."
        )
