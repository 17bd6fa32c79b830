"""Scoring a 2,500-token note, against plain PyTorch with a dense decomposition."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks.synthetic import SIZES, VOCABULARY, random_model, zipf_notes
from exaudit.messages import Note, ScoreRequest
from exaudit.model.blade import Blade
from exaudit.model.scoring import score
from exaudit.model.tokens import padded
from exaudit.settings import Settings
from tests.plain_blade import plain_forward

NOTES = 20
CODES = {50: 6, 8921: 18}
"""The codes of an average MIMIC-III note, each returned with its evidence."""


def timed(work: Callable[[str], object], texts: list[str]) -> np.ndarray:
    work(texts[0])
    milliseconds = []
    for text in texts:
        started = time.perf_counter()
        work(text)
        milliseconds.append(1000 * (time.perf_counter() - started))
    return np.array(milliseconds)


@torch.inference_mode()
def compare(labels: int, texts: list[str], settings: Settings) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model, bundle = random_model(labels, Path(folder))
        exported = Blade(bundle, settings)
    # The baseline, too, subtracts its heads once and not for each note.
    token_head, global_head = model.local_head.difference(), model.global_head.difference()
    model.local_head.difference = lambda: token_head

    def plain(text: str) -> torch.Tensor:
        pooled, scores = plain_forward(model, torch.from_numpy(padded(VOCABULARY.encode(text.split()))))
        return torch.nn.functional.linear(pooled, *global_head) + scores.max(dim=0).values

    ours = timed(lambda text: score(exported, ScoreRequest(note=Note(text), top_k=CODES[labels])), texts)
    theirs = timed(plain, texts)
    difference = np.abs(plain(texts[0]).numpy() - exported.analyse(texts[0]).logits).max()
    print(
        f"{labels:,} labels: exaudit {np.median(ours):.1f} ms (slowest {ours.max():.1f}), "
        f"PyTorch {np.median(theirs):.1f} ms, {np.median(theirs) / np.median(ours):.1f} times as fast; "
        f"logits differ by at most {difference:.0e}"
    )


def main() -> None:
    settings, texts = Settings(), zipf_notes(NOTES)
    torch.set_num_threads(settings.threads)
    distinct = np.mean([len(set(text.split())) for text in texts])
    print(f"Medians of {NOTES} notes with {distinct:.0f} distinct words each, on {settings.threads} threads")
    for labels in SIZES:
        compare(labels, texts, settings)


if __name__ == "__main__":
    main()
