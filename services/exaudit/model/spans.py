"""The last step of a reply: from offsets in code points to the caller's text and the caller's unit."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from exaudit.messages import Note, OffsetUnit, Result, Span

_TWO_UTF16_UNITS = re.compile("[\U00010000-\U0010ffff]")


def quote_spans(result: Result, note: Note, unit: OffsetUnit) -> Result:
    wide = [match.start() for match in _TWO_UTF16_UNITS.finditer(note.text)] if unit == OffsetUnit.UTF16 else []

    def quote(span: Span) -> Span:
        start, end = (offset + bisect_left(wide, offset) for offset in (span.start, span.end))
        return Span(start, end, note.text[span.start : span.end], span.score)

    return _map_spans(replace(result, note_id=note.note_id), quote)


def without_text(result: Result) -> Result:
    """What is left of a result once everything that `quote_spans` takes from the note is removed."""
    return _map_spans(replace(result, note_id=""), lambda span: replace(span, text=""))


def _map_spans(result: Result, change: Callable[[Span], Span]) -> Result:
    labels = (
        replace(label, focus=change(label.focus), evidence=tuple(map(change, label.evidence)))
        for label in result.labels
    )
    return replace(result, labels=tuple(labels))
