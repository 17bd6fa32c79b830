"""A labelled corpus in three splits."""

import hashlib
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from exaudit.errors import InvalidInput
from exaudit.messages import LabelInfo
from exaudit.notes.labels import read_label_table
from exaudit.notes.note import CodedNote, text_digest
from exaudit.notes.reader import JSON_LINES, file_kind, read_all

HELD_OUT_SHARE = 0.1
"""Of a single file's patients, the share that goes to dev, and again to test."""


@dataclass(frozen=True)
class Corpus:
    train: list[CodedNote]
    dev: list[CodedNote]
    descriptions: dict[str, LabelInfo]
    left_out: Sequence[CodedNote] = ()
    """A single file's test notes: checked along with the rest, and never learnt from."""

    def labels(self, top: int | None = None) -> list[LabelInfo]:
        """The `top` labels in most training notes, commonest first, ties by label."""
        counts = Counter(label for note in self.train for label in note.labels)
        return [
            replace(self.descriptions.get(label, LabelInfo(label=label)), training_frequency=counts[label])
            for label in sorted(counts, key=lambda label: (-counts[label], label))[:top]
        ]


def read_corpus(path: Path, seed: int) -> Corpus:
    """What training may see. A folder's test file is never opened."""
    if not path.is_dir():
        splits = split_by_patient(read_all(path), seed)
        return Corpus(splits["train"], splits["dev"], {}, splits["test"])
    table = path / "labels.tsv"
    return Corpus(read_split(path, "train"), read_split(path, "dev"), read_label_table(table) if table.exists() else {})


def read_split(folder: Path, name: str) -> list[CodedNote]:
    files = sorted(file for file in folder.glob(f"{name}.*") if file_kind(file) in JSON_LINES)
    if not files:
        raise InvalidInput(
            "SPLIT_MISSING",
            f"{folder} has no {name}.jsonl or {name}.jsonl.gz; add it, or name one file to have it split by patient.",
        )
    if len(files) > 1:
        raise InvalidInput("SPLIT_AMBIGUOUS", f"{folder} has both {files[0].name} and {files[1].name}; remove one.")
    return read_all(files[0])


def split_by_patient(notes: Sequence[CodedNote], seed: int) -> dict[str, list[CodedNote]]:
    """About 80/10/10, whatever the order of the notes. Without a patient id, equal texts stay together."""
    patients: dict[bytes, list[CodedNote]] = defaultdict(list)
    for note in notes:
        identity = note.patient_id.encode() or text_digest(note.text)
        patients[hashlib.sha256(b"%d:%s" % (seed, identity)).digest()].append(note)
    if len(patients) < 3:
        raise InvalidInput(
            "TOO_FEW_NOTES", f"Train, dev and test need at least 3 patients, and there are {len(patients)}; add notes."
        )
    # A patient's own hash picks the split, so appending notes moves nobody. Only a split left empty borrows one.
    keys = sorted(patients)
    test_end, dev_end = (bisect(keys, share * HELD_OUT_SHARE, key=_as_fraction) for share in (1, 2))
    test_end = min(max(test_end, 1), len(keys) - 2)
    dev_end = min(max(dev_end, test_end + 1), len(keys) - 1)
    parts = {"test": keys[:test_end], "dev": keys[test_end:dev_end], "train": keys[dev_end:]}
    return {name: [note for key in part for note in patients[key]] for name, part in parts.items()}


def _as_fraction(digest: bytes) -> float:
    return int.from_bytes(digest[:6]) / 2**48


def with_any_label(notes: Sequence[CodedNote], labels: Collection[str]) -> list[CodedNote]:
    return [note for note in notes if any(label in labels for label in note.labels)]
