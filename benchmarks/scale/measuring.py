"""Time, memory and disk, measured and written in one way."""

import multiprocessing
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 5


@dataclass(frozen=True)
class Times:
    seconds: list[float]

    @property
    def median(self) -> float:
        return float(np.median(self.seconds))

    def __str__(self) -> str:
        return "p50 {:,.1f} ms, p99 {:,.1f} ms".format(*1000 * np.percentile(self.seconds, [50, 99]))


def race(*contenders: tuple[Callable[[Any], object], Sequence[Any]]) -> list[Times]:
    """Each does its work on each of its items. They take turns, so that a slow spell of the machine slows them all."""
    results = [Times([]) for _ in contenders]
    for work, items in contenders:
        work(items[-1])
    for turn in range(ROUNDS):
        for times, (work, items) in zip(results, contenders, strict=True):
            for item in items[turn::ROUNDS]:
                started = time.perf_counter()
                work(item)
                times.seconds.append(time.perf_counter() - started)
    return results


def in_own_process(work: Callable[..., Any], *arguments: object) -> Any:
    """So that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


@dataclass
class Peak:
    size: int = 0

    def __str__(self) -> str:
        return gigabytes(self.size)


@contextmanager
def peak_memory() -> Iterator[Peak]:
    """Of this process, without the page cache, which the system takes back when it needs to. Linux only."""
    peak, done = Peak(), threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak.size = max(peak.size, _anonymous_memory())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
        peak.size = max(peak.size, _anonymous_memory())


def _anonymous_memory() -> int:
    return _status("RssAnon")


def largest_resident_size() -> int:
    """Since the process began, and with the files that it has mapped."""
    return _status("VmHWM")


def _status(name: str) -> int:
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def disk_use(path: Path) -> int:
    return sum(512 * file.stat().st_blocks for file in (path, *path.rglob("*")))


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.2f} GB"


def report(measure: str, *figures: object) -> None:
    print(f"{measure}: {'; '.join(map(str, figures))}", flush=True)
