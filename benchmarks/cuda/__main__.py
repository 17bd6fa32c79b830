"""Train on a GPU, then score the test notes on it and on the CPU. Further flags go to `exaudit train`."""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch

from benchmarks.cuda.full_size import epoch_minutes
from benchmarks.scale.measuring import gigabytes, report, time_in_turns
from benchmarks.suggestions import agreement, joined, suggestions
from benchmarks.watching import watch_training
from exaudit.model.blade import Blade
from exaudit.notes.corpus import read_test
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings

DEVICES = ("cpu", "cuda")


def train(data: Path, out: Path, flags: Sequence[str]) -> None:
    seconds: dict[str, float] = defaultdict(float)
    last_report = time.perf_counter()

    def charge(stage: str, done: int, total: int) -> None:
        nonlocal last_report
        now = time.perf_counter()
        seconds[stage] += now - last_report
        last_report = now

    watch_training([data, "--out", out, "--device", "cuda", *flags], charge)
    report("Training", *(f"{stage} {spent:.0f} s" for stage, spent in seconds.items()))


def compare_scoring(out: Path, texts: list[str]) -> None:
    folder = ModelFolder(out)
    bundle = folder.bundle(folder.release().model_version)
    models = [Blade(bundle, Settings(device=device)) for device in DEVICES]
    on_cpu, on_gpu = (suggestions(model, texts) for model in models)
    report("Codes with the same evidence on both", agreement(on_cpu, on_gpu))
    for name, notes in (("A note", texts), ("A long note", joined(texts))):
        times = time_in_turns(*((model.score_text, notes) for model in models))
        report(name, *(f"{device} {taken}" for device, taken in zip(DEVICES, times, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="The model folder to make.")
    options, flags = parser.parse_known_args()
    train(options.data, options.out, flags)
    compare_scoring(options.out, [note.text for note in read_test(options.data)])
    with tempfile.TemporaryDirectory() as work:
        minutes = epoch_minutes(Settings(device="cuda"), Path(work))
    report("An epoch at MIMIC's size", *(f"{stage} {projected:.1f} minutes" for stage, projected in minutes.items()))
    report("Peak memory of PyTorch on the GPU", gigabytes(torch.cuda.max_memory_allocated()))


if __name__ == "__main__":
    main()
