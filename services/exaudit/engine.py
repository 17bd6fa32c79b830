"""Scoring and auditing in this process. The library, the CLI and the gRPC services all come through here."""

from collections.abc import Callable, Sequence

from exaudit.audit.auditor import Auditor
from exaudit.audit.cache import open_cache
from exaudit.audit.suspects import (
    CompareNotes,
    Suspect,
    compare_here,
    explain_suspect,
    likeliest_errors,
    warnings_about,
)
from exaudit.calibration.stored import read_calibration
from exaudit.messages import AuditRequest, Result, ScoreRequest
from exaudit.model import scoring
from exaudit.notes.note import CodedNote
from exaudit.observability.progress import Progress
from exaudit.release.folder import ModelFolder
from exaudit.release.live import Indexes, Models
from exaudit.release.retired import retired_codes
from exaudit.settings import Settings


class Engine:
    """A model is loaded, and the index opened, only when first needed. Scoring thus works while the index is held."""

    def __init__(
        self,
        folder: ModelFolder,
        settings: Settings,
        inference: Callable[[ScoreRequest], Result] | None = None,
        may_copy_index: bool = False,
    ) -> None:
        """With `inference`, notes are scored by that function and no model is loaded for it here."""
        self.folder = folder
        self.settings = settings
        self.models = Models(folder, settings)
        self.indexes = Indexes(folder, settings, may_copy_index)
        self.cache = open_cache(folder, settings)
        self._inference = inference
        self.auditor = Auditor(folder, settings, self.indexes, self.score, self.cache)

    def score(self, request: ScoreRequest) -> Result:
        if self._inference:
            return self._inference(request)
        model = self.models.get(request.model_version)
        return scoring.score(model, request, retired_codes(self.folder))

    def audit(self, request: AuditRequest) -> Result:
        return self.auditor.audit(request)

    def find_suspects(
        self,
        notes: Sequence[CodedNote],
        most: int,
        notify: Callable[[str], None],
        progress: Progress,
        compare: CompareNotes = compare_here,
    ) -> list[Suspect]:
        """Return the labels of `notes` that are most likely wrong or missing, likeliest first."""
        release = self.folder.release()
        model = self.models.with_exemplars(release.model_version)
        model.tokenizer.require_words(notes)
        for warning in warnings_about(notes, model):
            notify(warning)
        # The index is taken before the long work, so that an index which is held elsewhere is no late surprise.
        with self.indexes.released(release) as index:
            by_note = compare(notes, model, read_calibration(index.place))
            errors = likeliest_errors(by_note, len(notes), most, progress)
            return [explain_suspect(error, self.auditor) for error in errors]

    def close(self) -> None:
        self.indexes.close()
