"""The vocabulary and its starting vectors, both from the training notes alone."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH

from exaudit.errors import InvalidInput
from exaudit.model.arrays import Floats, Ints
from exaudit.model.vocabulary import PADDING_ID, Vocabulary
from exaudit.observability.progress import Progress
from exaudit_trainer.task.presets import Preset

SKIP_GRAM_TOKENS = 5_000_000
"""Skip-gram repeats a small corpus until it has seen about this many tokens."""
MOST_SKIP_GRAM_TOKENS = 50_000_000
"""It reads a large corpus fewer than `MIN_EPOCHS` times, but at least once, so as to stay within this many."""
MIN_EPOCHS = 5
MAX_EPOCHS = 30
STAGE = "word2vec"


def build_vocabulary(texts: Sequence[str], preset: Preset) -> Vocabulary:
    """Keep the words that occur in enough notes, commonest first."""
    occurrences: Counter[str] = Counter()
    notes_with: Counter[str] = Counter()
    for text in texts:
        words = preset.tokenizer(text).words
        occurrences.update(words)
        notes_with.update(set(words))
    common = [word for word, count in notes_with.items() if count >= preset.min_notes_per_word]
    if not common:
        raise InvalidInput(
            "TOO_FEW_NOTES", f"No word occurs in {preset.min_notes_per_word} training notes; train on more notes."
        )
    return Vocabulary(sorted(common, key=lambda word: (-occurrences[word], word))[: preset.max_words])


def word_vectors(notes: Sequence[Ints], size: int, preset: Preset, seed: int, progress: Progress) -> Floats:
    """Train a word2vec vector for each of `size` word ids. The padding's vector is zero."""
    skip_gram = preset.word2vec == "skip-gram"
    epochs = skip_gram_epochs(sum(map(len, notes))) if skip_gram else MIN_EPOCHS
    progress(STAGE, 0, epochs)
    trained = Word2Vec(
        _Sentences(notes),
        vector_size=preset.embedding_size,
        sg=skip_gram,
        min_count=1,
        epochs=epochs,
        seed=seed,
        workers=1,  # more threads would make the vectors depend on their timing
        callbacks=[_ReportEpochs(progress, epochs)],
    ).wv
    known = trained.vectors - trained.vectors.mean(axis=0) if skip_gram else trained.vectors
    # Only the unknown word can be missing from the notes; it then keeps a random vector.
    vectors = np.random.default_rng(seed).normal(size=(size, preset.embedding_size))
    vectors[[int(key) for key in trained.index_to_key]] = known
    vectors *= (2.0 if skip_gram else 1.0) / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
    vectors[PADDING_ID] = 0
    return vectors.astype(np.float32)


def skip_gram_epochs(tokens: int) -> int:
    """Return how many times skip-gram reads a corpus of this many tokens."""
    wanted = min(max(SKIP_GRAM_TOKENS // tokens, MIN_EPOCHS), MAX_EPOCHS)
    return max(1, min(wanted, MOST_SKIP_GRAM_TOKENS // tokens))


class _Sentences:
    """The notes as gensim reads them, again for each epoch. A long note is split, or gensim would ignore its end."""

    def __init__(self, notes: Sequence[Ints]) -> None:
        self._notes = notes

    def __iter__(self) -> Iterator[list[str]]:
        for ids in self._notes:
            for first in range(0, len(ids), MAX_WORDS_IN_BATCH):
                yield list(map(str, ids[first : first + MAX_WORDS_IN_BATCH].tolist()))


class _ReportEpochs(CallbackAny2Vec):  # type: ignore[misc]
    def __init__(self, progress: Progress, epochs: int) -> None:
        self._progress = progress
        self._epochs = epochs
        self._done = 0

    def on_epoch_end(self, model: Word2Vec) -> None:
        self._done += 1
        self._progress(STAGE, self._done, self._epochs)
