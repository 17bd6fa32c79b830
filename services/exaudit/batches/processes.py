"""Workers that are processes of this machine.

This module imports no numeric library, so that a worker can limit their threads before they start.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from exaudit.batches.workers import Workers, run_task
from exaudit.errors import Unavailable
from exaudit.observability.logs import start_logging

TASKS_AHEAD = 4
"""How many tasks wait for each worker, so that one slow note does not leave the others idle."""


class Processes(Workers):
    def __init__(self, count: int, threads: int) -> None:
        """The `count` processes share the `threads`."""
        self._most_pending = TASKS_AHEAD * count
        self._pool = ProcessPoolExecutor(
            count,
            mp_context=multiprocessing.get_context("spawn"),  # forking is unsafe once a library has threads
            initializer=_prepare_worker,
            initargs=(max(threads // count, 1),),
        )

    def _run(self, function: bytes, tasks: Iterator[bytes]) -> Generator[bytes, None, None]:
        pending: deque[Future[bytes]] = deque()
        try:
            for task in tasks:
                pending.append(self._pool.submit(run_task, function, task))
                while pending and (len(pending) >= self._most_pending or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenProcessPool:
            raise Unavailable(
                "WORKER_DIED", "A worker's process died, perhaps for lack of memory; try again with fewer --workers."
            ) from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _prepare_worker(threads: int) -> None:
    os.environ["EXAUDIT_THREADS"] = str(threads)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    start_logging("warning")
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """End this process when its parent is killed. The pool's workers would otherwise wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
