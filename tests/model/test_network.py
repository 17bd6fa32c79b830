"""Properties of the fast paths, on random models and notes."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from exaudit.errors import ExauditError
from exaudit.language.tokens import Tokenizer
from exaudit.messages import LabelInfo
from exaudit.model import convolution
from exaudit.model.blade import Blade
from exaudit.model.bundle import ModelSettings
from exaudit.model.bundle_writer import write_bundle
from exaudit.model.vocabulary import PADDING_ID, Vocabulary, padded
from exaudit.settings import Settings
from exaudit_trainer.blade import graphs
from exaudit_trainer.blade.export import check_export, network_content
from exaudit_trainer.blade.network import MultiBlade
from tests.support.plain_blade import plain_fine_tune_loss, plain_forward

WORDS = [f"w{number}" for number in range(12)]
FILTERS = {1: 5, 3: 140, 4: 6, 5: 7}  # 140 filters, like 150 labels, take two blocks
notes = st.lists(st.integers(1, len(WORDS) + 1), min_size=1, max_size=70)
seeds = st.integers(0, 1000)


def random_model(seed, labels=6, dtype=torch.float64):
    torch.manual_seed(seed)
    embeddings = torch.randn(len(WORDS) + 2, 5)
    embeddings[PADDING_ID] = 0
    model = MultiBlade(embeddings, FILTERS, labels)
    torch.nn.init.normal_(model.bias, std=0.5)
    return model.to(dtype)


def tensors(batch):
    return [torch.from_numpy(padded(np.array(ids))) for ids in batch]


def text_of(ids):
    return " ".join(["unknown", *WORDS][number - 1] for number in ids)


def gradients(model, loss):
    return torch.autograd.grad(loss, list(model.parameters()), allow_unused=True, materialize_grads=True)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    model = random_model(0, labels=150, dtype=torch.float32).eval()
    settings = ModelSettings(preset="random", tokenizer=Tokenizer(), filters=FILTERS)
    labels = [LabelInfo(label=str(number)) for number in range(150)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "COMMON_WORDS", 7)  # so that notes have both kinds
        content = network_content(model, settings, Vocabulary(WORDS), labels)
    bundle = write_bundle(tmp_path_factory.mktemp("random"), content)
    return model, Blade(bundle, Settings(threads=2))


@pytest.mark.slow
@given(seeds, st.lists(notes, min_size=1, max_size=3), st.sampled_from([2, 1000]))
def test_fine_tuning_gradients_equal_plain_autograd(seed, batch, labels):
    model, batch = random_model(seed), tensors(batch)
    targets = torch.randint(2, (len(batch), 6)).double()
    fast = model.fine_tune_losses(batch, targets, labels).mean()
    plain = plain_fine_tune_loss(model, batch, targets, labels)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(gradients(model, fast), gradients(model, plain))


@pytest.mark.slow
@given(seeds, st.lists(notes, min_size=1, max_size=3))
def test_base_gradients_equal_plain_autograd_and_spare_labels_outside_the_curriculum(seed, batch):
    model, batch = random_model(seed), tensors(batch)
    targets = torch.randint(2, (len(batch), 6)).double()
    logits = torch.stack([model.local_head(plain_forward(model, note)[0]) for note in batch])
    plain = torch.nn.functional.binary_cross_entropy_with_logits(logits[:, :4], targets[:, :4])
    torch.testing.assert_close(gradients(model, model.base_loss(batch, targets, labels=4)), gradients(model, plain))


@pytest.mark.slow
@given(seeds, notes, st.lists(st.integers(1, 13), min_size=200, max_size=300))
@torch.no_grad()
def test_a_note_scores_the_same_alone_and_beside_a_far_longer_one(seed, note, longer):
    model = random_model(seed)
    alone, together = tensors([note]), tensors([longer, note, longer])
    torch.testing.assert_close(model(alone)[0], model(together)[1])
    assert model.pool(alone)[1][0].tolist() == model.pool(together)[1][1].tolist()


@given(notes)
@torch.no_grad()
def test_onnx_equals_the_dense_decomposition(pair, ids):
    # In single precision, a plain convolution rounds equal windows differently and so breaks their ties at random.
    model, exported = copy.deepcopy(pair[0]).double(), pair[1]
    pooled, scores = plain_forward(model, tensors([ids])[0])
    scored_note = exported.score_text(text_of(ids))
    np.testing.assert_allclose(scored_note.logits, model.global_head(pooled) + scores.amax(dim=0), atol=1e-4)
    for label in (0, 149):
        found = scored_note.token_scores(label)
        np.testing.assert_allclose(found, scores[:, label], atol=1e-4)
        assert (scored_note.focus_tokens[label], scored_note.focus_scores[label]) == (found.argmax(), found.max())


@given(notes, st.integers(1, 40), st.booleans())
def test_chunks_change_nothing(pair, ids, chunk, few_shapes):
    whole = pair[1].score_text(text_of(ids))
    whole_starts = pair[1].network.pool(np.array(ids)).starts
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convolution, "CHUNK_TOKENS", chunk)
        patch.setattr(convolution, "LEAST_CHUNK_TOKENS", 1)
        patch.setattr(pair[1].network.convolution, "_on_gpu", few_shapes)
        chunked = pair[1].score_text(text_of(ids))
        chunked_starts = pair[1].network.pool(np.array(ids)).starts
    np.testing.assert_allclose(chunked.logits, whole.logits, atol=1e-5)
    assert chunked_starts.tolist() == whole_starts.tolist()


def test_a_repeated_window_that_rounds_higher_still_starts_inside_the_note(pair, monkeypatch):
    """A GPU may give equal windows values that differ in the last bit. Here the last chunk always rounds up."""
    ids = np.arange(1, 13)
    network = pair[1].network
    expected = network.pool(ids).starts
    pool_chunk = network.convolution._pool_chunk
    nudges = iter([0, 1e-6])

    def pool_chunk_inexactly(chunk):
        values, starts = pool_chunk(chunk)
        return values + next(nudges), starts

    monkeypatch.setattr(convolution, "CHUNK_TOKENS", 15)
    monkeypatch.setattr(convolution, "LEAST_CHUNK_TOKENS", 15)
    monkeypatch.setattr(network.convolution, "_on_gpu", True)
    monkeypatch.setattr(network.convolution, "_pool_chunk", pool_chunk_inexactly)
    assert network.pool(ids).starts.tolist() == expected.tolist()


def test_a_cpu_gets_a_chunk_for_each_thread_and_a_gpu_gets_five_shapes():
    def shape(tokens, threads=1, few_shapes=False):
        return convolution.cut_into_chunks(padded(np.ones(tokens, np.int64)), threads, few_shapes).shape

    assert [shape(300, threads=2), shape(2500, threads=2), shape(9000, threads=2)] == [(1, 308), (2, 1256), (4, 2255)]
    assert {shape(tokens, few_shapes=True)[1] for tokens in range(1, 20_000, 97)} == {260, 516, 1028, 2052, 4100}


def test_of_equal_windows_the_first_wins_across_groups_and_chunks(pair):
    starts = pair[1].network.pool(np.tile([3, 4, 5], 3000)).starts
    inside = (starts > 10) & (starts < 9000 - 1)
    assert not inside.any()


def test_the_export_check_notices_other_weights(pair):
    model, exported = pair
    check_export(model, exported, ["w1 w2 w3 w4"])
    with pytest.raises(ExauditError, match="disagree"):
        check_export(random_model(1, labels=150, dtype=torch.float32), exported, ["w1 w2 w3 w4"])
