"""InfoCal over BERT: word vectors from a frozen encoder.

A word's vector in the whole note tells of the words around it. So the selector and the guider read those vectors, and
the predictor reads the vectors that the encoder gives when it is shown the kept words alone.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from exaudit.model.arrays import Floats, Ints
from exaudit.model.binary.infocal import ENCODED, encode_rationale
from exaudit.model.vocabulary import PADDING_ID
from exaudit.observability.progress import Progress
from exaudit_trainer.binary.infocal_vectors import WordVectors
from exaudit_trainer.common.encoder import FrozenEncoder, StoredVectors
from exaudit_trainer.task.task import Task

VECTOR_LENGTH = 2.0
"""The vectors are centred and given the length of word2vec's, so that one learning rate suits both."""


class EncoderVectors(WordVectors):
    centre: Tensor

    def __init__(self, encoder: FrozenEncoder, task: Task) -> None:
        super().__init__()
        self.size = encoder.settings.size
        self._encoder = encoder
        self._tokenizer = task.choices.preset.tokenizer
        self._texts = [note.text for note in (*task.train, *task.dev)]
        self._stored = StoredVectors([])
        self.register_buffer("centre", torch.zeros(self.size))

    def forward(self, ids: Tensor, encoded: Tensor) -> Tensor:
        return VECTOR_LENGTH * normalize(encoded - self.centre, dim=2) * (ids != PADDING_ID)[..., None]

    def prepare(self, work: Path, progress: Progress) -> None:
        self._stored = self._encoder.store(self._texts, self._tokenizer, work, progress)

    def pretrain(self, train: Sequence[Ints], progress: Progress) -> None:
        note_means = [self._stored[note].mean(axis=0) for note in range(len(train))]
        self.centre.copy_(torch.from_numpy(np.mean(note_means, axis=0)))

    def of_notes(self, notes: Sequence[int], ids: Tensor) -> Tensor:
        return self._batch([self._stored[note] for note in notes], ids)

    def of_rationales(self, notes: Sequence[int], ids: Tensor, whole: Tensor, kept: Tensor) -> Tensor:
        """Encode each note's kept words afresh.

        A dropped word keeps its vector from the whole note. The predictor multiplies that by 0, so it serves only to
        tell the selector what the word might have added.
        """
        encoded = []
        for note, is_kept in zip(notes, kept.cpu().numpy(), strict=True):
            text = self._texts[note]
            tokens = self._tokenizer(text)
            encoded.append(
                encode_rationale(self._encoder.vectors, text, tokens, is_kept[: len(tokens.words)], self.size)
            )
        return self._batch(encoded, ids).where(kept[..., None], whole)

    def example_inputs(self, length: int) -> dict[str, Tensor]:
        return {ENCODED: torch.ones(1, length, self.size)}

    def parts(self) -> dict[str, bytes]:
        return self._encoder.parts

    def _batch(self, encoded: Sequence[Floats], ids: Tensor) -> Tensor:
        padded = pad_sequence(list(map(torch.from_numpy, encoded)), batch_first=True)
        return self.forward(ids, padded.to(ids.device))
