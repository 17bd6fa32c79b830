"""`exaudit suspects`: the labels of a corpus that are most likely wrong or missing.

A model's doubt is weighed against how a coder could have slipped. A wrong code is one of very many that might have
been chosen, so a coded label needs a far smaller chance to be suspect than an uncoded one needs a large.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import expit

from exaudit.audit.engine import Engine
from exaudit.audit.snippets import snippet
from exaudit.index.calibration.stored import Calibration, read_calibration
from exaudit.messages import AuditRequest, Neighbor, Snippet, Span, Status
from exaudit.model.arrays import Bools, Floats
from exaudit.model.blade import Blade
from exaudit.notes.note import CodedNote, text_digest
from exaudit.progress import Progress

SLIP_RATE = 0.025
"""The share of codes that are taken to be left out, and again to be wrong. It moves the scores, not their order."""
_CODED = (Status.TRUE_POSITIVE, Status.FALSE_NEGATIVE)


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


@dataclass(frozen=True, order=True)
class Disagreement:
    score: float
    label: str = field(compare=False)
    logit: float = field(compare=False)
    note: CodedNote = field(compare=False)


def error_odds(logits: Floats, coded: Bools, model: Blade) -> Floats:
    """[..., labels] From calibrated logits, the log-odds that each label's presence or absence is a slip."""
    codes_in_a_note = sum(info.training_frequency for info in model.labels) / max(len(model.bundle.trained_on), 1)
    added = SLIP_RATE * codes_in_a_note / max(len(model.labels) - codes_in_a_note, 1)
    odds: Floats = np.where(coded, np.log(added) - logits, np.log(SLIP_RATE) + logits)
    return odds


def disagreements(note: CodedNote, model: Blade, calibration: Calibration) -> list[Disagreement]:
    if (logits := model.bundle.fold_logits.get(text_digest(note.text))) is None:
        logits = model.analyse(note.text).logits
    coded = np.zeros(len(logits), dtype=bool)
    coded[model.known(note.labels)] = True
    scores = expit(error_odds(calibration.odds.of(logits), coded, model))
    differing = np.flatnonzero(coded != (logits > 0)).tolist()
    return [Disagreement(float(scores[at]), model.labels[at].label, float(logits[at]), note) for at in differing]


def find_suspects(
    engine: Engine, notes: Sequence[CodedNote], most: int, notify: Callable[[str], None], progress: Progress
) -> list[Suspect]:
    """Likeliest first."""
    release, found = engine.folder.release(), list[Disagreement]()
    model = engine.models.with_exemplars(release.model_version)
    model.tokenizer.require_words(notes)
    for limit in _limits(notes, model):
        notify(limit)
    with engine.indexes.released(release) as index:  # taken first, so that a held index is no late surprise
        for done, note in enumerate(notes, start=1):
            found = heapq.nlargest(most, found + disagreements(note, model, read_calibration(index.path)))
            progress("scoring", done, len(notes))
        return [_explained(one, engine) for one in found]


def _limits(notes: Sequence[CodedNote], model: Blade) -> Iterator[str]:
    memorised = sum(text_digest(note.text) in model.bundle.trained_on for note in notes)
    if memorised and not model.bundle.fold_logits:
        yield f"The model learnt {memorised:,} of these notes, errors and all; train with --folds to find those."
    unknown = sum(label not in model.label_numbers for note in notes for label in note.labels)
    if unknown and not model.bundle.settings.top_labels:
        yield f"{unknown:,} assigned codes are not the model's, and were not judged."


def _explained(candidate: Disagreement, engine: Engine) -> Suspect:
    note, label = candidate.note, candidate.label
    found = next(
        one for one in engine.audit(AuditRequest(note=note, top_k=1, labels=(label,))).labels if one.label == label
    )
    is_coded = label in note.labels
    return Suspect(
        note_id=note.note_id,
        source=note.source,
        label=label,
        description=found.description,
        kind="wrong" if is_coded else "missing",
        score=candidate.score,
        logit=candidate.logit,
        focus=found.focus,
        context=snippet(note.text, found.focus.start, found.focus.end),
        precedents=tuple(one for one in found.neighbors if (one.status in _CODED) != is_coded),
    )
