"""The long passes that need only a model's bundle, done by workers: making exemplars, and looking for suspects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Generic, TypeVar

from exaudit.audit.suspects import Disagreement, Suspect, disagreements
from exaudit.batches.portable import CarriedSettings
from exaudit.batches.workers import Workers
from exaudit.calibration.stored import Calibration
from exaudit.engine import Engine
from exaudit.errors import NotFound
from exaudit.index.exemplars import IndexedNote, index_notes
from exaudit.model.bundle import Bundle
from exaudit.model.coding import CodingModel
from exaudit.model.loading import load_coding_model
from exaudit.notes.note import CodedNote
from exaudit.observability.progress import Progress
from exaudit.precedents.store import Precedent

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")


@dataclass(frozen=True)
class _WithModel(Generic[_Item, _Output]):
    """Calls a function with a model, which is loaded in the process that first calls it."""

    function: Callable[[CodingModel, _Item], _Output]
    bundle: Path
    settings: CarriedSettings

    @cached_property
    def _model(self) -> CodingModel:
        if not self.bundle.is_dir():
            raise NotFound("MODEL_NOT_FOUND", f"{self.bundle} is missing; give every node the model folder there.")
        return load_coding_model(Bundle(self.bundle), self.settings.read())

    def __call__(self, item: _Item) -> _Output:
        return self.function(self._model, item)


class SpreadPasses:
    """Does with workers what the engine's folder would have had done in this process."""

    def __init__(self, engine: Engine, workers: Workers) -> None:
        self._engine = engine
        self._workers = workers

    def index_pages(self, model: CodingModel, pages: Iterable[Sequence[Precedent]]) -> Iterator[list[IndexedNote]]:
        """Yield the exemplars of each page. The caller alone writes to the index, so its checkpoint stays true."""
        return self._workers.map(self._with_model(index_notes, model), pages, per_task=1)

    def find_suspects(
        self, notes: Sequence[CodedNote], most: int, notify: Callable[[str], None], progress: Progress
    ) -> list[Suspect]:
        """Return what `Engine.find_suspects` does. The workers score, and this process explains the likeliest."""
        return self._engine.find_suspects(notes, most, notify, progress, self._compare)

    def _compare(
        self, notes: Sequence[CodedNote], model: CodingModel, calibration: Calibration
    ) -> Iterator[list[Disagreement]]:
        return self._workers.map(self._with_model(partial(_disagreements, calibration), model), notes)

    def _with_model(
        self, function: Callable[[CodingModel, _Item], _Output], model: CodingModel
    ) -> _WithModel[_Item, _Output]:
        bundle = self._engine.folder.bundles.absolute() / model.model_version
        return _WithModel(function, bundle, CarriedSettings.of(self._engine.settings))


def _disagreements(calibration: Calibration, model: CodingModel, note: CodedNote) -> list[Disagreement]:
    return disagreements(note, model, calibration)
