"""Workers on a Ray cluster. Ray Data schedules the tasks, and runs one again when its worker or its node dies.

It joins a cluster and never starts one. A head of Ray's queries the clouds' metadata addresses even with its usage
reporting off, so starting one is left to the operator, as `docs/batches.md` describes.

Notes are read here and not by Ray's Parquet reader, since a note may depend on other rows and files.
"""

import logging
import os
import re
import socket
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import Any

from exaudit.batches.workers import Workers, run_task
from exaudit.errors import ExauditError, InvalidInput, Unavailable, error_for, missing_extra
from exaudit.observability.logs import start_logging

STALL_SECONDS = 1800
"""Ray Data tries a task again without limit. This ends a run in which no task has finished for so long."""
TASKS_PER_CPU = 32
ROUND_BYTES = 256 * 2**20
"""Ray Data cannot stream from its caller, so tasks go in rounds of at most this size and this many for each CPU."""
CONNECT_SECONDS = 5

_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5})")


class RayCluster(Workers):
    def __init__(self, address: str) -> None:
        if not all(map(find_spec, ("ray", "pandas", "pyarrow"))):
            raise missing_extra("ray")
        _require_listener(address)
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # or a call of Ray's after `close` could start a cluster
        import ray
        import ray.data

        # Ray prints a worker's death on standard output, among our results, and has no public way to stop that.
        ray._private.worker._worker_logs_enabled = False
        try:
            ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.CRITICAL)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise Unavailable(
                "RAY_UNAVAILABLE",
                f"The Ray cluster at {address} could not be joined ({type(error).__name__}); run this on one of its "
                "nodes, with its token and its versions of Ray and Python.",
            ) from None
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.execution_no_progress_timeout_s = STALL_SECONDS
        context.enable_progress_bars = False
        context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        self._running_round = ExitStack()

    def _run(self, function: bytes, tasks: Iterator[bytes]) -> Generator[bytes, None, None]:
        import ray

        try:
            while round_of_tasks := _next_round(tasks, int(ray.cluster_resources().get("CPU", 1))):
                rows = [{"task": task} for task in round_of_tasks]
                replies = ray.data.from_items(rows, override_num_blocks=len(rows)).map_batches(
                    _run_block,  # type: ignore[arg-type]  # Ray's annotation leaves out fn_args
                    fn_args=(function,),
                    batch_size=None,
                    batch_format="pyarrow",
                    num_cpus=1,
                )
                with self._running_round:
                    for row in self._running_round.enter_context(closing(row for row in replies.iter_rows())):
                        yield row["reply"]
        except (ray.exceptions.RayError, ray.data.exceptions.ExecutionTimeoutError) as error:
            raise Unavailable(
                "RAY_UNAVAILABLE",
                f"Ray gave up on a task ({type(error).__name__}); check that every node has this version of exaudit "
                "and free CPUs and memory. Ray's logs have the details.",
            ) from None

    def close(self) -> None:
        import ray

        self._running_round.close()  # after Ctrl-C, Ray Data's thread would otherwise outlive the connection
        ray.shutdown()

    def _explain(self, error: ExauditError) -> ExauditError:
        return error_for(error.status, error.reason, f"On a Ray node: {error.message}")


def _require_listener(address: str) -> None:
    """Refuse a wrong address at once. Ray would try it for minutes, and would take "local" to mean a new cluster."""
    parts = _ADDRESS.fullmatch(address)
    if not parts or int(parts[2]) > 65535:
        raise InvalidInput("BAD_ADDRESS", "--ray must be the HOST:PORT of a cluster's head, such as 127.0.0.1:6379.")
    try:
        socket.create_connection((parts[1].strip("[]"), int(parts[2])), CONNECT_SECONDS).close()
    except OSError:
        raise Unavailable(
            "RAY_UNAVAILABLE", f"No Ray cluster answers at {address}; start one, or correct --ray."
        ) from None


def _next_round(tasks: Iterator[bytes], cpus: int) -> list[bytes]:
    taken = []
    size = 0
    for task in tasks:
        taken.append(task)
        size += len(task)
        if len(taken) >= TASKS_PER_CPU * cpus or size >= ROUND_BYTES:
            break
    return taken


def _run_block(block: Any, function: bytes) -> Any:
    """Answer an Arrow table of tasks with a table of replies. This runs in Ray's worker, which has one CPU."""
    import pyarrow

    os.environ["EXAUDIT_THREADS"] = "1"
    start_logging("warning")
    replies = [run_task(function, task) for task in block["task"].to_pylist()]
    return pyarrow.table({"reply": pyarrow.array(replies, pyarrow.large_binary())})
