"""Suspects: the labels of a corpus that are most likely wrong or missing.

A model's doubt is weighed against how a coder could have slipped. A wrong code is one of very many that might have
been chosen, so a coded label needs a far smaller chance to be suspect than an uncoded one needs a large.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from exaudit.audit.auditor import Auditor
from exaudit.audit.snippets import snippet
from exaudit.calibration.stored import Calibration
from exaudit.messages import AuditRequest, Neighbor, Snippet, Span, Status
from exaudit.model.arrays import Bools, Floats
from exaudit.model.coding import CodingModel
from exaudit.notes.note import CodedNote, text_digest
from exaudit.observability.progress import Progress

SLIP_RATE = 0.025
"""The share of codes that are taken to be left out, and again to be wrong. It moves the scores, not their order."""
USUAL_CODES_PER_NOTE = 10
"""What is assumed for a model that was made from no notes."""
_CODED_STATUSES = (Status.TRUE_POSITIVE, Status.FALSE_NEGATIVE)


@dataclass(frozen=True, kw_only=True)
class Suspect:
    note_id: str
    source: str
    label: str
    description: str
    kind: Literal["wrong", "missing"]
    score: float
    """Roughly the chance that the coder erred."""
    logit: float
    focus: Span
    context: Snippet
    precedents: tuple[Neighbor, ...]
    """Those of the four neighbours that were coded the other way."""
    language: str = ""
    """The language whose rules gave the assertions. It is empty if the note got none, and `warnings` then says why."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, order=True)
class Disagreement:
    """A label on which the model and a note's coder differ. Disagreements are ordered by their score."""

    score: float
    label: str = field(compare=False)
    logit: float = field(compare=False)
    is_coded: bool = field(compare=False)
    note: CodedNote = field(compare=False)


def error_odds(logits: Floats, coded: Bools, model: CodingModel) -> Floats:
    """Turn calibrated logits [..., C] into the log-odds that each label's presence or absence is a slip."""
    training_codes = sum(info.training_frequency for info in model.bundle.own_labels)
    codes_per_note = training_codes / len(model.bundle.trained_on) if training_codes else USUAL_CODES_PER_NOTE
    chance_of_being_added = SLIP_RATE * codes_per_note / max(len(model.labels) - codes_per_note, 1)
    odds: Floats = np.where(coded, np.log(chance_of_being_added) - logits, np.log(SLIP_RATE) + logits)
    return odds


def disagreements(note: CodedNote, model: CodingModel, calibration: Calibration) -> list[Disagreement]:
    """Compare a note's codes with the model's. A training note is judged by the fold that did not see it."""
    logits = model.bundle.with_fold_logits(text_digest(note.text), model.score_note(note).logits)
    is_coded = np.zeros(len(logits), dtype=bool)
    is_coded[model.codes.numbers(note.labels)] = True
    scores = expit(error_odds(calibration.odds.of(logits), is_coded, model))
    return [
        Disagreement(float(scores[label]), model.labels[label].label, float(logits[label]), bool(is_coded[label]), note)
        for label in np.flatnonzero(is_coded != (logits > 0)).tolist()
    ]


CompareNotes = Callable[[Sequence[CodedNote], CodingModel, Calibration], Iterable[list[Disagreement]]]
"""Gives each note's disagreements, in the order of the notes."""


def compare_here(
    notes: Sequence[CodedNote], model: CodingModel, calibration: Calibration
) -> Iterator[list[Disagreement]]:
    return (disagreements(note, model, calibration) for note in notes)


def likeliest_errors(
    by_note: Iterable[list[Disagreement]], note_count: int, most: int, progress: Progress
) -> list[Disagreement]:
    """Return the `most` disagreements with the highest scores, likeliest first."""
    likeliest: list[Disagreement] = []
    for done, found in enumerate(by_note, start=1):
        likeliest = heapq.nlargest(most, likeliest + found)
        progress("scoring", done, note_count)
    return likeliest


def warnings_about(notes: Sequence[CodedNote], model: CodingModel) -> Iterator[str]:
    """Say which errors in these notes the model has no way to find."""
    memorised = sum(text_digest(note.text) in model.bundle.trained_on for note in notes)
    if memorised and not model.bundle.fold_logits:
        yield f"The model learnt {memorised:,} of these notes, errors and all; train with --folds to find those."
    unknown = sum(model.codes.find(label) is None for note in notes for label in note.labels)
    if unknown and not model.bundle.settings.top_labels:
        yield f"{unknown:,} assigned codes are not the model's, and were not judged."


def explain_suspect(error: Disagreement, auditor: Auditor) -> Suspect:
    """Audit the note, to give the label its focus and the precedents that were coded the other way."""
    note = error.note
    result = auditor.audit(AuditRequest(note=note, top_k=1, labels=(error.label,)))
    audited = next(label for label in result.labels if label.label == error.label)
    contrary = (neighbor for neighbor in audited.neighbors if (neighbor.status in _CODED_STATUSES) != error.is_coded)
    focus = audited.focus
    context = snippet(note.text, focus.start, focus.end)
    cue = focus.cue.text if focus.cue else ""
    return Suspect(
        note_id=note.note_id,
        source=note.source,
        label=error.label,
        description=audited.description,
        kind="wrong" if error.is_coded else "missing",
        score=error.score,
        logit=error.logit,
        focus=focus,
        context=replace(context, assertions=focus.assertions, section=focus.section, cue=cue),
        precedents=tuple(contrary),
        language=result.language,
        warnings=result.warnings,
    )
