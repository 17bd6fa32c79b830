"""The time that a stage has left, on a clock that the test sets."""

import io
from types import SimpleNamespace

from rich.console import Console

from exaudit.cli import terminal


def shown(reports, monkeypatch, is_terminal=False):
    """Make each report at its own second, and return what was printed."""
    printed = io.StringIO()
    monkeypatch.setattr(terminal, "err", Console(file=printed, force_terminal=is_terminal, width=120))
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=iter(second for second, *_ in reports).__next__))
    with terminal.progress_bars() as progress:
        for _, stage, done in reports:
            progress(stage, done, 100)
    return printed.getvalue()


def test_a_long_stage_says_every_few_minutes_how_long_it_still_needs(monkeypatch):
    reports = [(0, "base", 0), (100, "base", 1), (400, "base", 4), (7500, "base", 75), (9000, "base", 100)]
    assert shown(reports, monkeypatch).splitlines() == [
        "base: 0%",
        "base: 4%, about 2 h 40 min left",
        "base: 75%, about 42 min left",
        "base: 100%",
    ]


def test_a_resumed_repeated_or_new_stage_learns_its_own_pace(monkeypatch):
    resumed = [(0, "base", 70), (60, "base", 80)]
    repeated = [(1000, "base", 0), (1010, "base", 50)]
    new = [(2000, "index", 60), (2001, "index", 80)]
    assert shown([*resumed, *repeated, *new], monkeypatch).splitlines() == [
        "base: 70%",
        "base: 80%, about 2 min left",
        "base: 0%",
        "base: 50%, under a minute left",
        "index: 60%",
        "index: 80%",
    ]


def test_a_bar_shows_the_time_left(monkeypatch):
    assert "about 9 min left" in shown([(0, "base", 0), (60, "base", 10)], monkeypatch, is_terminal=True)
