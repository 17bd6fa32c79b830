"""Which words of the notes stand for a word of the descriptions, though they are spelt otherwise.

"Renal" is in the notes of many labels whose descriptions say "kidney". W words of the notes, D of the descriptions.
"""

import numpy as np
from scipy.sparse import csr_array

from exaudit.model.arrays import Floats, Ints
from exaudit_trainer.terms.phrases.counts import Counts
from exaudit_trainer.terms.phrases.credit import Competition
from exaudit_trainer.terms.phrases.spelling import Spelling

MAX_NOTES = 3000
MIN_STRENGTH = 0.05
MIN_EARNED = 0.04
SPELLING_BONUS = 10
MEANT_BLOCK = 64


def learn_meanings(counts: Counts, spelling: Spelling) -> csr_array:
    """Return how surely [W, D] each word stands for each word of the descriptions, by spelling or by use."""
    step = -(-counts.has_phrase.shape[0] // MAX_NOTES)
    has_word = csr_array(counts.has_phrase[::step][:, counts.lexicon.word_phrases])
    described = csr_array(spelling.word_shares.T @ counts.coded[:, ::step]).sign()
    meant, words, strength = _candidates(described, has_word)
    if not len(words):
        return spelling.meanings
    prior = strength * (1 + SPELLING_BONUS * spelling.meanings[words, meant])
    earned = Competition(described, has_word, meant, words).settle(strength, prior)
    kept = earned > MIN_EARNED
    sureness = np.sqrt(2 * earned[kept]).clip(max=1)
    learnt = csr_array((sureness, (words[kept], meant[kept])), shape=spelling.meanings.shape)
    return csr_array(spelling.meanings.maximum(learnt))


def _candidates(described: csr_array, has_word: csr_array) -> tuple[Ints, Ints, Floats]:
    """Pair each word of the descriptions with the words that are in its notes more often than chance would have it."""
    with_word = has_word.sum(axis=0)
    with_meant = described.sum(axis=1)
    found = []
    for first in range(0, described.shape[0], MEANT_BLOCK):
        both = (described[first : first + MEANT_BLOCK] @ has_word).tocoo()
        meant = first + both.row
        beyond_chance = both.data - with_word[both.col] * with_meant[meant] / has_word.shape[0]
        strength = beyond_chance / (with_word[both.col] + 2) * np.sqrt(both.data / (with_meant[meant] + 1))
        kept = (strength > MIN_STRENGTH) & (both.data > 1)
        found.append((meant[kept], both.col[kept], strength[kept]))
    meant, words, strength = map(np.concatenate, zip(*found, strict=True))
    return meant, words, strength
