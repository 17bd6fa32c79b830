"""Measure how often a code or its evidence would change if scoring searched for winning windows in fewer bits.

Each way rounds as its arithmetic would, chooses the windows, and then computes their outputs exactly. Nothing is timed.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.bundle_weights import convolution_of
from exaudit.messages import Note, ScoreRequest
from exaudit.model.arrays import Ints
from exaudit.model.blade import Blade
from exaudit.model.convolution import Pooled
from exaudit.model.scoring import score
from exaudit.notes.corpus import read_test
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.blade.network import MultiBlade

Search = Callable[[Tensor, Tensor], Tensor]
"""Gives the outputs [windows, F] of filters [F, K, D] on a note's vectors [N, D]."""
Suggestion = tuple[int, str, tuple[tuple[int, int], ...]]
"""A note's number, a code, and the offsets of its evidence."""


def products(vectors: Tensor, weight: Tensor) -> Tensor:
    """Return what each position of each window adds [K, windows, F]."""
    width = weight.shape[1]
    windows = len(vectors) - width + 1
    return torch.stack([vectors[k : k + windows] @ weight[:, k].T for k in range(width)])


def in_float32(vectors: Tensor, weight: Tensor) -> Tensor:
    return products(vectors, weight).sum(dim=0)


def in_bfloat16(vectors: Tensor, weight: Tensor) -> Tensor:
    rounded = products(vectors.bfloat16().float(), weight.bfloat16().float()).bfloat16()
    return rounded.float().sum(dim=0).bfloat16().float()


def in_int8(vectors: Tensor, weight: Tensor) -> Tensor:
    """Round each word's vector and each filter to 8 bits, with a scale of its own. The sums are exact."""
    return in_float32(_to_8_bits(vectors), _to_8_bits(weight.flatten(1)).view_as(weight))


class InByteSums:
    """Rounds each word's products so coarsely that a window's sum fits a byte, which makes every step narrow."""

    def __init__(self, network: MultiBlade) -> None:
        self._steps = {}
        for weight in network.weights:
            width = weight.shape[1]
            lowest, highest = (weight @ network.embeddings.T).aminmax(dim=2)
            self._steps[width] = (highest - lowest).sum(dim=1) / (255 - width)

    def __call__(self, vectors: Tensor, weight: Tensor) -> Tensor:
        return (products(vectors, weight) / self._steps[weight.shape[1]]).round().sum(dim=0)


def _to_8_bits(rows: Tensor) -> Tensor:
    steps = rows.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
    return (rows / steps).round() * steps


def pool_by(search: Search, network: MultiBlade, padded_ids: Ints) -> Pooled:
    vectors = network.embeddings[torch.from_numpy(padded_ids)]
    starts = [search(vectors, weight).argmax(dim=0) for weight in network.weights]
    exact = [in_float32(vectors, weight) for weight in network.weights]
    values = torch.cat([outputs.gather(0, start[None])[0] for outputs, start in zip(exact, starts, strict=True)])
    return Pooled((values + network.bias).relu().numpy(), torch.cat(starts).numpy())


def suggestions(model: Blade, texts: list[str]) -> set[Suggestion]:
    results = (score(model, ScoreRequest(note=Note(text))) for text in texts)
    return {
        (number, code.label, tuple(sorted((span.start, span.end) for span in code.evidence)))
        for number, result in enumerate(results)
        for code in result.labels
    }


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    folder = ModelFolder(arguments.folder)
    bundle = folder.bundle(folder.release().model_version)
    texts = [note.text for note in read_test(arguments.data)]
    model = Blade(bundle, Settings())
    network = convolution_of(bundle)
    served = suggestions(model, texts)
    searches = {"float32": in_float32, "bfloat16": in_bfloat16, "int8": in_int8, "byte sums": InByteSums(network)}
    for name, search in searches.items():
        model.network.convolution.pool = partial(pool_by, search, network)
        found = suggestions(model, texts)
        codes = {suggestion[:2] for suggestion in served | found}
        same = len(served & found)
        print(f"{name}: {same:,} of {len(codes):,} codes are the same, or {same / len(codes):.2%}")


if __name__ == "__main__":
    main()
