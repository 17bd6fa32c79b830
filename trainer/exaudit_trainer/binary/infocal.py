"""InfoCal's networks (Sha, Camburu and Lukasiewicz, "Learning from the Best").

A selector gives each word the logit of being kept. The predictor reads only the kept words into a feature. The guider
reads all of them into a Gaussian feature, and one head classifies both. A discriminator tries to tell the two apart.

Each word comes with a vector and with a weight from counting. The selector favours words of great weight, and the kept
words' weights are added to the head's logit. So weak evidence adds up over a long note. The networks learn the rest.

B notes, N words, D vector size, H hidden size. Notes are padded with the word 0, whose vector and weight are 0.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

HIDDEN = 48
FEATURE = 32
DROPOUT = 0.3
SELECTOR_HIDDEN = 32
SELECTOR_WIDTH = 5
SALIENCE = 2.0
"""How much a word's weight counts in the selector."""


class Words(NamedTuple):
    ids: Tensor
    """[B, N]"""
    vectors: Tensor
    """[B, N, D]"""
    weights: Tensor
    """[B, N]"""


class Selector(nn.Module):
    cut: Tensor
    """Set after each epoch, so that the wanted share of words has a logit of 0 or more."""
    usual_weight: Tensor
    """The mean size of a word's weight in the training notes."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.context = nn.Conv1d(size, SELECTOR_HIDDEN, SELECTOR_WIDTH, padding="same")
        self.output = nn.Linear(SELECTOR_HIDDEN, 1)
        self.register_buffer("cut", torch.zeros(()))
        self.register_buffer("usual_weight", torch.ones(()))

    def forward(self, words: Words) -> Tensor:
        """Return each word's logit [B, N] of being kept."""
        from_context = self.output(self.context(words.vectors.mT).mT.relu())[..., 0]
        logits: Tensor = from_context + self.salience(words)
        return logits if self.training else logits - self.cut

    def salience(self, words: Words) -> Tensor:
        """Return the part of each word's logit [B, N] that comes from its weight."""
        return SALIENCE * (words.weights.abs() / self.usual_weight).log1p()


class Reader(nn.Module):
    """A convolution of width 3 over the kept words, pooled by max and by sum."""

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(DROPOUT)
        self.filters = nn.Linear(size, 3 * HIDDEN)
        self.output = nn.Linear(2 * HIDDEN, outputs)

    def forward(self, vectors: Tensor, kept: Tensor) -> Tensor:
        """Return each note's feature [B, outputs].

        A word's own mask is applied after the ReLU. That changes no value, and gives a dropped word the gradient of
        what it would have added.
        """
        kept = kept[..., None]
        before, own, after = self.filters(vectors).chunk(3, dim=2)
        neighbours = (
            functional.pad(kept * before, (0, 0, 1, 0))[:, :-1] + functional.pad(kept * after, (0, 0, 0, 1))[:, 1:]
        )
        hidden = kept * (own + neighbours).relu()
        pooled = torch.cat([hidden.max(dim=1).values, (hidden.sum(dim=1) / 10).log1p()], dim=1)
        feature: Tensor = self.output(self.dropout(pooled))
        return feature


class Predictor(nn.Module):
    def __init__(self, size: int, vocabulary_size: int) -> None:
        super().__init__()
        self.reader = Reader(size, FEATURE)
        self.head = nn.Linear(FEATURE, 1)
        self._vocabulary_size = vocabulary_size

    def forward(self, words: Words, kept: Tensor) -> Tensor:
        """Return each note's logit [B], from its kept words alone."""
        return self.classify(self.reader(words.vectors, kept), words, kept)

    def classify(self, feature: Tensor, words: Words, kept: Tensor) -> Tensor:
        """Add the kept words' weights to a feature's logit. A word that is kept n times counts sqrt(n) times."""
        counts = kept.new_zeros(len(kept), self._vocabulary_size).scatter_add(1, words.ids, kept.detach())
        repeats = counts.gather(1, words.ids).clamp(min=1)
        logits: Tensor = self.head(feature)[:, 0] + (kept * words.weights / repeats.sqrt()).sum(dim=1)
        return logits


def make_discriminator() -> nn.Module:
    return nn.Sequential(nn.Linear(FEATURE, FEATURE), nn.LeakyReLU(), nn.Linear(FEATURE, 1))


def sample_mask(logits: Tensor) -> Tensor:
    """Sample which words to keep, by straight-through Gumbel-softmax: 0 or 1, with the soft sample's gradient."""
    soft = (logits + torch.rand_like(logits).logit(eps=1e-6)).sigmoid()
    return (soft > 0.5).float() + soft - soft.detach()


def bernoulli_divergence(logits: Tensor, prior: float) -> Tensor:
    """Return the KL divergence of each word's chance of being kept from the prior."""
    odds = torch.logit(logits.new_tensor(prior))
    return logits.sigmoid() * (logits - odds) - functional.softplus(logits) + functional.softplus(odds)


def gaussian_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Return each Gaussian's KL divergence from N(0, I)."""
    return (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=1) / 2
