"""The processor time and peak memory of each stage of `exaudit train`, told apart by its reports of progress."""

import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scale.measuring import Peak, largest_resident_size, peak_memory
from benchmarks.watching import watch_training

SILENT_STAGES = {
    "word2vec": "reading the notes",
    "exporting": "weighing the terms",
    "fitting keys": "storing the model and the notes",
}
"""The stages that report no progress, each under the one that follows it."""


@dataclass
class Cost:
    seconds: float = 0.0
    memory: int = 0


class Stopwatch:
    """Takes reports of progress, and charges what was spent since the last one to a stage."""

    def __init__(self, peak: Peak) -> None:
        self.costs: dict[str, Cost] = defaultdict(Cost)
        self._peak = peak
        self._time = 0.0
        self._stage = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        is_new = stage != self._stage
        if is_new:
            print(f"{time.process_time():,.0f} s: {stage}", file=sys.stderr, flush=True)
        self.charge(SILENT_STAGES.get(stage, self._stage) if is_new and done == 0 else stage)
        self._stage = stage

    def charge(self, stage: str) -> None:
        now = time.process_time()
        cost = self.costs[stage]
        cost.seconds += now - self._time
        cost.memory = max(cost.memory, self._peak.size)
        self._time = now
        self._peak.size = 0


def train_by_stages(corpus: Path, out: Path) -> tuple[dict[str, Cost], int]:
    """Train for one epoch of each phase. Return each stage's cost, and the process's largest resident size."""
    with peak_memory() as peak:
        stopwatch = Stopwatch(peak)
        watch_training([corpus, "--out", out, "--epochs", 1, "--fine-tune-epochs", 1], stopwatch)
    stopwatch.charge("releasing")
    return dict(stopwatch.costs), largest_resident_size()
