"""The search for winning windows, against plain PyTorch."""

import pytest
import torch
from torch.nn import functional

from exaudit_trainer.blade import convolution


def test_a_rough_search_finds_nearly_every_winner_and_gives_exact_outputs(monkeypatch):
    monkeypatch.setattr(convolution, "HAS_FAST_BFLOAT16", True)
    torch.manual_seed(0)
    embeddings = torch.randn(500, 16)
    weight = torch.randn(convolution.MIN_ROUGH_FILTERS, 3, 16, requires_grad=True)
    note = torch.randint(500, (200,))
    feature_map = functional.conv1d(embeddings[note].T, weight.transpose(1, 2))

    (maxima,), (starts,) = convolution.max_pool_convolution([note], embeddings, weight)

    assert (starts == feature_map.argmax(dim=1)).float().mean() > 0.95
    torch.testing.assert_close(maxima, feature_map.gather(1, starts[:, None])[:, 0])
    torch.testing.assert_close(maxima, feature_map.amax(dim=1), rtol=0.02, atol=0)


def test_blocks_of_filters_find_the_winners_of_a_plain_convolution():
    torch.manual_seed(0)
    embeddings = torch.randn(500, 16)
    weight = torch.randn(2 * convolution.FILTER_BLOCK + 7, 3, 16)
    notes = [torch.randint(500, (length,)) for length in (3, 40)]

    with torch.no_grad():
        maxima, starts = convolution.max_pool_convolution(notes, embeddings, weight)

    for row, note in enumerate(notes):
        plain = functional.conv1d(embeddings[note].T, weight.transpose(1, 2)).max(dim=1)
        torch.testing.assert_close(maxima[row], plain.values)
        assert torch.equal(starts[row], plain.indices)


@pytest.mark.parametrize("count", [2**16, 2**16 + 1])
def test_grouping_keeps_the_order_of_equal_keys_on_both_sides_of_16_bits(count):
    order, bounds = convolution.group_by(torch.tensor([count - 1, 1, 0, count - 1, 1]), count)
    assert order.tolist() == [2, 1, 4, 0, 3]
    assert bounds[[0, 1, 2, -2, -1]].tolist() == [0, 1, 3, 3, 5]
