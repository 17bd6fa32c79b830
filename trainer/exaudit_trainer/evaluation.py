"""`exaudit evaluate`: the figures of the paper's Tables 1 to 5, from the exported model and the live index."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from exaudit.audit import rules
from exaudit.audit.auditor import Auditor
from exaudit.errors import InvalidInput, WrongState
from exaudit.index.folder import ModelFolder
from exaudit.index.live import Indexes
from exaudit.messages import AuditRequest, LabelResult, Result, Rule, Status
from exaudit.model import scoring
from exaudit.model.arrays import Bools, Floats
from exaudit.model.blade import Blade
from exaudit.notes.corpus import read_split, split_by_patient, split_files, with_any_label
from exaudit.notes.note import CodedNote, text_digest
from exaudit.notes.options import DEFAULT_READING, Reading
from exaudit.notes.reader import read_all
from exaudit.progress import Progress, no_progress
from exaudit.settings import Settings
from exaudit_trainer import metrics

RANKS = (1, 5, 8, 15)
RULES = {
    **{rule.value: (rule, 0.0) for rule in (Rule.MODEL, Rule.EXA, Rule.ONLY_DB, Rule.EXADR)},
    **{f"exadr_t_{t}": (Rule.EXADR_T, t) for t in (0.0, 0.2, 0.4, 0.6)},
}


@dataclass(frozen=True)
class _Judged:
    """Columns are the model's labels, then any gold labels that it does not know."""

    columns: dict[str, int]
    gold: Bools
    logits: Floats
    audited: list[tuple[int, LabelResult]]
    """Every predicted label, with its note's row."""


def evaluate(
    folder: ModelFolder,
    data: Path,
    settings: Settings,
    model_version: str = "",
    split: str | None = None,
    progress: Progress = no_progress,
    reading: Reading = DEFAULT_READING,
) -> dict[str, Any]:
    model, indexes = Blade(folder.bundle(model_version), settings), Indexes(folder, settings)
    # The model is judged as it was trained: with no cache, and with its retired codes.
    auditor = Auditor(folder, indexes, partial(scoring.score, model), cache=None)
    split, notes = _choose_notes(model, data, split, reading)
    with indexes.use(_index_of(folder, model, settings), model.model_version) as index:
        judged = _judge(model, partial(auditor.audit_in, index), notes, progress)
    figures = metrics.set_figures(judged.gold, judged.logits > 0)
    return {
        "model_version": model.model_version,
        "split": split,
        "notes": len(notes),
        "labels": len(judged.columns),
        "micro_precision": figures.precision,
        "micro_recall": figures.recall,
        "micro_f1": figures.f1,
        "macro_f1": figures.macro_f1,
        "macro_f1_caml": figures.macro_f1_caml,
        **_ranking_figures(judged.gold, judged.logits),
        "evidence_hit_rate": _evidence_hit_rate(notes, judged),
        "rules": _rule_figures(judged),
        "nearest_status": {status.value: _count_nearest(judged, status) for status in Status},
        "warnings": _warnings(folder, model, notes, judged),
    }


def _index_of(folder: ModelFolder, model: Blade, settings: Settings) -> str:
    release = folder.release()
    if release.model_version == model.model_version:
        return release.index_id
    if index_id := folder.newest_index(model.model_version, settings):
        return index_id
    raise WrongState("NO_INDEX", f"Model {model.model_version} has no index; `exaudit model activate` builds one.")


def _choose_notes(model: Blade, data: Path, split: str | None, reading: Reading) -> tuple[str, list[CodedNote]]:
    settings = model.bundle.settings
    if files := split_files(data, settings.top_labels):
        split = split or "test"
        names = tuple(files) if split == "all" else (split,)
        notes = [note for name in names for note in read_split(files, name, reading)]
    else:
        notes = read_all(data, reading)
        # The file that training split is split the same way again. A file of new notes is all test.
        split = split or ("test" if _count_trained_on(model, notes) else "all")
        notes = notes if split == "all" else split_by_patient(notes, settings.seed)[split]
    if settings.drop_unlabelled:
        notes = with_any_label(notes, model.label_numbers)
    if not any(note.labels for note in notes):
        raise InvalidInput("NO_LABELS", f"No note of {data} ({split}) has a label to judge by; give coded notes.")
    model.tokenizer.require_words(notes)
    return split, notes


