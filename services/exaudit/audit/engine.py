"""Scoring and auditing in this process. The library, the CLI and the gRPC services all come through here."""

from exaudit.audit.auditor import Auditor
from exaudit.index.folder import ModelFolder
from exaudit.index.live import Indexes, Models
from exaudit.messages import AuditRequest, Result, ScoreRequest
from exaudit.model import scoring
from exaudit.settings import Settings


class Engine:
    """The index is opened by the first audit, so scoring works while another process holds it."""

    def __init__(self, folder: ModelFolder, settings: Settings) -> None:
        self.folder = folder
        self.models = Models(folder, settings)
        self.indexes = Indexes(folder, settings)
        self.auditor = Auditor(folder, self.indexes, self.score)

    def score(self, request: ScoreRequest) -> Result:
        return scoring.score(self.models.get(request.model_version), request)

    def audit(self, request: AuditRequest) -> Result:
        return self.auditor.audit(request)

    def close(self) -> None:
        self.indexes.close()
