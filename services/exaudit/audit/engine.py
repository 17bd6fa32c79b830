"""Scoring and auditing in this process. The library, the CLI and the gRPC services all come through here."""

from collections.abc import Callable

from exaudit.audit.auditor import Auditor
from exaudit.audit.cache import open_cache
from exaudit.index.folder import ModelFolder
from exaudit.index.live import Indexes, Models
from exaudit.index.retired import retired_codes
from exaudit.messages import AuditRequest, Result, ScoreRequest
from exaudit.model import scoring
from exaudit.settings import Settings


class Engine:
    """A model is loaded, and the index opened, only when first needed. Scoring thus works while the index is held."""

    def __init__(
        self, folder: ModelFolder, settings: Settings, inference: Callable[[ScoreRequest], Result] | None = None
    ) -> None:
        self.folder, self.settings = folder, settings
        self.models = Models(folder, settings)
        self.indexes = Indexes(folder, settings)
        self.cache = open_cache(folder, settings)
        self._inference = inference
        self.auditor = Auditor(folder, self.indexes, self.score, self.cache)

    def score(self, request: ScoreRequest) -> Result:
        if self._inference:
            return self._inference(request)
        return scoring.score(self.models.get(request.model_version), request, retired_codes(self.folder))

    def audit(self, request: AuditRequest) -> Result:
        return self.auditor.audit(request)

    def close(self) -> None:
        self.indexes.close()
