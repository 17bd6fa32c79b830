"""multi-BLADE (Schmaltz and Beam, "Exemplar Auditing for Multi-Label Biomedical Text Classification").

A CNN with a max-pool, g, and two linear heads of 2C rows: rows 0..C-1 are "on" and C..2C-1 "off", and only their
difference matters. The base model is the local head alone, o = W g + b. Fine-tuning copies it into the global head,
o', and trains the local head's decomposition into token scores, s. A label's logit is then o' + max(s).

B notes, N tokens, M filters, C labels. A note is a tensor of word ids with its padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from exaudit.model.vocabulary import PADDING
from exaudit_trainer.blade.convolution import column_max, max_pool_convolution, sum_rows, without_gaps
from exaudit_trainer.blade.decomposition import Coverage
from exaudit_trainer.blade.heads import OnOffHead as OnOffHead


@dataclass(frozen=True)
class FineTuneLosses:
    minimum: Tensor
    maximum: Tensor
    combined: Tensor

    def mean(self) -> Tensor:
        return (self.minimum + self.maximum + self.combined) / 3


class MultiBlade(nn.Module):
    entry_filter: Tensor
    entry_offset: Tensor
    drops_by_batch = False
    """Whether dropout takes the same filters from every note of a batch, so that they need not be computed at all."""

    def __init__(self, embeddings: Tensor, filters: dict[int, int], labels: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.filters = filters
        self.embeddings = nn.Parameter(embeddings.clone())
        size = embeddings.shape[1]
        total = sum(filters.values())
        self.weights = nn.ParameterList(
            torch.empty(count, width, size).uniform_(-1, 1) / (width * size) ** 0.5 for width, count in filters.items()
        )
        self.bias = nn.Parameter(torch.zeros(total))
        self.dropout = nn.Dropout(dropout)
        self.local_head = OnOffHead(total, labels)
        self.global_head = OnOffHead(total, labels)

        # One entry for each position of each filter's window.
        widths = [width for width, count in filters.items() for _ in range(count)]
        entries = torch.tensor([(number, offset) for number, width in enumerate(widths) for offset in range(width)])
        self.register_buffer("entry_filter", entries[:, 0].clone(), persistent=False)
        self.register_buffer("entry_offset", entries[:, 1].clone(), persistent=False)

    def pool(self, notes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return g [B, M] after dropout, which both heads then share, and where each winning window starts [B, M]."""
        if self.training and self.drops_by_batch:
            return self._pool_without_dropped(notes)
        maxima, starts = self._convolve(notes, list(self.weights))
        return self.dropout((maxima + self.bias).relu()), starts

    def _pool_without_dropped(self, notes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Draw the dropout first, and pool only the filters that it keeps."""
        scales = self.dropout(torch.ones_like(self.bias))
        kept_by_width = [own.nonzero()[:, 0] for own in scales.split(list(self.filters.values()))]
        weights = [weight.index_select(0, kept) for weight, kept in zip(self.weights, kept_by_width, strict=True)]
        kept_maxima, kept_starts = self._convolve(notes, [weight for weight in weights if len(weight)])
        kept = scales.nonzero()[:, 0]
        maxima = kept_maxima.new_zeros(len(notes), len(scales)).index_copy(1, kept, kept_maxima)
        starts = kept_starts.new_zeros(maxima.shape).index_copy(1, kept, kept_starts)
        return (maxima + self.bias).relu() * scales, starts

    def _convolve(self, notes: Sequence[Tensor], weights: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        # The batch gets a vocabulary of its own, so that the whole table's gradient is made once for all widths.
        # The padding has the lowest id, and so keeps it.
        distinct, slots = without_gaps(torch.cat(list(notes)), len(self.embeddings))
        vectors = self.embeddings.index_select(0, distinct)
        renumbered = slots.split([len(note) for note in notes])
        maxima, starts = zip(*(max_pool_convolution(renumbered, vectors, weight) for weight in weights), strict=True)
        return torch.cat(maxima, dim=1), torch.cat(starts, dim=1)

    def base_logits(self, notes: Sequence[Tensor]) -> Tensor:
        """Return the base model's logits, o [B, C]."""
        logits: Tensor = self.local_head(self.pool(notes)[0])
        return logits

    def start_fine_tuning(self) -> None:
        self.global_head.load_state_dict(self.local_head.state_dict())

    def token_scores(self, note: Tensor, pooled: Tensor, starts: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Return s [N, C] for a weight [M, C]. Each token of a winning window gets its filter's whole contribution."""
        length = len(note) - 2 * PADDING
        token = starts[self.entry_filter] + self.entry_offset - PADDING
        is_active = (token >= 0) & (token < length) & (pooled[self.entry_filter] > 0)
        filters = self.entry_filter[is_active]
        return sum_rows(weight, filters, pooled.index_select(0, filters), token[is_active], length) + bias

    def forward(self, notes: Sequence[Tensor]) -> Tensor:
        """Return the fine-tuned model's logits, o' + max(s) [B, C]."""
        pooled, starts = self.pool(notes)
        logits: Tensor = self.global_head(pooled) + self.best_tokens(notes, pooled, starts)[0]
        return logits

    def best_tokens(self, notes: Sequence[Tensor], pooled: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """Return max(s) [B, C], and the first token that has it [B, C]."""
        weight, bias = self.local_head.difference()
        weight = weight.T.contiguous()
        best = [
            column_max(self.token_scores(note, note_pooled, note_starts, weight, bias))
            for note, note_pooled, note_starts in zip(notes, pooled, starts, strict=True)
        ]
        return torch.stack([scores for scores, _ in best]), torch.stack([tokens for _, tokens in best])

    def base_loss(self, notes: Sequence[Tensor], targets: Tensor, labels: int | None = None) -> Tensor:
        """Return the loss over the first `labels` labels, which are the commonest."""
        return cross_entropy(self.base_logits(notes)[:, :labels], targets[:, :labels])

    def fine_tune_losses(self, notes: Sequence[Tensor], targets: Tensor, labels: int = 1000) -> FineTuneLosses:
        """Return the losses over each note's best `labels` labels by o'. The others have no loss."""
        pooled, starts = self.pool(notes)
        global_logits = self.global_head(pooled)
        weight, bias = self.local_head.difference()
        best = None
        if labels < len(bias):
            best = global_logits.topk(labels, dim=1).indices
            global_logits = global_logits.gather(1, best)
            targets = targets.gather(1, best)
        lengths = [len(note) - 2 * PADDING for note in notes]
        tokens = starts.index_select(1, self.entry_filter) + (self.entry_offset - PADDING)
        highest, lowest = Coverage(lengths, pooled, self.entry_filter, tokens).extremes(weight, bias, best)
        return FineTuneLosses(
            minimum=cross_entropy(lowest, torch.zeros_like(targets)),
            maximum=cross_entropy(highest, targets),
            combined=cross_entropy(global_logits + highest, targets),
        )

    def exemplar(self, note: Tensor, pooled: Tensor, token: int) -> Tensor:
        """Return the exemplar [2M]: each filter's mean over the windows that cover `token`, before the ReLU; then g."""
        centre = token + PADDING
        means = []
        for weight in self.weights:
            width = weight.shape[1]
            windows = self.embeddings[note[centre - width + 1 : centre + width]].unfold(0, width, 1)  # [K, D, K]
            means.append(torch.einsum("wdk,fkd->f", windows, weight) / width)
        return torch.cat([torch.cat(means) + self.bias, pooled])
