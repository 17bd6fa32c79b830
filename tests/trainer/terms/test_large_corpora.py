"""What keeps the phrase term's memory bounded, each against the plain computation."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from exaudit.language.tokens import Tokenizer
from exaudit.messages import LabelInfo
from exaudit_trainer.terms.phrases import counts, lexicon, products, spelling


@pytest.mark.parametrize("block_entries", [1, 25, 10_000])
def test_a_product_read_in_blocks_equals_the_whole_product(block_entries, monkeypatch):
    monkeypatch.setattr(products, "BLOCK_ENTRIES", block_entries)
    random = np.random.default_rng(0)
    left = random_array((12, 9), density=0.2, format="csr", rng=random)
    right = random_array((9, 15), density=0.4, format="csr", dtype=np.float32, rng=random)
    rows = np.sort(random.integers(1, 11, 30))
    columns = random.integers(15, size=(30, 3))
    expected = (left @ right).toarray()[rows[:, None], columns]
    np.testing.assert_allclose(products.sums_at(left, right, rows, columns), expected, rtol=1e-5)
    np.testing.assert_allclose(products.values_at(left @ right, rows, columns), expected, rtol=1e-5)
    assert products.sums_at(left, right, rows[:0], columns[:0]).shape == (0, 3)


def test_counting_phrases_by_ranges_of_hashes_chooses_the_same_ones(monkeypatch):
    random = np.random.default_rng(0)
    texts = [" ".join(f"word{number}" for number in random.zipf(1.5, 40)) for _ in range(30)]
    every = lexicon.read_lexicon(texts, Tokenizer(), b"key")
    notes_with = np.bincount(every.occurrences.indices)
    monkeypatch.setattr(lexicon, "MAX_PHRASES", 50)
    monkeypatch.setattr(lexicon, "HASHES_AT_ONCE", 100)
    kept = lexicon.read_lexicon(texts, Tokenizer(), b"key")
    assert kept.hashes.tolist() == every.hashes[notes_with > np.sort(notes_with)[-51]].tolist()


def test_likeness_is_the_closest_cosine_and_stores_no_unrelated_word():
    stems = ["pneumoni", "neumoni", "renal", "fractur", "xyz"]
    labels = [LabelInfo(label="A", description="pneumonia pneumonic"), LabelInfo(label="B", description="renal cyst")]
    found = spelling.Spelling(stems, [*labels, LabelInfo(label="C")])
    expected = np.zeros((3, len(stems)))
    for row, words in enumerate([["pneumoni", "pneumonic"], ["renal", "cyst"]]):
        expected[row] = (spelling._fragments(words) @ spelling._fragments(stems).T).toarray().max(axis=0)
    np.testing.assert_allclose(found.likeness.toarray(), expected * (expected > spelling.UNRELATED), rtol=1e-5)
    assert found.likeness.nnz == 3


def test_many_labels_share_the_pairs_and_keep_their_described_words(monkeypatch):
    monkeypatch.setattr(counts, "MAX_PAIRS", 2)
    read = lexicon.read_lexicon(["new onset gout today", "an old renal scar"], Tokenizer(), b"key")
    labels = [LabelInfo(label="A", description="gout"), LabelInfo(label="B", description="renal")]
    counted = counts.Counts(read, csr_array(np.eye(2, dtype=bool)), np.arange(2))
    pairs = counted.pairs(spelling.Spelling(read.stems, labels).likeness)
    assert [read.stems[word] for word in read.words[pairs.phrases, -1]] == ["gout", "renal"]
