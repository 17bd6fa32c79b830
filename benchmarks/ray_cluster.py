"""Whether scoring, auditing and an index build on Ray give what one process gives, also when a worker is killed.

It trains a tiny model, and starts the Qdrant stand-in and a Ray cluster of two nodes, all on loopback. It needs Linux.
It exits 1 if any result differs, if nothing was killed where something should be, or if a note is in Ray's logs.
"""

import argparse
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import pyarrow
from pyarrow import parquet

from exaudit.corpora.generated import generate_notes, write_corpus
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from tests.support import EXAUDIT, copy_folder, environment, train_tiny
from tests.support.qdrant_stand_in import QdrantStandIn
from tests.support.ray_cluster import RayCluster

MARKER = "Zebedee"
"""Every note that is scored or audited has this word, and so has its id."""
TRAINING_NOTES = 240
FILES = 4
COMMAND_SECONDS = 600
KILLS = ("nothing", "worker", "node")


@dataclass
class Run:
    """What a command printed, and what was seen of its workers."""

    output: object = None
    seconds: float = 0
    nodes_used: int = 0
    has_killed: bool = False


class Comparison:
    def __init__(self, root: Path, folder: Path, qdrant: QdrantStandIn, cluster: RayCluster) -> None:
        self._root = root
        self._folder = folder
        self._qdrant = qdrant
        self._cluster = cluster
        self._built = folder
        self._alias = ""

    def build(self, on_ray: bool, kill: str) -> Run:
        """Build a copy of the folder's index. The output is every point, with its vectors, and the index's counts."""
        self._alias = f"build-{secrets.token_hex(4)}"
        self._built = copy_folder(self._folder, self._root / self._alias)
        folder = ModelFolder(self._built)
        live = folder.release().index_id

        def is_filling() -> bool:
            return max(folder.indexes.names()) > live

        run = self._run(["index", "build", self._built], on_ray, kill, is_filling)
        release = folder.release()
        with closing(folder.open_index(release.index_id, release.model_version, self._settings())) as index:
            points, _ = self._qdrant.local.scroll(index.manifest.collection, limit=10**6, with_vectors=True)
            counts = (index.catalogue.sequence(), index.catalogue.count_exemplars())
        run.output = (counts, sorted((point.id, point.vector, point.payload) for point in points))
        return run

    def answer(self, command: str, on_ray: bool, kill: str) -> Run:
        """Score or audit with the index that was built last."""
        flags = ["--bill"] if command == "audit" else []
        arguments = [command, self._built, self._root / command, "--json", *flags]
        return self._run(arguments, on_ray, kill, lambda: (self._root / "output").stat().st_size > 0)

    def _settings(self) -> Settings:
        return Settings(**self._qdrant.settings, qdrant_alias=self._alias)

    def _run(self, arguments: list[object], on_ray: bool, kill: str, is_midway: Callable[[], bool]) -> Run:
        """Run a command. Once it is midway, kill a busy worker, or its whole node, as `kill` says."""
        command = [*EXAUDIT, *map(str, arguments), *(["--ray", self._cluster.address] if on_ray else [])]
        settings = environment(self._qdrant.settings | {"qdrant_alias": self._alias})
        variables = os.environ | self._cluster.variables | settings
        run = Run()
        nodes_used = set()
        started = time.monotonic()
        with (
            (self._root / "output").open("wb") as output,
            (self._root / "errors").open("wb") as errors,
            subprocess.Popen(command, env=variables, stdout=output, stderr=errors) as process,
        ):
            while process.poll() is None and time.monotonic() - started < COMMAND_SECONDS:
                busy = self._cluster.busy_workers() if on_ray else {}
                nodes_used.update(busy.values())
                if kill != "nothing" and busy and not run.has_killed and is_midway():
                    run.has_killed = self._kill(kill, busy)
                time.sleep(0.05)
            process.kill()
        if process.returncode not in (0, 2):
            sys.exit(f"{arguments[0]} ended with {process.returncode}: {(self._root / 'errors').read_text()}")
        # With workers the input is read ahead, so remarks about it come earlier.
        remarks = sorted((self._root / "errors").read_text().splitlines())
        run.output = (process.returncode, (self._root / "output").read_bytes(), remarks)
        run.seconds = time.monotonic() - started
        run.nodes_used = len(nodes_used)
        return run

    def _kill(self, what: str, busy: dict[int, int]) -> bool:
        if what == "worker":
            os.kill(next(iter(busy)), signal.SIGKILL)
            return True
        if 1 in busy.values():  # the first node is the head
            self._cluster.kill_node(1)
            return True
        return False


