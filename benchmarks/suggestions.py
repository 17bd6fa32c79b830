"""Comparing what two ways of running one model suggest."""

from collections.abc import Sequence

from exaudit.messages import Note, ScoreRequest
from exaudit.model.blade import Blade
from exaudit.model.scoring import score

NOTES_IN_A_LONG_ONE = 7
"""So many of CodiEsp's notes have about 2,500 words."""

Suggestion = tuple[int, str, tuple[tuple[int, int], ...]]
"""A note's number, a code, and the offsets of its evidence."""


def suggestions(model: Blade, texts: Sequence[str]) -> set[Suggestion]:
    results = (score(model, ScoreRequest(note=Note(text))) for text in texts)
    return {
        (number, code.label, tuple(sorted((span.start, span.end) for span in code.evidence)))
        for number, result in enumerate(results)
        for code in result.labels
    }


def agreement(first: set[Suggestion], second: set[Suggestion]) -> str:
    """Say how many of the codes that either suggests are in both, with the same evidence."""
    codes = {suggestion[:2] for suggestion in first | second}
    same = len(first & second)
    return f"{same:,} of {len(codes):,}, or {same / len(codes):.2%}"


def joined(texts: Sequence[str]) -> list[str]:
    """Join notes into long ones."""
    firsts = range(0, len(texts), NOTES_IN_A_LONG_ONE)
    return ["\n".join(texts[first : first + NOTES_IN_A_LONG_ONE]) for first in firsts]
