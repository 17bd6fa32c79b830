"""The processor time and peak memory of each stage of `exaudit train`, told apart by its reports of progress."""

import json
import sys
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.scale.measuring import Peak, largest_resident_size, peak_memory
from benchmarks.watching import watch_training

SILENT_STAGES = {
    "word2vec": "reading the notes",
    "exporting": "weighing the terms",
    "fitting keys": "storing the model and the notes",
}
"""The stages that report no progress, each under the one that follows it."""
NETWORK_STAGES = ("reading the notes", "word2vec", "base training", "fine-tuning")


@dataclass
class Cost:
    seconds: float = 0.0
    memory: int = 0


class Stopwatch:
    """Takes reports of progress, and charges what was spent since the last one to a stage.

    The costs are written to the file `record` whenever a stage begins, so that they outlast a run that is stopped.
    """

    def __init__(self, peak: Peak, record: Path) -> None:
        self.costs: dict[str, Cost] = defaultdict(Cost)
        self._peak = peak
        self._record = record
        self._earlier = _read_costs(record)
        self._time = 0.0
        self._stage = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        is_new = stage != self._stage
        self.charge(SILENT_STAGES.get(stage, self._stage) if is_new and done == 0 else stage)
        self._stage = stage
        if is_new:
            print(f"{time.process_time():,.0f} s: {stage}", file=sys.stderr, flush=True)
            self._record.write_text(json.dumps({name: asdict(cost) for name, cost in self.all_costs().items()}))

    def charge(self, stage: str) -> None:
        now = time.process_time()
        cost = self.costs[stage]
        cost.seconds += now - self._time
        cost.memory = max(cost.memory, self._peak.size)
        self._time = now
        self._peak.size = 0

    def all_costs(self) -> dict[str, Cost]:
        """A resumed run skips the network's stages, so their costs are those of the run that it goes on from."""
        skipped = {stage: cost for stage, cost in self._earlier.items() if stage in NETWORK_STAGES}
        return skipped | {stage: cost for stage, cost in self.costs.items() if stage not in skipped}


def _read_costs(record: Path) -> dict[str, Cost]:
    if not record.exists():
        return {}
    return {stage: Cost(**cost) for stage, cost in json.loads(record.read_text()).items()}


def train_by_stages(corpus: Path, out: Path, record: Path) -> tuple[dict[str, Cost], int]:
    """Train for one epoch of each phase. Return each stage's cost, and the process's largest resident size."""
    with peak_memory() as peak:
        stopwatch = Stopwatch(peak, record)
        watch_training([corpus, "--out", out, "--epochs", 1, "--fine-tune-epochs", 1, "--resume"], stopwatch)
    stopwatch.charge("releasing")
    return stopwatch.all_costs(), largest_resident_size()
