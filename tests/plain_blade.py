"""multi-BLADE as the paper writes it, with no shortcut: what the fast paths are tested and timed against."""

import torch
from torch.nn import functional

from exaudit.model.tokens import PADDING, PADDING_ID


def plain_forward(model, note):
    """For one padded note: the pooled vector [M], and the token scores [N, C] from a dense tokens x filters matrix."""
    vectors = functional.embedding(note, model.embeddings, padding_idx=PADDING_ID).T[None]
    positions = torch.arange(PADDING, len(note) - PADDING)[:, None]
    pooled, covered = [], []
    for weight, bias in zip(model.weights, model.bias.split(list(model.filters.values())), strict=True):
        largest, starts = functional.conv1d(vectors, weight.transpose(1, 2), bias)[0].relu().max(dim=1)
        pooled.append(largest)
        covered.append((starts <= positions) & (positions < starts + weight.shape[1]))
    pooled = torch.cat(pooled)
    return pooled, functional.linear(torch.cat(covered, dim=1) * pooled, *model.local_head.difference())


def plain_fine_tune_loss(model, notes, targets, labels):
    losses = []
    for note, gold in zip(notes, targets, strict=True):
        pooled, scores = plain_forward(model, note)
        global_logits = model.global_head(pooled)
        best = global_logits.topk(min(labels, len(gold))).indices
        highest, lowest = scores.max(dim=0).values[best], scores.min(dim=0).values[best]
        terms = [(lowest, 0 * gold[best]), (highest, gold[best]), (global_logits[best] + highest, gold[best])]
        losses += [functional.binary_cross_entropy_with_logits(*term) for term in terms]
    return torch.stack(losses).mean()