def _judge(
    model: Blade, audit: Callable[[AuditRequest], Result], notes: Sequence[CodedNote], progress: Progress
) -> _Judged:
    unknown = {label for note in notes for label in note.labels} - model.label_numbers.keys()
    labels = [*model.label_numbers, *([] if model.bundle.settings.top_labels else sorted(unknown))]
    logits = np.full((len(notes), len(labels)), metrics.MISSED)
    audited = []
    for row, note in enumerate(notes):
        logits[row, : len(model.labels)] = model.analyse(note.text).logits
        audited += [(row, label) for label in audit(AuditRequest(note=note)).labels]
        progress("evaluating", row + 1, len(notes))
    columns = {label: column for column, label in enumerate(labels)}
    return _Judged(columns, metrics.gold_matrix(notes, labels), logits, audited)


def _ranking_figures(gold: Bools, logits: Floats) -> dict[str, Any]:
    return {
        "micro_auc": metrics.micro_auc(gold, logits),
        "macro_auc": metrics.macro_auc(gold, logits),
        "map": metrics.mean_average_precision(gold, logits),
        "precision_at": {str(k): metrics.precision_at(gold, logits, k) for k in RANKS},
    }


def _rule_figures(judged: _Judged) -> dict[str, dict[str, Any]]:
    figures = {}
    for name, (rule, min_weight) in RULES.items():
        predicted = np.zeros_like(judged.gold)
        for row, label in judged.audited:
            predicted[row, judged.columns[label.label]] = rules.admits(rule, label, min_weight)
        figures[name] = asdict(metrics.set_figures(judged.gold, predicted))
    exa_logits = judged.logits.copy()
    for row, label in judged.audited:
        exa_logits[row, judged.columns[label.label]] = rules.apply_rules(label.logit, label.neighbors, 0).exa_logit
    figures[Rule.EXA] |= _ranking_figures(judged.gold, exa_logits)
    return figures


def _evidence_hit_rate(notes: Sequence[CodedNote], judged: _Judged) -> float | None:
    """Of the correct codes that people marked spans for, the share whose focus overlaps one. None without spans."""
    if not any(note.evidence for note in notes):
        return None
    hits = []
    for row, label in judged.audited:
        marked = [span for span in notes[row].evidence if span.label == label.label]
        if marked and label.label in notes[row].labels:
            hits.append(any(span.start < label.focus.end and label.focus.start < span.end for span in marked))
    return sum(hits) / len(hits) if hits else 0.0


def _count_nearest(judged: _Judged, status: Status) -> int:
    return sum(label.neighbors[0].status == status for _, label in judged.audited if label.neighbors)


def _count_trained_on(model: Blade, notes: Sequence[CodedNote]) -> int:
    return sum(text_digest(note.text) in model.bundle.trained_on for note in notes)


def _warnings(folder: ModelFolder, model: Blade, notes: Sequence[CodedNote], judged: _Judged) -> list[str]:
    warnings = []
    if trained := _count_trained_on(model, notes):
        warnings.append(
            f"The model was trained on {trained:,} of these {len(notes):,} notes, so the figures flatter it."
        )
    if indexed := sum(folder.precedents.holds(note.text) for note in notes):
        warnings.append(f"{indexed:,} of these {len(notes):,} notes are precedents, so they are not an unseen test.")
    if not judged.audited:
        warnings.append("No logit is above 0, so precision, recall and F1 are 0. Train longer, or on more notes.")
    return warnings
