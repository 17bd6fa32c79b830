"""InfoCal's optional regulariser, which favours rationales that read as runs of text."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from exaudit.model.vocabulary import PADDING_ID
from exaudit_trainer.binary.infocal import Words
from exaudit_trainer.binary.learner import MAX_GRADIENT_NORM
from exaudit_trainer.common.loop import descend

CONTEXT = 3


class LanguageModel(nn.Module):
    """Scores a word's vector against the words before it, so that a masked vector can be scored too."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.expected = nn.Linear(CONTEXT * size, size)

    def forward(self, vectors: Tensor) -> Tensor:
        """Return the vector [B, N, D] that is expected at each place."""
        earlier = functional.pad(vectors, (0, 0, CONTEXT, 0))[:, :-1].unfold(1, CONTEXT, 1)
        expected: Tensor = self.expected(earlier.flatten(2))
        return expected

    def pretrain(self, batches: Iterable[Words]) -> None:
        """Learn by negative sampling: each word is scored against another word of its batch."""
        optimizer = torch.optim.Adam(self.parameters(), lr=1e-2)
        for words in batches:
            is_word = words.ids != PADDING_ID
            expected = self(words.vectors)[is_word]
            actual = words.vectors[is_word]
            shuffled = actual[torch.randperm(len(actual))]
            true_scores = (expected * actual).sum(dim=1)
            false_scores = (expected * shuffled).sum(dim=1)
            loss = (functional.softplus(-true_scores) + functional.softplus(false_scores)).mean()
            descend(optimizer, loss, MAX_GRADIENT_NORM)

    def penalty(self, vectors: Tensor, kept: Tensor) -> Tensor:
        """Say for each kept word [B, N - 1] how unlikely the next word is, as that one was kept or masked."""
        with torch.no_grad():
            scores = (self(vectors) * vectors).sum(dim=2)
        return kept[:, :-1] * functional.softplus(-kept * scores)[:, 1:]
