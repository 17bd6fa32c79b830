"""multi-BLADE with some filters that read a frozen encoder's vectors in place of the word embeddings.

Those filters have width 1. A word's vector already tells of the words around it, and no two vectors are alike, so
wide filters could share none of their products. They come first in the pooled vector, and the heads do not tell them
from the others.

B notes, N tokens, D the size of the encoder's vectors, E filters that read them. A note is a matrix with a row for
each position, padding included, which holds the word's id and then its vector.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from exaudit.model.arrays import Floats, Ints
from exaudit.model.vocabulary import PADDING
from exaudit_trainer.blade.convolution import max_pool_convolution
from exaudit_trainer.blade.network import MultiBlade, OnOffHead
from exaudit_trainer.common.dataset import Dataset
from exaudit_trainer.common.encoder import StoredVectors

VECTOR_LENGTH = 2.0
"""Vectors are scaled to about the length of the word embeddings, so that one learning rate suits both."""
STANDARDISING_NOTES = 500
LEAST_DEVIATION = 1e-3


def encoded_note(ids: Ints, vectors: Floats) -> Tensor:
    """Make a note [N + padding, 1 + D] of its word ids and their vectors. A float holds any id below 2**24 exactly."""
    rows = np.zeros((len(ids) + 2 * PADDING, 1 + vectors.shape[1]), np.float32)
    rows[PADDING:-PADDING, 0] = ids
    rows[PADDING:-PADDING, 1:] = vectors
    return torch.from_numpy(rows)


def word_ids(note: Tensor) -> Tensor:
    """Return the padded word ids of an encoded note."""
    return note[:, 0].long()


@dataclass(frozen=True)
class EncodedDataset(Dataset):
    vectors: StoredVectors

    def batch(self, examples: Sequence[int], device: torch.device) -> tuple[list[Tensor], Tensor]:
        notes = [encoded_note(self.ids[example], self.vectors[example]).to(device) for example in examples]
        return notes, self.targets(examples, device)


class EncoderBlade(MultiBlade):
    """Half of the filters of width 1 read the encoder. `filters`, `weights` and `bias` describe only the others."""

    centre: Tensor
    scale: Tensor

    def __init__(self, embeddings: Tensor, filters: dict[int, int], labels: int, dropout: float, size: int) -> None:
        count = filters[1] // 2
        super().__init__(embeddings, {**filters, 1: filters[1] - count}, labels, dropout)
        self.encoder_weight = nn.Parameter(torch.empty(count, size).uniform_(-1, 1) / size**0.5)
        self.encoder_bias = nn.Parameter(torch.zeros(count))
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.local_head = OnOffHead(sum(filters.values()), labels)
        self.global_head = OnOffHead(sum(filters.values()), labels)
        self.entry_filter = torch.cat([torch.arange(count), count + self.entry_filter])
        self.entry_offset = torch.cat([torch.zeros(count, dtype=torch.long), self.entry_offset])

    def standardise(self, vectors: StoredVectors) -> None:
        """Centre each dimension and give all the same spread, as measured on some of the training notes."""
        words = 0
        sums = np.zeros(len(self.centre))
        squares = np.zeros(len(self.centre))
        for note in np.linspace(0, len(vectors) - 1, min(len(vectors), STANDARDISING_NOTES), dtype=int):
            own = vectors[note].astype(np.float64)
            words += len(own)
            sums += own.sum(axis=0)
            squares += np.square(own).sum(axis=0)
        mean = sums / words
        deviation = np.sqrt(np.maximum(squares / words - mean**2, LEAST_DEVIATION**2))
        self.centre.copy_(torch.from_numpy(mean))
        self.scale.copy_(torch.from_numpy(VECTOR_LENGTH / (deviation * len(mean) ** 0.5)))

    def pool(self, notes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        encoder_pooled, encoder_starts = self._pool_vectors(notes)
        word_pooled, word_starts = super().pool([word_ids(note) for note in notes])
        return torch.cat([encoder_pooled, word_pooled], dim=1), torch.cat([encoder_starts, word_starts], dim=1)

    def exemplar(self, note: Tensor, pooled: Tensor, token: int) -> Tensor:
        own = self.encoder_weight @ self._standardised(note[token + PADDING]) + self.encoder_bias
        return torch.cat([own, super().exemplar(word_ids(note), pooled, token)])

    def encoder_outputs_at(self, note: Tensor, starts: Tensor) -> Tensor:
        """Return each of the encoder's filters' output [E] at its entry of `starts`."""
        return (self._standardised(note[starts]) * self.encoder_weight).sum(dim=1) + self.encoder_bias

    def _pool_vectors(self, notes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Pool the encoder's filters over the real tokens. Each token of the batch is a word of its own."""
        table = self._standardised(torch.cat([note[PADDING:-PADDING] for note in notes]))
        positions = torch.arange(len(table), device=table.device).split([len(note) - 2 * PADDING for note in notes])
        # If dropout takes the same filters from every note, those are not computed at all.
        scales = self.dropout(table.new_ones(1 if self.drops_by_batch else len(notes), len(self.encoder_bias)))
        kept = scales.any(dim=0).nonzero()[:, 0]
        maxima = table.new_zeros(len(notes), len(self.encoder_bias))
        starts = torch.zeros_like(maxima, dtype=torch.long)
        if len(kept):
            weight = self.encoder_weight.index_select(0, kept)[:, None]
            maxima[:, kept], starts[:, kept] = max_pool_convolution(positions, table, weight)
        return (maxima + self.encoder_bias).relu() * scales, starts + PADDING

    def _standardised(self, rows: Tensor) -> Tensor:
        return (rows[..., 1:] - self.centre).mul_(self.scale)
