"""How long word2vec reads a corpus."""

import pytest

from exaudit_trainer.common.word_vectors import skip_gram_epochs


@pytest.mark.parametrize(("tokens", "epochs"), [(10**3, 30), (500_000, 10), (10**7, 5), (2 * 10**7, 2), (10**8, 1)])
def test_skip_gram_reads_a_larger_corpus_fewer_times(tokens, epochs):
    assert skip_gram_epochs(tokens) == epochs
