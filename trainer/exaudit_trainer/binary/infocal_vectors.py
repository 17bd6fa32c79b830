"""Where InfoCal's word vectors come from. A note is named by its position among the training notes and then dev's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from exaudit.model.arrays import Ints
from exaudit.model.vocabulary import PADDING_ID
from exaudit.observability.progress import Progress
from exaudit_trainer.common.word_vectors import word_vectors
from exaudit_trainer.task.task import Choices


class WordVectors(nn.Module, ABC):
    """`forward` is the part that goes into the exported graphs."""

    size: int

    def prepare(self, work: Path, progress: Progress) -> None:
        """Make what a run needs in the folder `work`, whether it is fresh or resumed."""

    @abstractmethod
    def pretrain(self, train: Sequence[Ints], progress: Progress) -> None:
        """Learn from the training notes, before a fresh run's first epoch."""

    @abstractmethod
    def of_notes(self, notes: Sequence[int], ids: Tensor) -> Tensor:
        """Return the vectors [B, N, D] of whole notes, for the selector and the guider."""

    def of_rationales(self, notes: Sequence[int], ids: Tensor, whole: Tensor, kept: Tensor) -> Tensor:
        """Return the vectors [B, N, D] for the predictor. Those of the kept words depend on no dropped word."""
        return whole

    def example_inputs(self, length: int) -> dict[str, Tensor]:
        """Return an example of each input that the graphs need beside the ids."""
        return {}

    def parts(self) -> dict[str, bytes]:
        """Return the files that a bundle needs beside the graphs."""
        return {}


class Word2VecVectors(WordVectors):
    """One fixed vector for each word of the vocabulary."""

    def __init__(self, words: int, choices: Choices) -> None:
        super().__init__()
        self.size = choices.preset.embedding_size
        self.embeddings = nn.Embedding(words, self.size, PADDING_ID).requires_grad_(False)
        self._choices = choices

    def forward(self, ids: Tensor) -> Tensor:
        vectors: Tensor = self.embeddings(ids)
        return vectors

    def pretrain(self, train: Sequence[Ints], progress: Progress) -> None:
        words = self.embeddings.num_embeddings
        vectors = word_vectors(train, words, self._choices.preset, self._choices.seed, progress)
        self.embeddings.weight.copy_(torch.from_numpy(vectors))

    def of_notes(self, notes: Sequence[int], ids: Tensor) -> Tensor:
        return self.forward(ids)
