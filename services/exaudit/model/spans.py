"""The last step of a reply: from offsets in code points to the caller's text, ids and unit.

Until then a span has no text, and names its document by position.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from exaudit.messages import Document, Note, OffsetUnit, Result, Span

_TWO_UTF16_UNITS = re.compile("[\U00010000-\U0010ffff]")


def by_position(note: Note) -> Note:
    """The note's words without its ids."""
    return Note(note.text, documents=tuple(Document(str(at), one.text) for at, one in enumerate(note.documents)))


def quote_spans(result: Result, note: Note, unit: OffsetUnit) -> Result:
    documents = note.documents or (Document("", note.text),)
    in_utf16 = unit == OffsetUnit.UTF16
    wide = [[found.start() for found in _TWO_UTF16_UNITS.finditer(one.text)] if in_utf16 else [] for one in documents]

    def quote(span: Span) -> Span:
        position = int(span.document_id or 0)
        start, end = (offset + bisect_left(wide[position], offset) for offset in (span.start, span.end))
        document = documents[position]
        return Span(start, end, document.text[span.start : span.end], span.score, document.document_id)

    return _map_spans(replace(result, note_id=note.note_id), quote)


def without_text(result: Result) -> Result:
    return _map_spans(result, lambda span: replace(span, text=""))


def _map_spans(result: Result, change: Callable[[Span], Span]) -> Result:
    labels = (
        replace(label, focus=change(label.focus), evidence=tuple(map(change, label.evidence)))
        for label in result.labels
    )
    return replace(result, labels=tuple(labels))
