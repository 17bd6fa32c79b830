"""Run `exaudit train` in this process, with its progress going to a function."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, redirect_stdout
from unittest import mock

from exaudit.cli import main, training


def watch_training(arguments: Sequence[object], progress: Callable[[str, int, int], None]) -> None:
    """Call `progress` with each report of the command. This uses only names that earlier checkouts have too."""
    with (
        mock.patch.object(training, "progress_bars", return_value=nullcontext(progress)),
        mock.patch.object(sys, "argv", ["exaudit", "train", *map(str, arguments)]),
        redirect_stdout(sys.stderr),
    ):
        try:
            main()
        except SystemExit as ending:
            if ending.code:
                raise
