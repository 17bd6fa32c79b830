"""Convolution and max-pool over a batch of notes, without the work that plain autograd would waste.

Forward, embeddings are static, so each distinct word is multiplied by the filters once and a window is a sum of K
such products. Backward, only each filter's winning window has a gradient. Notes lie end to end, each with its own
padding, and no window crosses from one to the next, so a note's result does not depend on its batch.

B notes, V words, D embedding size; F filters of width K.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from exaudit.model.vocabulary import PADDING_ID

FILTER_BLOCK = 256
"""Filters are applied in blocks of about this many, so that a note's feature map stays in the processor's cache."""
WORD_MULTIPLE = 64
FILTER_MULTIPLE = 16
"""Products are padded to these multiples, since oneDNN compiles and keeps a kernel for each shape that it meets."""
MIN_ROUGH_FILTERS = 200
"""Fewer filters than this gain nothing from a search in bfloat16."""
HAS_FAST_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()
HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def max_pool_convolution(notes: Sequence[Tensor], embeddings: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return each filter's largest output [B, F] on padded notes, and where it first starts. `weight` is [F, K, D].

    A training step may search in bfloat16, and so choose a window that is a rounding short of the best. Its output is
    still computed in full.
    """
    if not torch.is_grad_enabled():
        return _winning_windows(notes, embeddings, weight)
    is_rough = _can_search_roughly(weight)
    with torch.no_grad():
        if is_rough:
            _, starts = _winning_windows(notes, embeddings.bfloat16(), weight.bfloat16())
        else:
            maxima, starts = _winning_windows(notes, embeddings, weight)
        firsts = torch.tensor(_bounds(notes)[:-1], device=weight.device)
        windows = torch.cat(list(notes)).unfold(0, weight.shape[1], 1)
        words = windows.index_select(0, (starts + firsts[:, None]).flatten()).view(*starts.shape, -1)
        if is_rough:
            maxima = torch.stack([_outputs(of_note, embeddings, weight) for of_note in words])
    return _WinnersOnly.apply(embeddings, weight, words, maxima), starts  # type: ignore[no-untyped-call]


def _can_search_roughly(weight: Tensor) -> bool:
    return HAS_FAST_BFLOAT16 and weight.is_cpu and weight.dtype == torch.float32 and len(weight) >= MIN_ROUGH_FILTERS


def _outputs(words: Tensor, embeddings: Tensor, weight: Tensor) -> Tensor:
    """Return each filter's output [F] on its own window of `words` [F, K]."""
    return functional.embedding(words, embeddings).mul_(weight).sum(dim=(1, 2))


def _winning_windows(notes: Sequence[Tensor], embeddings: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    count, width, size = weight.shape
    distinct, slots = without_gaps(torch.cat(list(notes)), len(embeddings))
    vectors = _padded(embeddings.index_select(0, distinct), WORD_MULTIPLE)
    # Row (word * K + k) of `products` is that word at position k of a window.
    rows = (slots.unfold(0, width, 1) * width + torch.arange(width, device=weight.device)).flatten()
    offsets = torch.arange(0, len(rows), width, device=weight.device)
    bags = [
        (rows[first * width : (end - width + 1) * width], offsets[: end - first - width + 1])
        for first, end in pairwise(_bounds(notes))
    ]

    maxima = []
    starts = []
    blocks = 1 if weight.is_cuda else max(1, round(count / FILTER_BLOCK))
    for block in _padded(weight, blocks * FILTER_MULTIPLE).chunk(blocks):
        products = _products(vectors, block.transpose(0, 1).reshape(-1, size)).view(len(vectors) * width, -1)
        best = [column_max(torch.embedding_bag(products, *bag)[0]) for bag in bags]
        maxima.append(torch.stack([values for values, _ in best]))
        starts.append(torch.stack([places for _, places in best]))
    return torch.cat(maxima, dim=1)[:, :count], torch.cat(starts, dim=1)[:, :count]


def _bounds(notes: Sequence[Tensor]) -> list[int]:
    """Return the bounds [B + 1] of notes that lie end to end."""
    return [0, *accumulate(len(note) for note in notes)]


def without_gaps(ids: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return the distinct `ids`, all below `count`, and each one's place among them. 0 is always the first."""
    is_used = torch.bincount(ids, minlength=count) > 0
    is_used[0] = True
    return is_used.nonzero()[:, 0], (is_used.cumsum(0) - 1).take(ids)


def _padded(rows: Tensor, multiple: int) -> Tensor:
    """Add rows of zeros until their number is a multiple of `multiple`."""
    return torch.cat([rows, rows.new_zeros(-len(rows) % multiple, *rows.shape[1:])])


def _products(vectors: Tensor, rows: Tensor) -> Tensor:
    """Compute `vectors @ rows.T`. On AMD's processors, PyTorch's usual MKL takes half as long again as oneDNN."""
    if HAS_ONEDNN and vectors.is_cpu and vectors.dtype == torch.float32:
        products: Tensor = torch.ops.mkldnn._linear_pointwise(vectors, rows, None, "none", [], "")
        return products
    return vectors @ rows.T


def column_max(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Compute `matrix.max(dim=0)` with the pooling kernel, which is vectorised on a CPU. The first row wins a tie."""
    height, width = matrix.shape
    channels_last = matrix.view(1, height, 1, width).permute(0, 3, 1, 2)
    values, rows = functional.max_pool2d_with_indices(channels_last, (height, 1))
    return values.view(width), rows.view(width)


class _WinnersOnly(torch.autograd.Function):
    """Gives `maxima` [B, F] the gradient of the windows `words` [B, F, K] that produced them."""

    @staticmethod
    def forward(context: Any, embeddings: Tensor, weight: Tensor, words: Tensor, maxima: Tensor) -> Tensor:
        context.save_for_backward(embeddings, weight, words)
        return maxima.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        embeddings, weight, words = context.saved_tensors
        words = words.flatten(1)  # [B, F * K]
        scale = gradient.repeat_interleave(weight.shape[1], dim=1)

        # A weight row gathers the embeddings that it met, and an embedding gathers the weight rows that met it.
        for_weight = functional.embedding_bag(
            words.T.contiguous(), embeddings, mode="sum", per_sample_weights=scale.T.contiguous()
        )
        active = ((scale != 0) & (words != PADDING_ID)).flatten().nonzero()[:, 0]
        rows = active % words.shape[1]
        for_embeddings = sum_rows(weight.flatten(0, 1), rows, scale.take(active), words.take(active), len(embeddings))
        return for_embeddings, for_weight.view_as(weight), None, None


def sum_rows(table: Tensor, rows: Tensor, scales: Tensor, targets: Tensor, count: int) -> Tensor:
    """A sparse product: add `scales[i] * table[rows[i]]` to row `targets[i]` of `count` rows, in the order given."""
    order, bounds = group_by(targets, count)
    return functional.embedding_bag(
        rows.take(order), table, bounds[:-1], mode="sum", per_sample_weights=scales.index_select(0, order)
    )


def group_by(keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return the stable order of `keys`, all below `count`, and the bounds [count + 1] of each key's run in it."""
    if keys.is_cpu and count <= 2**16:
        # NumPy sorts keys of 16 bits by counting, which is many times as fast as comparing them.
        order = torch.from_numpy(np.argsort(keys.numpy().astype(np.uint16), kind="stable"))
    else:
        order = keys.argsort(stable=True)
    return order, functional.pad(torch.bincount(keys, minlength=count).cumsum(0), (1, 0))
