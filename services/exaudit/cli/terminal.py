"""Printing. Data goes to standard output; progress and complaints go to standard error.

Nothing is printed as markup, and control characters are replaced, so a note cannot restyle or drive the terminal.
"""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, SpinnerColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from exaudit.observability.progress import Progress, TimeLeft

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_COUNT_EVERY = 1000
_SECONDS_BETWEEN_LINES = 300
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """Collapse white space, and replace the characters that could drive a terminal or reorder its text."""
    return _CONTROL.sub("\ufffd", re.sub(r"\s+", " ", text))


def say(text: str = "") -> None:
    out.print(text, soft_wrap=True)


def complain(message: str, kind: str = "error") -> None:
    err.print(f"{kind}: {one_line(message)}", soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, default=str), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. They are never narrowed to fit, since a cut-off id or figure would mislead."""
    cells = [[_cell(value) for value in row] for row in rows]
    if header:
        cells.insert(0, list(header))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        out.print(line, style="bold" if header and not number else None, soft_wrap=True)


def _cell(value: object) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else one_line(str(value))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show each stage and the time that it has left: as a bar on a terminal, and elsewhere as lines."""
    if not err.is_terminal:
        yield _ProgressLines()
        return
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    time_left = TimeLeft()
    with Bars(*columns, TextColumn("{task.fields[left]}"), console=err, redirect_stdout=False) as bars:

        def report(stage: str, done: int, total: int) -> None:
            if total:
                if stage not in tasks:
                    tasks[stage] = bars.add_task(stage, left="")
                left = _describe_time_left(time_left.seconds(stage, done, total, time.monotonic()))
                bars.update(tasks[stage], completed=done, total=total, left=left)

        yield report


@contextmanager
def counter(unit: str) -> Iterator[Callable[[int], None]]:
    """Count a stream of unknown length, with a spinner where it would not mix with the results, or else with lines."""
    if err.is_terminal and not out.is_terminal:
        with Bars(
            SpinnerColumn(),
            TextColumn(f"{{task.completed:,}} {unit}"),
            TimeElapsedColumn(),
            console=err,
            redirect_stdout=False,
            transient=True,
        ) as bars:
            task = bars.add_task(unit, total=None)
            yield lambda count: bars.update(task, completed=count)
    else:

        def print_count(count: int) -> None:
            if count % _COUNT_EVERY == 0:
                err.print(f"{count:,} {unit} so far")

        yield print_count


def _describe_time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return "under a minute left"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"about {hours} h {minutes} min left" if hours else f"about {minutes} min left"


class _ProgressLines:
    """Prints a line for each quarter of a stage, and every few minutes within a long quarter."""

    def __init__(self) -> None:
        self._last: tuple[str, int] | None = None
        self._next_line_time = 0.0
        self._time_left = TimeLeft()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not total:
            return
        now = time.monotonic()
        left = _describe_time_left(self._time_left.seconds(stage, done, total, now))
        quarter = (stage, 4 * done // total)
        if quarter != self._last or now >= self._next_line_time:
            self._last = quarter
            self._next_line_time = now + _SECONDS_BETWEEN_LINES
            line = f"{stage}: {100 * done // total}%"
            err.print(f"{line}, {left}" if left else line)