def write_parquet(folder: Path, count: int) -> None:
    """Write generated notes over several files. One note is blank, and fails."""
    folder.mkdir()
    rows = [
        {"id": f"{MARKER}-{number}", "text": f"{MARKER}. {note.text}", "labels": list(note.labels)}
        for number, note in enumerate(generate_notes(count, seed=2))
    ]
    rows[count // 2]["text"] = " "
    for part in range(FILES):
        parquet.write_table(pyarrow.Table.from_pylist(rows[part::FILES]), folder / f"part-{part}.parquet")


def report(name: str, kill: str, alone: Run, spread: Run) -> bool:
    is_equal = spread.output == alone.output
    killed = kill if spread.has_killed else "nothing"
    print(
        f"{name}, {killed} killed: {'equal' if is_equal else 'DIFFERENT'}; nodes seen at work: {spread.nodes_used}; "
        f"{spread.seconds:.0f} s, and {alone.seconds:.0f} s in one process",
        flush=True,
    )
    if not is_equal:
        _print_first_difference(alone, spread)
    return is_equal and killed == kill


def _print_first_difference(alone: Run, spread: Run) -> None:
    lines = (str(run.output).split("\\n") for run in (alone, spread))
    expected, found = next(pair for pair in zip_longest(*lines, fillvalue="") if pair[0] != pair[1])
    print(f"  One process: {expected[:400]}\n  Ray: {found[:400]}", flush=True)


def compare(comparison: Comparison, counts: dict[str, int], kills: list[str]) -> list[bool]:
    built = comparison.build(on_ray=False, kill="nothing")
    (_, exemplars), points = built.output
    if not 0 < exemplars <= len(points):
        sys.exit("The index of one process has no points to compare.")
    alone = {command: comparison.answer(command, on_ray=False, kill="nothing") for command in counts}
    for command, count in counts.items():
        if len(alone[command].output[1].splitlines()) != count:
            sys.exit(f"{command} in one process did not answer every note: {alone[command].output[2]}")
    passed = []
    for kill in (kill for kill in kills if kill != "node"):
        passed.append(report(f"index build of {exemplars:,} exemplars", kill, built, comparison.build(True, kill)))
        for command, count in counts.items():
            spread = comparison.answer(command, True, kill)
            passed.append(report(f"{command} of {count:,} notes", kill, alone[command], spread))
    if "node" in kills:  # last, since the node stays dead
        spread = comparison.answer("score", True, "node")
        passed.append(report(f"score of {counts['score']:,} notes", "node", alone["score"], spread))
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scored", type=int, default=1200, help="How many notes are scored.")
    parser.add_argument("--audited", type=int, default=64, help="How many are audited. The stand-in searches slowly.")
    parser.add_argument("--kill", nargs="+", choices=KILLS, default=KILLS, help="What is killed midway, in turn.")
    arguments = parser.parse_args()
    counts = {"score": arguments.scored, "audit": arguments.audited}
    with tempfile.TemporaryDirectory() as scratch, closing(QdrantStandIn(api_key=secrets.token_hex(8))) as qdrant:
        root = Path(scratch)
        write_corpus(root / "corpus", seed=1, count=TRAINING_NOTES)
        train_tiny(root / "corpus", root / "model")
        for command, count in counts.items():
            write_parquet(root / command, count)
        with RayCluster(2, environment({"qdrant_api_key": qdrant.api_key})) as cluster:
            passed = compare(Comparison(root, root / "model", qdrant, cluster), counts, arguments.kill)
            logs = cluster.ray_logs()
        leaks = [word for word in (MARKER, "lisinopril", qdrant.api_key) if word in logs]
    print(f"Words of the notes, and keys, in {len(logs):,} characters of Ray's logs: {len(leaks)}")
    sys.exit(0 if all(passed) and not leaks else 1)


if __name__ == "__main__":
    main()
