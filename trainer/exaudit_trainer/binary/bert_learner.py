"""Fine-tuning an encoder. As in ClinicalBERT, every chunk of a note is taught the note's label."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.utils.rnn import pad_sequence

from exaudit.model.arrays import Floats, Ints
from exaudit.model.binary.bert import ENCODER, PIECES, Chunker, combined_logit
from exaudit.notes.note import CodedNote
from exaudit_trainer.binary.bert import load_encoder
from exaudit_trainer.binary.exporting import to_onnx
from exaudit_trainer.binary.loop import Learner, descend
from exaudit_trainer.binary.options import Options

EPOCHS, WARM_UP_SHARE = 4, 0.1
LEARNING_RATE, ITS_WIDTH = 2e-5, 768
"""The paper's rate. A narrower encoder gets a higher one in proportion."""


class BertLearner(Learner):
    name, patience, batch_size = "BERT", 2, 8

    def __init__(self, train: Sequence[CodedNote], dev: Sequence[CodedNote], label: str, options: Options) -> None:
        super().__init__()
        self.model, self._pieces, self.chunk_pieces = load_encoder(options.encoder)
        chunks_of = Chunker(self._pieces, self.chunk_pieces)
        self._train = [(chunk.ids, label in note.labels) for note in train for chunk in chunks_of(note.text)]
        self._dev = [[chunk.ids for chunk in chunks_of(note.text)] for note in dev]
        self.epochs, self.examples = options.epochs or EPOCHS, len(self._train)
        self._rate = options.learning_rate or LEARNING_RATE * ITS_WIDTH / self.model.encoder.config.hidden_size
        self.optimizers = [torch.optim.AdamW(self.model.parameters(), self._rate)]

    def step(self, examples: Sequence[int], done: float) -> Tensor:
        chunks, gold = zip(*(self._train[example] for example in examples), strict=True)
        self.optimizers[0].param_groups[0]["lr"] = self._rate * min(
            done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE)
        )
        logits = self._logits(chunks)
        return descend(self.optimizers[0], cross_entropy(logits, logits.new_tensor(gold)))

    def dev_logits(self) -> Floats:
        by_note = (torch.cat([self._logits([chunk]) for chunk in note]).cpu().numpy() for note in self._dev)
        return np.array([combined_logit(logits) for logits in by_note], np.float32)

    def export(self) -> dict[str, bytes]:
        example = {"ids": torch.from_numpy(max((ids for ids, _ in self._train), key=len))[None]}
        graph = to_onnx(self.model, example, ["logit", "attention"], self.chunk_pieces)
        return {ENCODER: graph, PIECES: self._pieces, **self.model.parts()}

    def _logits(self, chunks: Sequence[Ints]) -> Tensor:
        ids = pad_sequence(list(map(torch.from_numpy, chunks)), batch_first=True, padding_value=-1)
        ids, padding = ids.to(self.model.encoder.device), self.model.encoder.config.pad_token_id or 0
        logits: Tensor = self.model(ids.where(ids >= 0, padding), ids >= 0)[0]
        return logits
