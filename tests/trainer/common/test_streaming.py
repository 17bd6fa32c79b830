"""Training and indexing hold no matrix of notes x labels, and get the figures that such a matrix would give."""

import tracemalloc
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics import average_precision_score

from exaudit.language.tokens import Tokenizer
from exaudit.messages import LabelInfo
from exaudit.model.bundle import ModelSettings
from exaudit.model.bundle_writer import BundleContent, write_bundle
from exaudit.model.vocabulary import Vocabulary
from exaudit.notes.note import text_digest
from exaudit_trainer.common import matrices, metrics
from exaudit_trainer.common.matrices import on_disk
from exaudit_trainer.terms.phrases.table import FLOOR
from exaudit_trainer.terms.weights import BestScores, fit_term_weights

NOTES = 1000
LABELS = 500


@contextmanager
def holding_less_than(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def random_rows(seed):
    random = np.random.default_rng(seed)
    return (random.normal(size=LABELS) for _ in range(NOTES))


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(0, 2))
def test_blocks_of_sparse_gold_give_the_figures_of_the_whole(seed, cells, unknown_labels):
    random = np.random.default_rng(seed)
    logits = np.float32(random.integers(-4, 4, (9, 5)))
    gold = random.random((9, 5 + unknown_labels)) < 0.3
    whole = metrics.widened(logits, gold)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrices, "BLOCK_CELLS", cells)
        sparse = csr_array(gold)
        average_precision = metrics.micro_average_precision(sparse, logits)
        precision_at_two = metrics.precision_at(sparse, logits, 2)
        f1 = metrics.micro_f1(sparse, logits, metrics.best_threshold(sparse, logits))
    best_two = np.take_along_axis(gold, np.argsort(-whole, kind="stable")[:, :2], axis=1)
    assert average_precision == pytest.approx(average_precision_score(gold.ravel(), whole.ravel()))
    assert precision_at_two == pytest.approx(best_two.mean())
    assert f1 == pytest.approx(max(metrics.set_figures(gold, whole > cut).f1 for cut in range(-5, 4)))


@pytest.mark.slow
def test_tuning_on_dev_holds_less_than_one_matrix(tmp_path, monkeypatch):
    monkeypatch.setattr(matrices, "BLOCK_CELLS", 20 * LABELS)
    gold = csr_array(np.stack(list(random_rows(0))) > 2.5)
    with holding_less_than(4 * NOTES * LABELS / 2):
        telling = on_disk(random_rows(0), tmp_path)
        noise = on_disk(random_rows(1), tmp_path)
        assert metrics.micro_average_precision(gold, telling) == pytest.approx(1)
        assert metrics.best_threshold(gold, telling) == pytest.approx(2.5, abs=0.01)
        scores = [BestScores(telling, FLOOR)]
        weights = fit_term_weights(noise, scores, gold, np.full(LABELS, 9))
        assert weights.gain(noise, scores, gold, tmp_path) > 0.9
    assert not list(tmp_path.iterdir())


def test_the_logits_of_folds_are_written_and_read_a_row_at_a_time(tmp_path):
    digests = [text_digest(str(number)) for number in range(NOTES)]
    logits = dict(zip(digests, on_disk(random_rows(0), tmp_path), strict=True))
    settings = ModelSettings(preset="none", tokenizer=Tokenizer(), filters={})
    content = BundleContent(settings, Vocabulary([]), [LabelInfo(label="a")], {}, trained_on=frozenset(digests))
    with holding_less_than(4 * NOTES * LABELS / 2):
        bundle = write_bundle(tmp_path, replace(content, fold_logits=logits, fold_audits=np.zeros(0)))
        bundle.verify()
        assert all(np.array_equal(bundle.fold_logits[digest], logits[digest]) for digest in digests)
