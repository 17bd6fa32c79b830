"""The linear heads of multi-BLADE. M filters, C labels."""

import torch
from torch import Tensor, nn

FOLDED_RATE = 2
"""A folded head learns at this many times the rate, since it makes the steps of both halves."""


class OnOffHead(nn.Linear):
    """The paper's head. Rows 0..C-1 are "on" and C..2C-1 are "off", and only their difference matters.

    The two halves get opposite gradients, and so take opposite steps. While it is trained, a head is therefore folded
    into its difference, which halves the memory and the time of the weights, the optimizer and the moving average.
    """

    def __init__(self, filters: int, labels: int) -> None:
        super().__init__(filters, 2 * labels)

    @property
    def is_folded(self) -> bool:
        return len(self.bias) < self.out_features

    def difference(self) -> tuple[Tensor, Tensor]:
        """Return the "on" rows less the "off" rows: a weight [C, M] and a bias [C]."""
        if self.is_folded:
            return self.weight, self.bias
        weight_on, weight_off = self.weight.chunk(2)
        bias_on, bias_off = self.bias.chunk(2)
        return weight_on - weight_off, bias_on - bias_off

    def forward(self, pooled: Tensor) -> Tensor:
        outputs = super().forward(pooled)
        if self.is_folded:
            return outputs
        on, off = outputs.chunk(2, dim=-1)
        return on - off

    @torch.no_grad()
    def fold(self) -> None:
        """Replace the 2C rows by their C differences."""
        self._replace(*self.difference())

    @torch.no_grad()
    def unfold(self) -> None:
        """Go back to 2C rows, of which those that are "off" are zero."""
        weight, bias = self.difference()
        self._replace(torch.cat([weight, torch.zeros_like(weight)]), torch.cat([bias, torch.zeros_like(bias)]))

    def _replace(self, weight: Tensor, bias: Tensor) -> None:
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(bias)
