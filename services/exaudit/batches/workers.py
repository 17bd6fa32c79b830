"""What local processes and Ray share: a function is applied to items, and gives what one process would have given.

A task and its reply travel as opaque bytes, and a task never raises. So whatever carries them has no note to log.
"""

import logging
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from typing import Any, Generic, TypeVar

from exaudit.errors import ExauditError, storage_failure

NOTES_PER_TASK = 16

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")
_log = logging.getLogger(__name__)


class Workers(ABC):
    def map(
        self, function: Callable[[_Item], _Output], items: Iterable[_Item], per_task: int = NOTES_PER_TASK
    ) -> Iterator[_Output]:
        """Yield the function's output for each item, in order, reading only a bounded number of items ahead.

        A failure of the function, or of reading the items, is raised after every output that comes before it. A worker
        unpickles the function once, so the function may keep a model open.
        """
        tasks = _Tasks(items, per_task)
        with closing(self._run(pickle.dumps(function), iter(tasks))) as replies:
            for reply in replies:
                outputs, error = pickle.loads(reply)
                yield from outputs
                if error:
                    raise self._explain(error)
        if tasks.failure:
            raise tasks.failure

    @abstractmethod
    def _run(self, function: bytes, tasks: Iterator[bytes]) -> Generator[bytes, None, None]:
        """Yield the reply of `run_task` to each task, in order."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the workers."""

    def _explain(self, error: ExauditError) -> ExauditError:
        """Return a worker's error as the user should see it."""
        return error


class _Tasks(Generic[_Item]):
    """Packs items into tasks. A failure to read them ends the tasks, and is kept until its turn comes."""

    def __init__(self, items: Iterable[_Item], per_task: int) -> None:
        self._items = items
        self._per_task = per_task
        self.failure: Exception | None = None

    def __iter__(self) -> Iterator[bytes]:
        task = []
        for item in self._readable_items():
            task.append(item)
            if len(task) == self._per_task:
                yield pickle.dumps(task)
                task = []
        if task:
            yield pickle.dumps(task)

    def _readable_items(self) -> Iterator[_Item]:
        try:
            yield from self._items
        except Exception as error:
            self.failure = error


def run_task(function: bytes, task: bytes) -> bytes:
    """Apply the function to a task's items. The reply holds the outputs, and the error that stopped them if any."""
    outputs = []
    try:
        apply = _unpickled(function)
        for item in pickle.loads(task):
            outputs.append(apply(item))
    except Exception as error:
        return pickle.dumps((outputs, _without_notes(error)))
    return pickle.dumps((outputs, None))


@lru_cache(maxsize=1)
def _unpickled(function: bytes) -> Any:
    return pickle.loads(function)


def _without_notes(error: Exception) -> ExauditError:
    """Return an error that is safe to show. The text of an unexpected one may quote a note."""
    if isinstance(error, ExauditError):
        return error
    if isinstance(error, OSError) and error.errno:
        return storage_failure(error)
    _log.error("A worker raised", exc_info=error)
    return ExauditError("INTERNAL", f"A worker failed with {type(error).__name__}; its log has the stack.")
