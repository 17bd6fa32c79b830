"""Generate a corpus of MIMIC-III's size, train on it for one epoch of each phase, serve the model and audit a note.

It prints each stage's processor time and peak memory, and projects the time of a run with every epoch.
"""

import argparse
import re
import time
from pathlib import Path

import exaudit
from benchmarks.mimic_size.corpus import LABELS, split_sizes, unseen_note, write_corpus
from benchmarks.mimic_size.stages import Cost, train_by_stages
from benchmarks.scale.measuring import disk_use, gigabytes, in_own_process, report
from exaudit.cli.terminal import print_table
from exaudit_trainer.task.presets import PRESETS
from tests.support.processes import Service

SMALLEST_SHARE = 0.01
"""Below this, the notes would need too many labels each to have them all."""
AUDITED_CODES = 16


def print_stages(costs: dict[str, Cost]) -> None:
    print_table(
        ["Stage", "Minutes", "Peak memory"],
        [[stage, f"{cost.seconds / 60:.1f}", gigabytes(cost.memory)] for stage, cost in costs.items()],
    )
    preset = PRESETS["default"]
    once = sum(cost.seconds for cost in costs.values())
    further_epochs = (preset.base_epochs - 1) * costs["base training"].seconds
    further_epochs += (preset.fine_tune_epochs - 1) * costs["fine-tuning"].seconds
    report("In all", f"{once / 60:,.0f} minutes")
    report("Projected if no phase stops early", f"{(once + further_epochs) / 3600:.1f} hours")


def serve_and_audit(folder: Path, text: str) -> None:
    with Service(folder) as service, exaudit.connect(service.address) as client:
        started = time.perf_counter()
        results = client.audit(text, top_k=AUDITED_CODES).labels
        seconds = time.perf_counter() - started
        (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())
    report(
        "Served",
        f"{len(results)} codes with {sum(len(result.neighbors) for result in results)} neighbours in {seconds:.1f} s",
        f"largest resident size {gigabytes(1024 * int(kilobytes))}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="A new or empty folder, for the corpus and the model.")
    parser.add_argument("--share", type=float, default=1.0, help="The share of the notes. Every label is kept.")
    parser.add_argument("--resume", action="store_true", help="Go on with a run that was stopped after fine-tuning.")
    options = parser.parse_args()
    if not SMALLEST_SHARE <= options.share <= 1:
        parser.error(f"--share must be between {SMALLEST_SHARE} and 1.")
    if not options.resume and options.work.exists() and any(options.work.iterdir()):
        parser.error(f"{options.work} is not empty.")
    corpus = options.work.resolve() / "corpus"
    folder = options.work.resolve() / "model"

    if not options.resume:
        write_corpus(corpus, options.share)
        report("Generated", f"{split_sizes(options.share)['train']:,} training notes", f"{LABELS:,} labels")
    costs, resident = in_own_process(train_by_stages, corpus, folder, options.work / "stages.json")
    print_stages(costs)
    report("Trained", f"largest resident size {gigabytes(resident)}", f"{gigabytes(disk_use(folder))} on disk")
    serve_and_audit(folder, unseen_note())


if __name__ == "__main__":
    main()
