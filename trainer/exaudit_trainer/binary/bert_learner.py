"""Fine-tuning an encoder. As in ClinicalBERT, every chunk of a note is taught the note's label."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.utils.rnn import pad_sequence

from exaudit.model.arrays import Floats, Ints
from exaudit.model.binary.bert import ENCODER, PIECES, Chunker, combined_logit
from exaudit_trainer.binary.bert import load_encoder
from exaudit_trainer.binary.learner import MAX_GRADIENT_NORM, BinaryLearner
from exaudit_trainer.binary.options import DEFAULT_ENCODER, BinaryOptions
from exaudit_trainer.common.loop import Schedule, Step, descend
from exaudit_trainer.common.tracing import to_onnx
from exaudit_trainer.task.task import Task

EPOCHS = 4
PATIENCE = 2
BATCH_SIZE = 8
WARM_UP_SHARE = 0.1
"""The learning rate rises for this share of training, then falls to zero."""
PAPER_LEARNING_RATE = 2e-5
PAPER_WIDTH = 768
"""An encoder that is narrower than the paper's gets a higher learning rate in proportion."""


class BertLearner(BinaryLearner):
    def __init__(self, task: Task, options: BinaryOptions) -> None:
        super().__init__(task.gold(task.dev)[:, :1])
        self.model, self._pieces, self.chunk_pieces = load_encoder(options.encoder or DEFAULT_ENCODER)
        chunks_of = Chunker(self._pieces, self.chunk_pieces)
        label = task.names[0]
        self._train = [(chunk.ids, label in note.labels) for note in task.train for chunk in chunks_of(note.text)]
        self._dev = [[chunk.ids for chunk in chunks_of(note.text)] for note in task.dev]
        width = self.model.encoder.config.hidden_size
        self._peak_rate = options.learning_rate or PAPER_LEARNING_RATE * PAPER_WIDTH / width
        self.optimizers = [torch.optim.AdamW(self.model.parameters(), self._peak_rate)]
        self.schedule = Schedule(
            stage="BERT",
            examples=len(self._train),
            batch_size=BATCH_SIZE,
            max_epochs=options.epochs or EPOCHS,
            patience=PATIENCE,
            seeds=(task.choices.seed,),
            later_epoch_wins_tie=True,
        )

    def learn(self, step: Step) -> Tensor:
        (optimizer,) = self.optimizers
        rising = step.share_done / WARM_UP_SHARE
        falling = (1 - step.share_done) / (1 - WARM_UP_SHARE)
        optimizer.param_groups[0]["lr"] = self._peak_rate * min(rising, falling)
        chunks, gold = zip(*(self._train[example] for example in step.examples), strict=True)
        logits = self._logits(chunks)
        return descend(optimizer, cross_entropy(logits, logits.new_tensor(gold)), MAX_GRADIENT_NORM)

    def dev_logits(self) -> Floats:
        by_note = (torch.cat([self._logits([chunk]) for chunk in note]).cpu().numpy() for note in self._dev)
        return np.array([combined_logit(logits) for logits in by_note], np.float32)

    def export(self) -> dict[str, bytes]:
        longest_chunk = max((ids for ids, _ in self._train), key=len)
        example = {"ids": torch.from_numpy(longest_chunk)[None]}
        graph = to_onnx(self.model, example, ["logit", "attention"], self.chunk_pieces)
        return {ENCODER: graph, PIECES: self._pieces, **self.model.parts()}

    def _logits(self, chunks: Sequence[Ints]) -> Tensor:
        ids = pad_sequence(list(map(torch.from_numpy, chunks)), batch_first=True, padding_value=-1)
        ids = ids.to(self.model.encoder.device)
        is_piece = ids >= 0
        padding_id = self.model.encoder.config.pad_token_id or 0
        logits: Tensor = self.model(ids.where(is_piece, padding_id), is_piece)[0]
        return logits
