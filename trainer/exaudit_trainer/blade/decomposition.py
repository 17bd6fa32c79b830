"""The local head's highest and lowest token scores in a batch of notes, as fine-tuning needs them.

A label's loss reads two tokens of a note. So those are first found with no gradient, and then only they are scored
with one, from the few filters that cover them.

B notes, T tokens in all, M filters, C labels, L labels of each note; E pairs of a token and a filter that covers it.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor
from torch.nn import functional

from exaudit_trainer.blade.convolution import column_max, group_by, without_gaps


class Coverage:
    """Which filters give their pooled value to each token of some notes, whose tokens are numbered end to end."""

    def __init__(self, lengths: Sequence[int], pooled: Tensor, filters: Tensor, tokens: Tensor) -> None:
        """Filter `filters[i]` covers token `tokens[b, i]` of note b, unless that lies in the padding."""
        self._pooled = pooled
        self._note_bounds = [0, *accumulate(lengths)]
        note_bounds = torch.tensor(self._note_bounds, device=pooled.device)
        self._first_tokens = note_bounds[:-1, None]
        is_active = (pooled > 0).index_select(1, filters) & (tokens >= 0) & (tokens < note_bounds.diff()[:, None])
        active = is_active.flatten().nonzero()[:, 0]
        order, self._bounds = group_by((tokens + self._first_tokens).take(active), self._note_bounds[-1])
        active = active.take(order)
        self._filters = filters.expand_as(tokens).take(active)
        """[E] Ordered by token. Those of token t lie between `_bounds[t]` and `_bounds[t + 1]`."""
        notes = torch.arange(len(lengths), device=pooled.device)[:, None].expand_as(tokens).take(active)
        self._cells = notes * pooled.shape[1] + self._filters
        """[E] Where each pair's value is in the flattened `pooled`."""

    def extremes(self, weight: Tensor, bias: Tensor, labels: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return max(s) and min(s) [B, L] of each note's `labels` [B, L], or of all. The head's weight is [C, M]."""
        highest = []
        lowest = []
        with torch.no_grad():
            for sums in self._sums(weight, labels):
                highest.append(column_max(sums)[1])
                lowest.append(column_max(sums.neg_())[1])
        tokens = torch.stack([torch.stack(highest), torch.stack(lowest)]) + self._first_tokens
        if labels is None:
            labels = torch.arange(len(bias), device=bias.device)
        scores = self._scores_at(tokens.flatten(), labels.expand_as(tokens).flatten(), weight, bias).view_as(tokens)
        return scores[0], scores[1]

    def _sums(self, weight: Tensor, labels: Tensor | None) -> Iterator[Tensor]:
        """Yield each note's token scores [tokens, L], without the bias."""
        used, filters = without_gaps(self._filters, weight.shape[1])
        weight = weight.index_select(1, used)
        values = self._pooled.take(self._cells)
        columns = weight.T.contiguous() if labels is None else weight
        for note, (first, last) in enumerate(pairwise(self._note_bounds)):
            if labels is not None:
                columns = weight.index_select(0, labels[note]).T.contiguous()
            bounds = self._bounds[first : last + 1]
            own = slice(int(bounds[0]), int(bounds[-1]))
            offsets = bounds[:-1] - own.start
            yield functional.embedding_bag(filters[own], columns, offsets, mode="sum", per_sample_weights=values[own])

    def _scores_at(self, tokens: Tensor, labels: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Return the score of each of `tokens` for the label beside it, with a gradient."""
        firsts = self._bounds.take(tokens)
        counts = self._bounds.take(tokens + 1) - firsts
        owners = torch.repeat_interleave(counts)
        pairs = torch.arange(len(owners), device=owners.device) + (firsts + counts - counts.cumsum(0)).take(owners)
        weights = weight.flatten().index_select(0, labels.take(owners) * weight.shape[1] + self._filters.take(pairs))
        values = self._pooled.flatten().index_select(0, self._cells.take(pairs))
        return bias.index_select(0, labels).index_add(0, owners, weights * values)
