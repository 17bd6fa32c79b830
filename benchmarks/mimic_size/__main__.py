"""Generate a corpus of MIMIC-III's size, train on it for one epoch of each phase, serve the model and audit a note.

It prints each stage's processor time and peak memory, and projects the time of the whole corpus.
"""

import argparse
import re
import time
from pathlib import Path

import exaudit
from benchmarks.mimic_size.corpus import DEV_NOTES, LABELS, NOTE_WORDS, TRAIN_NOTES, split_sizes, write_corpus
from benchmarks.mimic_size.network import project_epochs
from benchmarks.mimic_size.stages import Cost, train_by_stages
from benchmarks.scale.measuring import disk_use, gigabytes, in_own_process, report
from exaudit.cli.terminal import print_table
from exaudit.index.build import PROJECTION_NOTES
from exaudit_trainer.common.word_vectors import skip_gram_epochs
from exaudit_trainer.task.presets import PRESETS
from tests.support.processes import Service

SMALLEST_SHARE = 0.01
"""Below this, the notes would need too many labels each to have them all."""
AUDITED_CODES = 16


def growth(stage: str, share: float) -> float:
    """Return how many times as much a stage reads of the whole corpus as of a share of it."""
    sizes = split_sizes(share)
    if stage in ("weighing the terms", "exporting", "calibrating"):
        return DEV_NOTES / sizes["dev"]
    if stage in ("verifying", "releasing"):
        return 1
    if stage == "fitting keys":
        return PROJECTION_NOTES / min(sum(sizes.values()), PROJECTION_NOTES)
    if stage == "word2vec":
        return skip_gram_epochs(TRAIN_NOTES * NOTE_WORDS) / skip_gram_epochs(sizes["train"] * NOTE_WORDS) / share
    return 1 / share


def print_stages(costs: dict[str, Cost], full_epochs: dict[str, Cost], share: float) -> None:
    projected = {stage: cost.seconds * growth(stage, share) for stage, cost in costs.items()}
    if share < 1:
        projected |= {stage: cost.seconds for stage, cost in full_epochs.items()}
    print_table(
        ["Stage", "Seconds", "Peak memory", "Projected minutes for the whole corpus"],
        [
            [stage, round(cost.seconds), gigabytes(cost.memory), round(projected[stage] / 60)]
            for stage, cost in costs.items()
        ],
    )
    report("In all", f"{sum(cost.seconds for cost in costs.values()):,.0f} s")
    preset = PRESETS["default"]
    once = sum(projected.values())
    further_epochs = (preset.base_epochs - 1) * projected["base training"]
    further_epochs += (preset.fine_tune_epochs - 1) * projected["fine-tuning"]
    report(
        "Projected for the whole corpus",
        f"{once / 3600:.1f} hours with one epoch of each phase",
        f"{(once + further_epochs) / 3600:.1f} hours if no phase stops early",
    )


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
    options = parser.parse_args()
    if not SMALLEST_SHARE <= options.share <= 1:
        parser.error(f"--share must be between {SMALLEST_SHARE} and 1.")
    if options.work.exists() and any(options.work.iterdir()):
        parser.error(f"{options.work} is not empty.")
    corpus = options.work.resolve() / "corpus"
    folder = options.work.resolve() / "model"

    text = write_corpus(corpus, options.share)
    report("Generated", f"{split_sizes(options.share)['train']:,} training notes", f"{LABELS:,} labels")
    full_epochs, learnt_labels = in_own_process(project_epochs, options.work)
    for stage, cost in full_epochs.items():
        report(
            f"The full-size network of {learnt_labels:,} labels, {stage}",
            f"peak memory {gigabytes(cost.memory)}",
            f"projected {cost.seconds / 60:.0f} minutes an epoch",
        )
    costs, resident = in_own_process(train_by_stages, corpus, folder)
    print_stages(costs, full_epochs, options.share)
    report("Trained", f"largest resident size {gigabytes(resident)}", f"{gigabytes(disk_use(folder))} on disk")
    serve_and_audit(folder, text)


if __name__ == "__main__":
    main()
