"""A small network that turns a pair's features into the log-odds that a note with the phrase has the label.

Nobody says which phrase of a note earned a label. So a note and a label are a bag of pairs, which is as likely to be
right as its best pair is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from exaudit.model.arrays import Bools, Floats

BATCH = 512
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.1
EPOCHS = 20
MIN_STEPS = 100
MAX_STEPS = 1200
ROWS_AT_ONCE = 20_000
SOFT_SHARE = 1 / 6
"""For this share of the steps every pair of a bag counts, since an untrained scorer would pick one at random."""


@dataclass(frozen=True)
class Bags:
    features: Floats
    """[bags, pairs, features] A smaller bag repeats a pair."""
    gold: Bools
    """Whether the bag's note has the bag's label."""
    weights: Floats
    """How many bags each stands for."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class PairScorer(nn.Module):
    def __init__(self, bags: Bags) -> None:
        super().__init__()
        best = torch.from_numpy(bags.features[:, 0])
        self._mean = best.mean(dim=0)
        self._spread = best.std(dim=0, correction=0) + 0.05
        self._layers = nn.Sequential(
            nn.Linear(len(self._mean), 48), nn.GELU(), nn.Linear(48, 24), nn.GELU(), nn.Linear(24, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self._layers((features - self._mean) / self._spread)
        return logits[..., 0]

    @torch.no_grad()
    def log_odds(self, features: Floats) -> Floats:
        return torch.cat([self.forward(rows) for rows in torch.from_numpy(features).split(ROWS_AT_ONCE)]).numpy()


def train_scorer(bags: Bags, seed: int) -> PairScorer:
    """Train on a fixed number of random batches. With no epochs, dev or checkpoint, it does without `common.loop`."""
    torch.manual_seed(seed)
    scorer = PairScorer(bags)
    features = torch.from_numpy(bags.features)
    gold = torch.from_numpy(bags.gold.astype(np.float32))
    weights = torch.from_numpy(bags.weights)
    steps = min(max(EPOCHS * len(gold) // BATCH, MIN_STEPS), MAX_STEPS)
    optimizer = torch.optim.AdamW(scorer.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps)
    for step in range(steps):
        batch = torch.randint(len(gold), (BATCH,))
        logits = scorer(features[batch])
        best = (logits * logits.softmax(dim=1)).sum(dim=1) if step < SOFT_SHARE * steps else logits.amax(dim=1)
        optimizer.zero_grad()
        cross_entropy(best, gold[batch], weights[batch]).backward()
        optimizer.step()
        schedule.step()
    return scorer
