"""Running the model on a queued note. Its work waits for a turn at the gate, and is never refused."""

from dataclasses import replace

from exaudit.access.gated_engine import GatedEngine
from exaudit.access.rights import Caller
from exaudit.audit.suspects import disagreements
from exaudit.errors import InvalidInput
from exaudit.messages import AuditRequest, OffsetUnit, Result, ScoreRequest
from exaudit.notes.claims.packed import packed_bill
from exaudit.review.entries import Entry
from exaudit.review.predictions import Prediction, prediction_of, prediction_of_suspects
from exaudit.review.released_model import ReleasedModel

_WITHOUT_RIGHTS = Caller("console", frozenset())
"""Background work shows precedents to nobody, so it must not appear on the access trail."""


class Predictor:
    def __init__(self, gated: GatedEngine, model: ReleasedModel) -> None:
        self._gated = gated
        self._model = model

    def audit(self, entry: Entry, caller: Caller) -> tuple[Result, Prediction]:
        """Audit every code that the entry has, had or might get, and say which of them need a decision."""
        labels = [*entry.note.labels, *entry.outcome.decided]
        if entry.dispute:
            disputed = tuple(entry.dispute.coded_by)
            result = self._audit_labels(entry, [*labels, *entry.dispute.agreed, *disputed], caller)
            return result, replace(prediction_of(result, entry.note.labels), to_decide=disputed)
        if entry.of_suspects:
            prediction = self._find_suspects(entry)
            return self._audit_labels(entry, [*labels, *prediction.to_decide], caller), prediction
        result = self._audit_labels(entry, labels, caller)
        return result, prediction_of(result, entry.note.labels)

    def predict(self, entry: Entry) -> Prediction:
        """Say which of the entry's codes need a decision, when nobody is looking at it."""
        try:
            if entry.of_suspects:
                return self._find_suspects(entry)
            _, prediction = self.audit(entry, _WITHOUT_RIGHTS)
        except InvalidInput:  # whoever opens the note is told why
            return Prediction(self._model.bundle().model_version)
        return prediction

    def _audit_labels(self, entry: Entry, labels: list[str], caller: Caller) -> Result:
        """Audit the suggested labels and those of `labels` that the model knows, in a browser's offsets."""
        bundle = self._model.bundle()
        known = tuple(bundle.labels[number].label for number in bundle.codes.numbers(labels))
        if not self._gated.engine.folder.release().index_id:
            scoring = ScoreRequest(note=entry.note, labels=known, offset_unit=OffsetUnit.UTF16)
            return self._gated.score(scoring, wait=True)
        auditing = AuditRequest(
            note=entry.note, labels=known, bill=packed_bill(entry.note), offset_unit=OffsetUnit.UTF16
        )
        return self._gated.audit(auditing, caller, wait=True)

    def _find_suspects(self, entry: Entry) -> Prediction:
        """Find the codes that look wrong or missing.

        Unlike an audit, this scores a training note with the fold that did not see it.
        """
        model = self._gated.engine.models.with_exemplars()
        with self._gated.gate.turn(wait=True):
            found = disagreements(entry.note, model, self._model.calibration())
        return prediction_of_suspects(model.model_version, found)
