"""Answers a score request: chooses the labels, and turns their token scores into evidence."""

import difflib
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np
from scipy.special import expit

from exaudit import metrics
from exaudit.errors import InvalidInput, no_exemplars
from exaudit.messages import FocusTerms, LabelInfo, LabelResult, ModelInfo, Result, ScoreRequest
from exaudit.model.arrays import Bools, Floats, Ints
from exaudit.model.binary.classifier import Rationale
from exaudit.model.blade import Analysis, Blade
from exaudit.model.evidence import Spans, count_mentions
from exaudit.model.loading import Model
from exaudit.model.spans import quote_spans
from exaudit.notes.encounters import unpack
from exaudit.notes.note import MAX_CHARACTERS, plain_code, whole_text
from exaudit.notes.requests import MAX_LABELS, check_request


def describe(model: Model) -> ModelInfo:
    return ModelInfo(
        model_version=model.model_version,
        preset=model.bundle.settings.preset,
        exemplar_dimensions=model.bundle.settings.exemplar_dimensions,
        max_characters=MAX_CHARACTERS,
        max_tokens=model.tokenizer.max_tokens or 0,
        label_count=len(model.labels),
    )


def score(model: Model, request: ScoreRequest, retired: Set[str] = frozenset()) -> Result:
    check_request(request)
    unpacked = unpack(request.note)
    analysis = model.analyse(whole_text(unpacked.note))
    metrics.TOKENS.inc(len(analysis.tokens.words))
    metrics.UNKNOWN_TOKENS.inc(analysis.unknown_words)
    with metrics.stage("evidence"):
        request = replace(request, note=unpacked.note)
        if isinstance(analysis, Rationale):
            return unpacked.explain(_report_rationale(model, analysis, request, retired))
        assert isinstance(model, Blade)
        return unpacked.explain(report(model, analysis, request, retired))


def retired_labels(labels: Sequence[LabelInfo], retired: Set[str]) -> list[int]:
    """The positions of the labels that the list names, as a label or by their code."""
    if not (listed := set(map(plain_code, retired))):
        return []
    return [at for at, one in enumerate(labels) if plain_code(one.label) in listed or plain_code(one.code) in listed]


def report(model: Blade, analysis: Analysis, request: ScoreRequest, retired: Set[str] = frozenset()) -> Result:
    is_retired = np.zeros(len(model.labels), dtype=bool)
    is_retired[retired_labels(model.labels, retired)] = True
    analysis = replace(analysis, global_logits=analysis.global_logits + np.float32(request.logit_offset))
    logits, spans = analysis.logits, Spans(request.note, analysis.tokens)
    chosen = _choose_labels(model, logits, request, is_retired)
    focus_tokens = analysis.focus_tokens[chosen]
    exemplars = model.exemplars(analysis, focus_tokens).tolist() if request.include_exemplars else [()] * len(chosen)

    def explained(label: int, token: int, exemplar: Sequence[float]) -> LabelResult:
        network, phrase = model.token_terms(analysis, label)
        return LabelResult(
            **vars(model.labels[label]),
            logit=float(logits[label]),
            probability=float(expit(logits[label])),
            predicted=bool(logits[label] > 0 and not is_retired[label]),
            focus=spans.of_tokens(token, token, analysis.focus_scores[label]),
            focus_terms=FocusTerms(float(network[token]), float(phrase[token])),
            evidence=spans.evidence(network + phrase, analysis.global_logits[label]),
            mentions=count_mentions(network + phrase),
            exemplar=tuple(exemplar),
            retired=bool(is_retired[label]),
        )

    labels = tuple(map(explained, chosen.tolist(), focus_tokens.tolist(), exemplars))
    result = Result(
        model_version=model.model_version,
        truncated=analysis.tokens.truncated,
        labels=labels,
        unknown_word_share=analysis.unknown_word_share,
    )
    return quote_spans(result, request.note, request.offset_unit)


def _report_rationale(model: Model, rationale: Rationale, request: ScoreRequest, retired: Set[str]) -> Result:
    if request.include_exemplars:
        raise no_exemplars()
    logits, spans = rationale.logits + np.float32(request.logit_offset), Spans(request.note, rationale.tokens)
    is_retired, (focus,) = bool(retired_labels(model.labels, retired)), rationale.focus_tokens.tolist()
    label = LabelResult(
        **vars(model.labels[0]),
        logit=float(logits[0]),
        probability=float(expit(logits[0])),
        predicted=bool(logits[0] > 0 and not is_retired),
        focus=spans.of_tokens(focus, focus, rationale.scores[focus]),
        focus_terms=FocusTerms(network=float(rationale.scores[focus])),
        evidence=spans.runs(rationale.chosen, rationale.scores),
        retired=is_retired,
    )
    result = Result(
        model_version=model.model_version,
        truncated=rationale.tokens.truncated,
        labels=(label,) * len(_choose_labels(model, logits, request, np.array([is_retired]))),
        unknown_word_share=rationale.unknown_word_share,
    )
    return quote_spans(result, request.note, request.offset_unit)


def _choose_labels(model: Model, logits: Floats, request: ScoreRequest, is_retired: Bools) -> Ints:
    """The top k, or else the predicted labels, with any that the request names; best first."""
    ranked = np.argsort(-logits, kind="stable")
    current = ranked[~is_retired[ranked]]
    wanted = np.zeros(len(logits), dtype=bool)
    # A model of one label is asked for a risk, which is an answer also when it is low.
    wanted[current[: request.top_k or (1 if len(logits) == 1 else np.count_nonzero(logits[current] > 0))]] = True
    for label in request.labels:
        if label not in model.label_numbers:
            raise _unknown_label(model, label)
        wanted[model.label_numbers[label]] = True
    if (count := np.count_nonzero(wanted)) > MAX_LABELS:
        raise InvalidInput(
            "TOO_MANY_LABELS", f"The reply would hold {count:,} labels and the limit is {MAX_LABELS:,}; set top_k."
        )
    return ranked[wanted[ranked]]


def _unknown_label(model: Model, label: str) -> InvalidInput:
    shown = label[:40]
    similar = difflib.get_close_matches(shown.upper(), model.label_numbers, n=3)
    fix = f"name one that it was trained on, such as {', '.join(similar or [model.labels[0].label])}"
    return InvalidInput("UNKNOWN_LABEL", f"The model has no label {shown!r}; {fix}.")
