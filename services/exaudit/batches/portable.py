"""A model in a form that can be pickled, and that opens in the process which first uses it.

A pickle says where the model is and holds no secret. Each process reads its keys and passwords from its own settings.
"""

import threading
import weakref
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from exaudit.engine import Engine
from exaudit.errors import WrongState
from exaudit.index.index import Index
from exaudit.index.manifest import SHARD
from exaudit.messages import AuditRequest, Result, ScoreRequest
from exaudit.release.folder import ModelFolder
from exaudit.release.shard_copy import copy_of_shard
from exaudit.settings import Settings, read_settings

_CARRIED = ("device", "language", "language_rules", "book", "qdrant_url", "qdrant_grpc_port", "qdrant_alias")
"""The settings that decide an answer. The rest describe a machine, or are secret."""


class _Opened(Protocol):
    def score(self, request: ScoreRequest) -> Result: ...

    def audit(self, request: AuditRequest) -> Result: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class CarriedSettings:
    """The settings that go with a model to another process, where they take the place of that process's own."""

    values: dict[str, Any]

    @classmethod
    def of(cls, settings: Settings) -> "CarriedSettings":
        values = {name: getattr(settings, name) for name in _CARRIED}
        if settings.language_rules:
            values["language_rules"] = settings.language_rules.absolute()
        if settings.book and settings.book != "icd10cm":
            values["book"] = str(Path(settings.book).absolute())
        return cls(values)

    def read(self) -> Settings:
        # Reading checks the values but passes over any None, which must replace the process's own value too.
        return read_settings(**self.values).model_copy(update=self.values)


@dataclass(frozen=True)
class FolderLocation:
    """One model of a model folder."""

    path: Path
    model_version: str
    settings: CarriedSettings

    @classmethod
    def of(cls, engine: Engine, model_version: str = "") -> "FolderLocation":
        """Name that model of the engine's folder, or else the one that is released now."""
        version = model_version or engine.folder.release().model_version
        return cls(engine.folder.path.absolute(), version, CarriedSettings.of(engine.settings))

    def open(self) -> "PinnedEngine":
        return PinnedEngine(self)


@dataclass(frozen=True)
class ServiceLocation:
    """A running service, and how it is called."""

    address: str
    end_user: str
    timeout: float

    def open(self) -> _Opened:
        from exaudit.rpc.client import Client  # a process that only opens a folder has no need of gRPC
        from exaudit.rpc.connection import Connection

        return Client(Connection(self.address, read_settings(end_user=self.end_user), self.timeout))


class PortableModel:
    """Scores and audits with the model at a location. Its pickle is that location, whether or not it is open.

    One that is dropped closes itself, since a pool's task has nowhere to close it, and it may hold a copy of an index.
    """

    def __init__(self, location: FolderLocation | ServiceLocation) -> None:
        self._location = location
        self._opened: _Opened | None = None
        self._closing = ExitStack()
        self._lock = threading.Lock()
        weakref.finalize(self, self._closing.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return PortableModel, (self._location,)

    def score(self, request: ScoreRequest) -> Result:
        return self._open().score(request)

    def audit(self, request: AuditRequest) -> Result:
        return self._open().audit(request)

    def close(self) -> None:
        with self._lock:
            self._closing.close()
            self._opened = None

    def _open(self) -> _Opened:
        with self._lock:
            self._opened = self._opened or self._closing.enter_context(closing(self._location.open()))
            return self._opened


class PinnedEngine:
    """An engine that stays with one model when another is released, and never holds the folder's embedded index."""

    def __init__(self, location: FolderLocation) -> None:
        settings = location.settings.read()
        ModelFolder.existing(location.path, settings)
        self._folder = _FolderOfCopies(location.path, settings)
        self._engine = Engine(self._folder, settings)
        self._model_version = location.model_version

    def score(self, request: ScoreRequest) -> Result:
        return self._engine.score(replace(request, model_version=request.model_version or self._model_version))

    def audit(self, request: AuditRequest) -> Result:
        try:
            return self._engine.audit(replace(request, model_version=request.model_version or self._model_version))
        except WrongState as error:
            if error.reason != "MODEL_NOT_RELEASED" or request.model_version:
                raise
            raise WrongState(
                error.reason,
                f"This work began with model {self._model_version}, which is no longer released and so cannot be "
                "audited; start it again with the folder's new release.",
            ) from None

    def close(self) -> None:
        self._engine.close()
        self._folder.copies.close()


class _FolderOfCopies(ModelFolder):
    """Opens an embedded index in a private copy. Taking its lock would shut out the process that sent the model."""

    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        self.copies = ExitStack()

    def open_index(self, index_id: str, model_version: str, settings: Settings) -> Index:
        place = self.indexes / index_id
        if not (place.path / SHARD).is_dir():
            return super().open_index(index_id, model_version, settings)
        with ExitStack() as held:
            copy = held.enter_context(copy_of_shard(self, index_id))
            index = Index.open(place, model_version, settings, shard_folder=copy)
            try:
                self.check_index(index)
            except BaseException:
                index.close()
                raise
            self.copies.push(held.pop_all())
        return index
