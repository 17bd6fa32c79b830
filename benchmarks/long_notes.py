"""Generate long notes from HoC's sentences, with weak evidence spread through each, as a readmission's is.

An abstract is about growth if it has one of three hallmarks. A note is 30 sentences, which are drawn from both kinds of
abstract, and more often from those about growth if the note has the label. The sentences that people marked as evidence
are left out, so that no one sentence decides. Each split draws on HoC's split of that name alone.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from exaudit.corpora.writing import write_splits
from exaudit.notes.corpus import read_split, split_files
from exaudit.notes.note import CodedNote

LABEL = "growth"
GROWTH_HALLMARKS = {"sustaining_proliferative_signaling", "evading_growth_suppressors", "resisting_cell_death"}
NOTES = {"train": 1000, "dev": 200, "test": 200}
SENTENCES = 30
OWN_KIND_SHARE = 0.75
"""The chance that a sentence comes from an abstract of the note's own kind."""


def unmarked_sentences(abstract: CodedNote) -> Iterator[str]:
    """Yield the lines of an abstract that no marked span touches."""
    start = 0
    for line in abstract.text.split("\n"):
        end = start + len(line)
        if not any(span.start < end and start < span.end for span in abstract.evidence):
            yield line
        start = end + 1


def generate_long_notes(abstracts: Sequence[CodedNote], split: str, count: int, seed: int) -> Iterator[CodedNote]:
    """Yield `count` notes that are made of the abstracts' sentences. Every second one has the label."""
    chance = random.Random(f"{split} {seed}")
    sentences: dict[bool, list[str]] = {True: [], False: []}
    for abstract in abstracts:
        is_about_growth = not GROWTH_HALLMARKS.isdisjoint(abstract.labels)
        sentences[is_about_growth].extend(unmarked_sentences(abstract))
    for number in range(count):
        has_label = number % 2 == 0
        kinds = chance.choices([has_label, not has_label], [OWN_KIND_SHARE, 1 - OWN_KIND_SHARE], k=SENTENCES)
        text = "\n".join(chance.choice(sentences[kind]) for kind in kinds)
        yield CodedNote(note_id=f"{split}-{number}", text=text, labels=(LABEL,) if has_label else ())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hoc", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    files = split_files(arguments.hoc)
    splits = {
        split: generate_long_notes(read_split(files, split), split, count, arguments.seed)
        for split, count in NOTES.items()
    }
    print(write_splits(arguments.out, splits, []))


if __name__ == "__main__":
    main()
