"""Notes as the network reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from exaudit.model.arrays import Bools, Ints
from exaudit.model.tokens import Tokenizer, Vocabulary, padded
from exaudit.notes.note import CodedNote
from exaudit_trainer.metrics import gold_matrix


@dataclass(frozen=True)
class Dataset:
    ids: list[Ints]
    gold: Bools
    """[notes, labels]"""

    def __len__(self) -> int:
        return len(self.ids)

    def batches(self, order: Sequence[int], size: int, device: torch.device) -> Iterator[tuple[list[Tensor], Tensor]]:
        for first in range(0, len(order), size):
            members = list(order[first : first + size])
            notes = [torch.from_numpy(padded(self.ids[member])).to(device) for member in members]
            yield notes, torch.from_numpy(self.gold[members]).to(device, torch.float32)


def encode(notes: Sequence[CodedNote], tokenizer: Tokenizer, vocabulary: Vocabulary, labels: Sequence[str]) -> Dataset:
    return Dataset([vocabulary.encode(tokenizer(note.text).words) for note in notes], gold_matrix(notes, labels))
