"""A generated corpus with MIMIC-III's sizes. Its notes mean nothing, but cost as much to learn from.

Words and stock phrases follow Zipf's law, so that about half of a note's words are distinct, and phrases
recur. The labels have a long tail, and a note names most of its own.
"""

import json
from pathlib import Path

import numpy as np

from exaudit.model.arrays import Floats, Ints

TRAIN_NOTES = 48_000
DEV_NOTES = 1_600
FEWEST_DEV_NOTES = 60
"""A small share still has this many, so that it is tuned and calibrated as the whole is."""
NOTE_WORDS = 1_500
LABELS = 8_921
LABELS_PER_NOTE = 16
WORDS = 150_000
STOCK_PHRASES = 500_000
PHRASE_WORDS = 4
DESCRIPTION_RANKS = (500, 8_000)
"""Descriptions are made of the words between these ranks."""
NAMED_SHARE = 0.8
SENTENCE_WORDS = 12
NO_WORD = -1

_ENGLISH = "the and of to was with a on in for no is patient at he she as had were not his her by from that"
_SYLLABLES = [
    start + vowel + end for start in "bcdfghlmnprstv" for vowel in "aeiou" for end in ("", "l", "n", "r", "s", "x")
]


class Generator:
    """The same vocabulary, labels and stock phrases at every share of the corpus."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self.words = self._spell_words()
        phrase_words = self._draw(_zipf(WORDS, power=1.1, shift=2), STOCK_PHRASES * PHRASE_WORDS)
        self._phrases = self._cut_short(phrase_words.reshape(-1, PHRASE_WORDS))
        self._phrase_chances = _zipf(STOCK_PHRASES, power=1.0, shift=10)
        self._descriptions = self._cut_short(self._random.integers(*DESCRIPTION_RANKS, (LABELS, PHRASE_WORDS)))
        self._label_chances = _zipf(LABELS, power=1.6, shift=25)

    def labels(self, notes: int, with_every_label: bool) -> list[Ints]:
        """Draw the labels of some notes. If every label must occur, each is first dealt to one note."""
        dealt = [np.arange(note, LABELS if with_every_label else 0, notes) for note in range(notes)]
        return [np.union1d(own, self._draw(self._label_chances, max(LABELS_PER_NOTE - len(own), 1))) for own in dealt]

    def note(self, labels: Ints) -> Ints:
        """Return a note as the ranks of its words."""
        phrases = self._phrases[self._draw(self._phrase_chances, NOTE_WORDS)]
        named = labels[self._random.random(len(labels)) < NAMED_SHARE]
        # These places are always within the note, since no phrase is longer than PHRASE_WORDS.
        places = self._random.choice(NOTE_WORDS // PHRASE_WORDS, len(named), replace=False)
        phrases[places] = self._descriptions[named]
        return phrases[phrases != NO_WORD][:NOTE_WORDS]

    def text(self, ranks: Ints) -> str:
        words = self.words[ranks].tolist()
        sentences = (" ".join(words[first : first + SENTENCE_WORDS]) for first in range(0, len(words), SENTENCE_WORDS))
        return " ".join(f"{sentence.capitalize()}." for sentence in sentences)

    def description(self, label: int) -> str:
        ranks = self._descriptions[label]
        return " ".join(self.words[ranks[ranks != NO_WORD]])

    def _spell_words(self) -> np.ndarray:
        """Spell the vocabulary, commonest first. A few English words lead it, so that assertions are read."""
        words = dict.fromkeys(_ENGLISH.split())
        for syllables in self._random.integers(len(_SYLLABLES), size=(2 * WORDS, 4)).tolist():
            length = 2 if len(words) < 3_000 else 3 + len(words) % 2
            words["".join(_SYLLABLES[syllable] for syllable in syllables[:length])] = None
        return np.array(list(words)[:WORDS], object)

    def _cut_short(self, phrases: Ints) -> Ints:
        """Give each row a random length, from one word to all."""
        lengths = self._random.integers(1, PHRASE_WORDS + 1, (len(phrases), 1))
        return np.where(np.arange(PHRASE_WORDS) < lengths, phrases, NO_WORD)

    def _draw(self, cumulative_chances: Floats, count: int) -> Ints:
        return np.searchsorted(cumulative_chances, self._random.random(count))


def _zipf(count: int, power: float, shift: float) -> Floats:
    """Return the cumulative chances of `count` ranks."""
    cumulative = np.cumsum((np.arange(count) + shift) ** -float(power))
    return cumulative / cumulative[-1]


def split_sizes(share: float) -> dict[str, int]:
    return {"train": round(share * TRAIN_NOTES), "dev": max(round(share * DEV_NOTES), FEWEST_DEV_NOTES)}


def write_corpus(folder: Path, share: float) -> None:
    """Write a share of the notes, with all the labels."""
    generator = Generator()
    folder.mkdir(parents=True)
    rows = (f"{_name(label)}\t{generator.description(label)}\n" for label in range(LABELS))
    (folder / "labels.tsv").write_text("label\tdescription\n" + "".join(rows))
    for split, notes in split_sizes(share).items():
        with (folder / f"{split}.jsonl").open("w") as file:
            for number, labels in enumerate(generator.labels(notes, with_every_label=split == "train")):
                text = generator.text(generator.note(labels))
                note = {"id": f"{split}-{number}", "text": text, "labels": list(map(_name, labels))}
                print(json.dumps(note), file=file)


def unseen_note() -> str:
    """Return the text of a note like those of the corpus."""
    generator = Generator()
    (labels,) = generator.labels(1, with_every_label=False)
    return generator.text(generator.note(labels))


def _name(label: int) -> str:
    return f"L{label:04}"
