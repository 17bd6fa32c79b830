"""The command line. A command parses, calls an importable function, and prints.

Commands import what they need when they run, so that `--help` answers at once.
"""

import gc
import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from exaudit.cli import (
    book,
    compare,
    data,
    demo,
    evaluate,
    explain,
    index,
    jobs,
    keys,
    model,
    notes,
    report,
    sample,
    serve,
    storage,
    suspects,
    training,
)
from exaudit.cli.terminal import complain
from exaudit.errors import ExauditError

OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's own threshold, the garbage collector takes two fifths of the time to open a model with a code book."""

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    training.train,
    evaluate.evaluate,
    compare.compare,
    explain.explain,
    notes.score,
    notes.audit,
    suspects.suspects,
    sample.sample,
    report.report,
    serve.serve,
):
    app.command()(command)
app.add_typer(book.app, name="book")
app.add_typer(model.app, name="model")
app.add_typer(index.app, name="index")
app.add_typer(data.app, name="data")
app.add_typer(jobs.app, name="jobs")
app.add_typer(keys.app, name="keys")
app.add_typer(storage.app, name="storage")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"exaudit {version('exaudit')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Suggest codes for clinical notes, and show the words and the precedents behind each."""


def exit_code(error: ExauditError) -> int:
    """Return 1 for a failure that is not the user's doing, and 2 for bad input or a wrong state."""
    return 1 if error.status in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "INTERNAL") else 2


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    os.umask(0o077)  # for the files that libraries write on our behalf
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # we report its failures ourselves, in one line
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or NumPy's idle threads would spin, and hold the cores
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a note's characters
    try:
        app()
    except ExauditError as error:
        complain(error.message)
        sys.exit(exit_code(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        complain(f"{place}{error.strerror or error}; check the path, its permissions and the free space.")
        sys.exit(1)
