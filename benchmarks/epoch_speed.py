"""Time an epoch of `exaudit train` here and in another checkout, on one thread.

The two take turns at every step, so that a slow spell of the machine slows both. An epoch's processor time includes
its pass over dev and its checkpoint. word2vec is no part of an epoch, so both start from untrained word vectors.
Further flags go to `exaudit train`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from benchmarks.watching import watch_training

HERE = Path(__file__).resolve().parents[1]
PHASES = ("base training", "fine-tuning")
EPOCHS = 3


def train_in_turns() -> None:
    """Train in a contender's process. After each step, print its processor time and wait for the next turn."""
    started = time.process_time()

    def end_turn(stage: str, done: int, total: int) -> None:
        nonlocal started
        if stage in PHASES:
            print(json.dumps([stage, time.process_time() - started]), file=sys.__stdout__, flush=True)
            sys.stdin.readline()
            started = time.process_time()
        elif stage != "word2vec":
            raise SystemExit  # the network is trained

    sys.stdin.readline()
    with mock.patch("gensim.models.Word2Vec.train"):
        watch_training(sys.argv[1:], end_turn)


@contextmanager
def contender(checkout: Path, arguments: Sequence[object]) -> Iterator["subprocess.Popen[str]"]:
    """Start training with the packages of a checkout."""
    paths = os.pathsep.join(map(str, (checkout / "services", checkout / "trainer", HERE)))
    variables = os.environ | {"PYTHONPATH": paths, "EXAUDIT_THREADS": "1", "OMP_NUM_THREADS": "1"}
    program = "from benchmarks.epoch_speed import train_in_turns; train_in_turns()"
    with tempfile.TemporaryDirectory() as work:
        command = [sys.executable, "-c", program, *map(str, arguments), "--out", str(Path(work, "model"))]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=variables, cwd=HERE
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def take_turn(process: "subprocess.Popen[str]") -> tuple[str, float] | None:
    """Let a contender take one step. Return its phase and processor time, or None if it has no more."""
    print(file=process.stdin, flush=True)
    line = process.stdout.readline()
    if not line and process.wait():
        raise SystemExit("A contender failed to train.")
    return tuple(json.loads(line)) if line else None


def epoch_seconds(turns: Sequence[float]) -> float:
    """Return the time of an epoch from a phase's turns, of which the last is the final pass over dev.

    The first step also holds all that came before the phase, so it counts as much as the second.
    """
    return (turns[1] + sum(turns[1:])) / EPOCHS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="The root of the other checkout.")
    parser.add_argument("corpus", type=Path)
    options, flags = parser.parse_known_args()
    if not (options.other / "trainer/exaudit_trainer").is_dir():
        parser.error(f"{options.other} is not a checkout of exaudit.")
    arguments = [options.corpus.resolve(), *flags, "--epochs", EPOCHS, "--fine-tune-epochs", EPOCHS]

    seconds = defaultdict(list)
    with ExitStack() as stack:
        checkouts = {"here": HERE, "other": options.other.resolve()}
        running = {name: stack.enter_context(contender(root, arguments)) for name, root in checkouts.items()}
        while running:
            for name, process in list(running.items()):
                if turn := take_turn(process):
                    phase, taken = turn
                    seconds[name, phase].append(taken)
                else:
                    del running[name]

    for phase in PHASES:
        here = epoch_seconds(seconds["here", phase])
        other = epoch_seconds(seconds["other", phase])
        print(f"An epoch of {phase}: here {here:.2f} s, the other {other:.2f} s; {other / here:.2f} times as fast")


if __name__ == "__main__":
    main()
