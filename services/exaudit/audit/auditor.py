"""Audits a note: scores it with the index's own model, finds each label's neighbours, and applies the rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from exaudit.audit import rules
from exaudit.audit.snippets import snippet
from exaudit.errors import Damaged, WrongState
from exaudit.index.folder import ModelFolder
from exaudit.index.index import Index, Match
from exaudit.index.live import Indexes
from exaudit.messages import AuditRequest, LabelResult, Neighbor, OffsetUnit, Result, ScoreRequest
from exaudit.model.arrays import as_float32
from exaudit.model.spans import quote_spans, without_text
from exaudit.notes.note import CodedNote
from exaudit.notes.requests import check_request


@dataclass(frozen=True)
class Findings:
    """An audit before any text is attached: numbers and offsets only."""

    result: Result
    matches: list[list[Match]]


class Auditor:
    def __init__(self, folder: ModelFolder, indexes: Indexes, score: Callable[[ScoreRequest], Result]) -> None:
        self._folder, self._indexes, self._score = folder, indexes, score

    def audit(self, request: AuditRequest) -> Result:
        check_request(request)
        while True:
            release = self._folder.release()
            try:
                if request.model_version not in ("", release.model_version):
                    raise WrongState(
                        "MODEL_NOT_RELEASED",
                        f"Only the released model, {release.model_version}, is audited; leave model_version empty.",
                    )
                with self._indexes.released(release) as index:
                    return self.audit_in(index, request)
            except (Damaged, WrongState):
                # A swap may have removed the index between reading the release and searching it.
                if self._folder.release() == release:
                    raise

    def audit_in(self, index: Index, request: AuditRequest) -> Result:
        findings, notes = self._find(request, index, self._folder.precedents.related_to(request.note))
        labels = tuple(
            _audited(label, matches, notes, request)
            for label, matches in zip(findings.result.labels, findings.matches, strict=True)
        )
        return quote_spans(replace(findings.result, labels=labels), request.note, request.offset_unit)

    def _find(
        self, request: AuditRequest, index: Index, excluded: frozenset[int]
    ) -> tuple[Findings, dict[int, CodedNote]]:
        scored = self._score(_for_inference(request, index.manifest.model_version))
        if scored.model_version != index.manifest.model_version:
            raise WrongState("INDEX_MISMATCH", "Inference answered with another model than the index's; upgrade it.")
        labels = [label.label for label in scored.labels]
        vectors = np.array([label.exemplar for label in scored.labels], dtype=np.float32)
        while True:
            matches, unsettled = index.search(labels, vectors, excluded, request.exact)
            notes, forgotten = self._fetch(matches)
            if not unsettled and not forgotten:
                return Findings(without_text(scored), matches), notes
            excluded |= unsettled | forgotten

    def _fetch(self, matches: list[list[Match]]) -> tuple[dict[int, CodedNote], set[int]]:
        """The matched notes by number; and those that are forgotten, which the index may not yet know."""
        wanted = {match.entry.note for found in matches for match in found}
        notes = {one.number: one.note for one in self._folder.precedents.fetch(wanted) if one.note}
        return notes, wanted - notes.keys()


def _for_inference(request: AuditRequest, model_version: str) -> ScoreRequest:
    options = {field.name: getattr(request, field.name) for field in fields(ScoreRequest)}
    return replace(
        ScoreRequest(**options), model_version=model_version, include_exemplars=True, offset_unit=OffsetUnit.CODE_POINT
    )


def _audited(
    label: LabelResult, matches: Sequence[Match], notes: dict[int, CodedNote], request: AuditRequest
) -> LabelResult:
    matches = sorted(matches, key=lambda match: match.distance)
    neighbors = tuple(
        _neighbor(match, weight, notes[match.entry.note])
        for match, weight in zip(matches, rules.weights([match.distance for match in matches]), strict=True)
    )
    label = replace(label, neighbors=neighbors, exemplar=label.exemplar if request.include_exemplars else ())
    return replace(
        label,
        rules=rules.apply_rules(label.logit, neighbors, request.min_weight),
        predicted=rules.admits(request.rule, label, request.min_weight),
    )


def _neighbor(match: Match, weight: float, note: CodedNote) -> Neighbor:
    return Neighbor(
        status=match.status,
        note_id=note.note_id,
        distance=as_float32(match.distance),
        weight=weight,
        logit=match.entry.logit,
        provenance=match.entry.provenance,
        snippet=snippet(note.text, match.entry.start, match.entry.end),
    )
