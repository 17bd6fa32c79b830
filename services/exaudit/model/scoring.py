"""Answers a score request: chooses the labels, and turns their token scores into evidence."""

import difflib
from dataclasses import replace

import numpy as np
from scipy.special import expit

from exaudit import metrics
from exaudit.errors import InvalidInput
from exaudit.messages import LabelResult, ModelInfo, Result, ScoreRequest, Span
from exaudit.model.arrays import Floats, Ints
from exaudit.model.blade import Analysis, Blade
from exaudit.model.spans import quote_spans
from exaudit.model.tokens import UNKNOWN_ID
from exaudit.notes.note import MAX_CHARACTERS
from exaudit.notes.requests import MAX_LABELS, check_request


def describe(model: Blade) -> ModelInfo:
    return ModelInfo(
        model_version=model.model_version,
        preset=model.bundle.settings.preset,
        exemplar_dimensions=model.bundle.settings.exemplar_dimensions,
        max_characters=MAX_CHARACTERS,
        max_tokens=model.tokenizer.max_tokens or 0,
        label_count=len(model.labels),
    )


def score(model: Blade, request: ScoreRequest) -> Result:
    check_request(request)
    analysis = model.analyse(request.note.text)
    metrics.TOKENS.inc(len(analysis.tokens.words))
    metrics.UNKNOWN_TOKENS.inc(int(np.count_nonzero(analysis.padded_ids == UNKNOWN_ID)))
    with metrics.stage("evidence"):
        return _report(model, analysis, request)


def _report(model: Blade, analysis: Analysis, request: ScoreRequest) -> Result:
    analysis = replace(analysis, global_logits=analysis.global_logits + np.float32(request.logit_offset))
    logits = analysis.logits
    chosen = _choose_labels(model, logits, request)
    focus_tokens = analysis.focus_tokens[chosen]
    exemplars = model.exemplars(analysis, focus_tokens).tolist() if request.include_exemplars else [()] * len(chosen)
    labels = tuple(
        LabelResult(
            **vars(model.labels[label]),
            logit=float(logits[label]),
            probability=float(expit(logits[label])),
            predicted=bool(logits[label] > 0),
            focus=_span(analysis, token, token, analysis.focus_scores[label]),
            evidence=_evidence(analysis, label, model.token_scores(analysis, label)),
            exemplar=tuple(exemplar),
        )
        for label, token, exemplar in zip(chosen.tolist(), focus_tokens.tolist(), exemplars, strict=True)
    )
    result = Result(model_version=model.model_version, truncated=analysis.tokens.truncated, labels=labels)
    return quote_spans(result, request.note, request.offset_unit)


def _choose_labels(model: Blade, logits: Floats, request: ScoreRequest) -> Ints:
    """The top k, or else the predicted labels, with any that the request names; best first."""
    ranked = np.argsort(-logits, kind="stable")
    wanted = np.zeros(len(logits), dtype=bool)
    wanted[ranked[: request.top_k or np.count_nonzero(logits > 0)]] = True
    for label in request.labels:
        if label not in model.label_numbers:
            raise _unknown_label(model, label)
        wanted[model.label_numbers[label]] = True
    if (count := np.count_nonzero(wanted)) > MAX_LABELS:
        raise InvalidInput(
            "TOO_MANY_LABELS", f"The reply would hold {count:,} labels and the limit is {MAX_LABELS:,}; set top_k."
        )
    return ranked[wanted[ranked]]


def _unknown_label(model: Blade, label: str) -> InvalidInput:
    shown = label[:40]
    similar = difflib.get_close_matches(shown.upper(), model.label_numbers, n=3)
    fix = f"name one that it was trained on, such as {', '.join(similar or [model.labels[0].label])}"
    return InvalidInput("UNKNOWN_LABEL", f"The model has no label {shown!r}; {fix}.")


def _evidence(analysis: Analysis, label: int, scores: Floats) -> tuple[Span, ...]:
    """Runs of neighbouring tokens that speak for the label and would each carry it alone; strongest first."""
    is_evidence = (scores > 0) & (analysis.global_logits[label] + scores > 0)
    edges = np.flatnonzero(np.diff(is_evidence, prepend=False, append=False)).tolist()
    runs = (
        _span(analysis, first, stop - 1, scores[first:stop].max())
        for first, stop in zip(edges[::2], edges[1::2], strict=True)
    )
    return tuple(sorted(runs, key=lambda span: -span.score))


def _span(analysis: Analysis, first: int, last: int, score: np.float32) -> Span:
    return Span(analysis.tokens.spans[first][0], analysis.tokens.spans[last][1], "", float(score))
