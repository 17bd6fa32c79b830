"""What spelling alone says about a word. Shared letters carry across inflections, and across related languages."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction.text import HashingVectorizer

from exaudit.language.tokens import Tokenizer
from exaudit.messages import LabelInfo
from exaudit.model.arrays import Floats, Ints
from exaudit.model.terms.phrases import stem

# Two words are compared by the cosine of their letter pairs and triples.
UNRELATED = 0.3
SAME_WORD = 0.7
DESCRIPTION_WORDS = 8
"""A longer description keeps its rarest words."""
WORD_BLOCK = 1000


class Spelling:
    """How each of the W words of the training notes is spelt, and how it resembles the C labels' descriptions."""

    def __init__(self, stems: Sequence[str], labels: Sequence[LabelInfo]) -> None:
        self.letters = np.array(list(map(len, stems)))
        self.has_digit = np.array([not word.isalpha() for word in stems])
        self.endings = np.unique([word[-3:] for word in stems], return_inverse=True)[1]
        """[W] Words with the same last letters have the same number."""
        self.beginnings = np.unique([word[:5] for word in stems], return_inverse=True)[1]

        vocabulary, self.descriptions, self.shares = _read_descriptions(labels)
        self.is_described = self.shares[:, 0] > 0
        label_of, place = np.nonzero(self.shares)
        entries = (self.shares[label_of, place], (label_of, self.descriptions[label_of, place]))
        self.word_shares = csr_array(entries, shape=(len(labels), len(vocabulary)))
        """[C, D] Each word's share of each description."""

        close = _close_words(stems, vocabulary)
        by_described = close.T.tocsr()
        self.likeness = reduce(csr_array.maximum, (by_described[words] for words in self.descriptions.T))
        """[C, W] The cosine to the closest word of the label's description, unless they are all unrelated."""
        nearness = ((close.data - UNRELATED) / (SAME_WORD - UNRELATED)).clip(max=1)
        self.meanings = csr_array((nearness, close.indices, close.indptr), shape=close.shape)
        """[W, D] From 0 to 1: how nearly the word is spelt as each of the D words of the descriptions."""


def _close_words(stems: Sequence[str], vocabulary: Sequence[str]) -> csr_array:
    """Return the cosines [W, D] between the words of the notes and of the descriptions, but for unrelated words."""
    described = _fragments(vocabulary).T.tocsr()
    blocks = []
    for first in range(0, len(stems), WORD_BLOCK):
        cosines = _fragments(stems[first : first + WORD_BLOCK]) @ described
        cosines.data[cosines.data <= UNRELATED] = 0
        cosines.eliminate_zeros()
        blocks.append(cosines.sorted_indices())
    return csr_array(vstack(blocks))


def _read_descriptions(labels: Sequence[LabelInfo]) -> tuple[list[str], Ints, Floats]:
    """Return the descriptions' stems, and each label's [C, words] with their shares, rare words counting most.

    The first stem is empty, and pads the shorter descriptions.
    """
    descriptions = [sorted(_stems(info.description)) for info in labels]
    labels_with = Counter(word for words in descriptions for word in words)
    vocabulary = ["", *labels_with]
    numbers = {word: number for number, word in enumerate(vocabulary)}
    places = np.zeros((len(labels), DESCRIPTION_WORDS), np.int64)
    shares = np.zeros(places.shape, np.float32)
    for label, words in enumerate(descriptions):
        rarest = sorted(words, key=labels_with.__getitem__)[:DESCRIPTION_WORDS]
        rarity = np.log((len(labels) + 1) / np.array([labels_with[word] for word in rarest]))
        places[label, : len(rarest)] = [numbers[word] for word in rarest]
        shares[label, : len(rarest)] = rarity / rarity.sum()
    return vocabulary, places, shares


def _stems(description: str) -> set[str]:
    tokenizer = Tokenizer()
    return set(map(stem, tokenizer(description).words)) if tokenizer.has_words(description) else set()


def _fragments(words: Sequence[str]) -> csr_array:
    """Give each word a vector of length 1 that marks its letter pairs and triples."""
    vectorizer = HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 3), n_features=2**18, binary=True, dtype=np.float32
    )
    return csr_array(vectorizer.transform(words))
