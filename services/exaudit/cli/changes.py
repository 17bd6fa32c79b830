"""Running a change to the release from the command line."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from exaudit.cli.terminal import print_json, progress_bars, say

if TYPE_CHECKING:
    from exaudit.index.folder import Release
    from exaudit.index.keeper import Keeper


def change_release(folder: Path, change: "Callable[[Keeper], Release]", as_json: bool) -> None:
    from exaudit.index.folder import ModelFolder
    from exaudit.index.keeper import Keeper
    from exaudit.settings import read_settings

    with progress_bars() as progress:
        release = change(Keeper(ModelFolder.existing(folder), read_settings(), progress))
    if as_json:
        print_json({"model_version": release.model_version, "index_id": release.index_id})
    else:
        say(f"The release is model {release.model_version} with index {release.index_id}.")
