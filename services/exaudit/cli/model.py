"""`exaudit model`."""

from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from exaudit.cli.arguments import AsJson, MaybeFolder, Server, Wait, split_target
from exaudit.cli.changes import change_release
from exaudit.cli.targets import open_admin
from exaudit.cli.terminal import print_json, print_table
from exaudit.messages import JobKind, ModelSummary

app = typer.Typer(no_args_is_help=True, help="List the models of a folder, and choose the released one.")


@app.command("list")
def list_models(words: MaybeFolder = None, server: Server = None, as_json: AsJson = False) -> None:
    """List the models, oldest first."""
    with closing(open_admin(split_target(words, server)[0])) as admin:
        models = admin.list_models()
    if as_json:
        print_json({"models": [asdict(model) for model in models]})
        return
    print_table(
        ["version", "trained", "preset", "labels", "dimensions", "state"],
        ([m.model_version, m.created, m.preset, m.label_count, m.exemplar_dimensions, _state(m)] for m in models),
    )


def _state(model: ModelSummary) -> str:
    return ", ".join(name for name, holds in (("released", model.released), ("damaged", model.damaged)) if holds)


@app.command()
def activate(
    words: Annotated[list[str] | None, typer.Argument(metavar="[DIR] VERSION")] = None,
    server: Server = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Release a model, once its index holds every precedent."""
    target, (version,) = split_target(words, server, "VERSION")
    change_release(target, JobKind.ACTIVATE, wait, as_json, version)


@app.command()
def rollback(words: MaybeFolder = None, server: Server = None, wait: Wait = True, as_json: AsJson = False) -> None:
    """Go back to the model that was released before this one."""
    change_release(split_target(words, server)[0], JobKind.ROLLBACK, wait, as_json)
