"""A weight for each word, from counting: how much it speaks for the label or against it.

A network learns its training notes before it learns many weak words, and counting does not. The weights are those of
Wang and Manning's blend of naive Bayes with a linear model ("Baselines and Bigrams").
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from exaudit.model.arrays import Bools, Floats, Ints
from exaudit.model.vocabulary import FIRST_WORD_ID

FOLDS = 5
ALL_NOTES = FOLDS
"""The row of the weights that come from every training note. Dev and the bundle use it."""
PRIOR_NOTES = 30
"""Each word is taken to occur in this many more notes, which have the label as often as any notes do."""
INVERSE_PENALTY = 0.1
BAYES_SHARE = 2.0
"""Each word's ratio also counts by this many times the regression's mean coefficient."""


def fold_word_weights(notes: Sequence[Ints], gold: Bools, folds: Ints, words: int) -> Floats:
    """Return the weights [FOLDS + 1, words] that are learnt without each fold in turn, and then from all notes.

    A training note is read with the row that did not see it, so the networks learn how far to trust the weights.
    """
    counts = _word_counts(notes, words)
    rows = [_word_weights(counts[folds != fold], gold[folds != fold]) for fold in range(FOLDS + 1)]
    return np.array(rows, np.float32)


def _word_counts(notes: Sequence[Ints], words: int) -> csr_array:
    """Count the known words [notes, words]."""
    rows = np.repeat(np.arange(len(notes), dtype=np.int32), [len(ids) for ids in notes])
    columns = np.concatenate(notes, dtype=np.int32)
    is_known = columns >= FIRST_WORD_ID
    return csr_array((is_known.astype(np.float32), (rows, columns)), shape=(len(notes), words))


def _word_weights(counts: csr_array, gold: Bools) -> Floats:
    """Weigh each word, for a sum over the square roots of a note's counts. Notes of one class say nothing."""
    if gold.all() or not gold.any():
        return np.zeros(counts.shape[1], np.float32)
    occurs = counts > 0
    with_label = occurs[gold].sum(axis=0) / gold.mean() + PRIOR_NOTES
    without_label = occurs[~gold].sum(axis=0) / (1 - gold.mean()) + PRIOR_NOTES
    ratios = np.log(with_label / without_label)
    regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000).fit(counts.sqrt().multiply(ratios).tocsr(), gold)
    (coefficients,) = regression.coef_
    weights: Floats = ratios * (coefficients + BAYES_SHARE * np.abs(coefficients).mean())
    return weights
