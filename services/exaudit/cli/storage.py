"""`exaudit storage`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from exaudit.cli.arguments import AsJson
from exaudit.cli.terminal import print_json, progress_bars, say

app = typer.Typer(no_args_is_help=True, help="Move a model folder's state to PostgreSQL.")


@app.command()
def move(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A model folder that no service is using.")],
    remove_files: Annotated[
        bool, typer.Option("--remove-files", help="Delete the folder's own copy once the database's is checked.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Copy a folder's state to the empty database at EXAUDIT_DATABASE_URL, and check the copy."""
    from exaudit.admin.moving import Moved, move_state, remove_moved_files
    from exaudit.release.folder import ModelFolder
    from exaudit.settings import read_settings

    settings = read_settings()
    if remove_files and ModelFolder(folder).database_marker.exists():
        remove_moved_files(folder, settings)
        moved = Moved(precedents=0, queued_notes=0, decisions=0, indexes=0, files_removed=True)
        summary = "The state was in PostgreSQL already. The folder's own copy is deleted."
    else:
        with progress_bars() as progress:
            moved = move_state(folder, settings, remove_files, progress)
        summary = (
            f"Copied and checked the release, keys and retired codes. Precedents: {moved.precedents:,}. "
            f"Queued notes: {moved.queued_notes:,}. Decisions: {moved.decisions:,}. Indexes: {moved.indexes:,}."
        )
    if as_json:
        print_json(asdict(moved))
        return
    say(summary)
    say("Set EXAUDIT_DATABASE_URL for every command and service from now on.")
    if not moved.files_removed:
        say(f"{folder} still has its own copy, which is no longer used. To delete it, run again with --remove-files.")
