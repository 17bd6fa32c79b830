"""A queue's work as files: a corpus that `exaudit train` reads, and every decision for a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from exaudit.notes.note import CodedNote
from exaudit.reports.spreadsheet import as_text_cell
from exaudit.review.decisions import Action, positions_in_effect
from exaudit.review.entries import Entry

_ID_COLUMNS = ["entry", "note_id", "patient_id", "encounter_id"]
_DECISION_COLUMNS = ["action", "label", "reason", "who", "time", "model_version"]
_LATER_COLUMNS = ["undone", "state_now", "codes_now", "round", "evidence_start", "evidence_end"]
_BYTE_ORDER_MARK = "\ufeff"
"""Tells Excel that the file is UTF-8."""


def corpus_lines(notes: Iterable[CodedNote]) -> Iterator[str]:
    for note in notes:
        ids = {"id": note.note_id, "patient_id": note.patient_id, "encounter_id": note.encounter_id}
        evidence = {"evidence": [asdict(span) for span in note.evidence]} if note.evidence else {}
        yield json.dumps(ids | {"text": note.text, "labels": note.labels} | evidence) + "\n"


def decision_lines(entries: Iterable[Entry]) -> Iterator[str]:
    """Yield a CSV line for each decision, which also has the state and the codes that its entry has now."""
    yield _BYTE_ORDER_MARK + _csv_line([*_ID_COLUMNS, *_DECISION_COLUMNS, *_LATER_COLUMNS])
    for entry in entries:
        ids = [str(entry.entry_id), entry.note.note_id, entry.note.patient_id, entry.note.encounter_id]
        outcome = entry.outcome
        in_effect = positions_in_effect(entry.history)
        for position, decision in enumerate(entry.history):
            is_undone = position not in in_effect and decision.action != Action.UNDO
            undone = "yes" if is_undone else ""
            decided = [getattr(decision, name) for name in _DECISION_COLUMNS]
            offsets = [
                "" if offset is None else str(offset) for offset in (decision.evidence_start, decision.evidence_end)
            ]
            yield _csv_line([*ids, *decided, undone, outcome.state, ";".join(outcome.codes), entry.round, *offsets])


def _csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(as_text_cell, cells))
    return line.getvalue()
