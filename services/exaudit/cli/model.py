"""`exaudit model`."""

from dataclasses import asdict
from typing import Annotated

import typer

from exaudit.cli.arguments import AsJson, Folder
from exaudit.cli.changes import change_release
from exaudit.cli.terminal import print_json, print_table
from exaudit.messages import ModelSummary

app = typer.Typer(no_args_is_help=True, help="List the models of a folder, and choose the released one.")


@app.command("list")
def list_models(folder: Folder, as_json: AsJson = False) -> None:
    """List the models, oldest first."""
    from exaudit.index.folder import ModelFolder
    from exaudit.index.status import list_models

    models = list_models(ModelFolder.existing(folder))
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
    folder: Folder, version: Annotated[str, typer.Argument(metavar="VERSION")], as_json: AsJson = False
) -> None:
    """Release a model, once its index holds every precedent."""
    change_release(folder, lambda keeper: keeper.activate(version), as_json)


@app.command()
def rollback(folder: Folder, as_json: AsJson = False) -> None:
    """Go back to the model that was released before this one."""
    change_release(folder, lambda keeper: keeper.rollback(), as_json)
