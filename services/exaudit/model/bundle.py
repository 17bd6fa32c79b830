"""A bundle: one trained model as an immutable, checksummed folder. `docs/storage.md` describes its parts."""

import hashlib
import json
import threading
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from cachetools import LRUCache, cached
from pydantic import BaseModel, ConfigDict, TypeAdapter

from exaudit.book.book import Book
from exaudit.book.labels import with_book_codes
from exaudit.errors import Damaged
from exaudit.language.languages import detect_language
from exaudit.language.tokens import Tokenizer
from exaudit.messages import LabelInfo
from exaudit.model.arrays import Floats
from exaudit.model.vocabulary import Vocabulary
from exaudit.notes.codes import CodeIndex
from exaudit.storage.places import FilePlace
from exaudit.storage.records import Record

MANIFEST = "bundle.json"
SETTINGS = "settings.json"
VOCABULARY = "vocabulary.json"
LABELS = "labels.json"
TRAINED_ON = "trained_on.json"
POOL = "pool.onnx"
HEAD = "head.onnx"
WINDOWS = "windows.onnx"
TOKEN_WEIGHTS = "token_weights.npy"
TOKEN_BIAS = "token_bias.npy"
# A bundle of format 1 has none of these.
TUNED_ON = "tuned_on.json"
FOLD_LOGITS = "fold_logits.npy"
FOLD_AUDITS = "fold_audits.npy"
# Since format 3.
BOOK = "book.zip"

TELLING_WORDS = 40
WORD_EXEMPLAR_DIMENSIONS = 127
"""The length of an exemplar that is made without a network. It is short enough to be its own search key."""

_FIX = "restore the bundle from a backup, or train again"
LABEL_LIST = TypeAdapter(list[LabelInfo])


class EncoderSettings(BaseModel):
    """The frozen encoder that gives a model a vector for each word."""

    model_config = ConfigDict(frozen=True)

    name: str
    """Its name on the hub, or the last part of its folder's path."""
    size: int
    """The length of a word's vector."""
    chunk_pieces: int
    """The most word pieces that it reads at once, the special ones included."""
    mask_id: int
    """The piece that stands in for a hidden word."""
    filters: int = 0
    """How many of multi-BLADE's filters read the vectors. They are the first of those that have width 1."""


class ModelSettings(BaseModel):
    """The choices of training that scoring and evaluation must follow."""

    model_config = ConfigDict(frozen=True)

    preset: str
    tokenizer: Tokenizer
    filters: dict[int, int]
    """How many filters have each width, narrowest first."""
    seed: int = 0
    top_labels: int | None = None
    drop_unlabelled: bool = False
    method: Literal["multi-blade", "book", "infocal", "bert"] = "multi-blade"
    """A model of the method "book" was made from no notes, and has no network."""
    threshold: float = 0.0
    """What is taken off a binary model's logit. multi-BLADE has its threshold folded into its bias."""
    keep_share: float = 0.0
    chunk_pieces: int = 0

    # A bundle of format 1 or 2 has none of these, and their defaults keep its suggestions as they were.
    language: str | None = None
    """That of the training notes: "en", "es", "other", or empty if it could not be told."""
    withholds_denied: bool = False
    """Whether a code is not suggested when the note only denies it, supposes it or says it of someone else."""
    withholds_unknown: bool = False
    """Whether a code is not suggested when it rests on a word that the model does not know."""
    shortest_stem: int = 3
    """The fewest letters that the phrase term leaves of a word."""
    obeys_edits: bool = False
    """Whether a code is not suggested when the code book forbids it beside another suggestion, or on the date."""
    untouched_logit: float = 0.0
    """With a code book, the logit of a code that no training note had, in a note where no entry leads to it."""

    # Only a bundle of format 4 has this.
    encoder: EncoderSettings | None = None

    @property
    def bundle_format(self) -> int:
        """The oldest format that can hold the model, so that older releases go on reading all that they can."""
        return 4 if self.encoder else 3

    @property
    def has_exemplars(self) -> bool:
        return self.method in ("multi-blade", "book")

    @property
    def exemplar_dimensions(self) -> int:
        return WORD_EXEMPLAR_DIMENSIONS if self.method == "book" else 2 * sum(self.filters.values())


class Manifest(Record):
    newest_format = 4
    fix = _FIX

    created: datetime
    checksums: dict[str, str]

    @property
    def model_version(self) -> str:
        return hashlib.sha256(json.dumps(self.checksums, sort_keys=True).encode()).hexdigest()[:12]


class LabelSet:
    """A model's labels, and the book that most of them may come from."""

    def __init__(self, own: list[LabelInfo], book: Book | None) -> None:
        self._own = own
        self.book = book

    @cached_property
    def labels(self) -> list[LabelInfo]:
        return with_book_codes(self._own, self.book) if self.book else self._own

    @cached_property
    def codes(self) -> CodeIndex:
        return CodeIndex(self.labels)


def _label_checksums(bundle: "Bundle") -> tuple[str, str]:
    return bundle.manifest.checksums[LABELS], bundle.manifest.checksums[BOOK]


@cached(LRUCache(maxsize=2), key=_label_checksums, lock=threading.Lock())
def _label_set_with_book(bundle: "Bundle") -> LabelSet:
    """A book's labels take a second to list, so all parts of a process share them."""
    return LabelSet(bundle.own_labels, Book.from_bytes(bundle.read(BOOK)))


class Bundle:
    """Reads a bundle's parts, checking each against the manifest as it is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = Manifest.read(FilePlace(path / MANIFEST))
        self.model_version = self.manifest.model_version
        if self.model_version != path.name:
            raise self._damaged(MANIFEST)

    @cached_property
    def settings(self) -> ModelSettings:
        return ModelSettings.model_validate_json(self.read(SETTINGS))

    @cached_property
    def own_labels(self) -> list[LabelInfo]:
        """The labels of the training notes, commonest first."""
        return LABEL_LIST.validate_json(self.read(LABELS))

    @property
    def labels(self) -> list[LabelInfo]:
        """Every label that the model can suggest: its own, and then the other codes of its book."""
        return self._label_set.labels

    @property
    def codes(self) -> CodeIndex:
        return self._label_set.codes

    @property
    def book(self) -> Book | None:
        return self._label_set.book

    @cached_property
    def _label_set(self) -> LabelSet:
        return _label_set_with_book(self) if self.has(BOOK) else LabelSet(self.own_labels, None)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(json.loads(self.read(VOCABULARY)))

    @cached_property
    def language(self) -> str:
        """The language of the training notes. An older bundle does not say, but its commonest words do."""
        if self.settings.language is not None:
            return self.settings.language
        return detect_language(" ".join(self.vocabulary.words[:TELLING_WORDS]))

    @cached_property
    def trained_on(self) -> frozenset[bytes]:
        """The text digest of every training note."""
        return self._digests(TRAINED_ON)

    @cached_property
    def tuned_on(self) -> frozenset[bytes] | None:
        """The digest of every note that chose an epoch, a weight or the threshold. It is None in format 1."""
        return self._digests(TUNED_ON) if self.has(TUNED_ON) else None

    @cached_property
    def fold_logits(self) -> Mapping[bytes, Floats]:
        """For each training note's digest, the own labels' logits in the fold that did not see it, if any."""
        if not self.has(FOLD_LOGITS):
            return {}
        # The file is mapped and not read, since at full size it is larger than the rest of the bundle.
        rows = np.asarray(np.load(self.file(FOLD_LOGITS), mmap_mode="r", allow_pickle=False))
        return dict(zip(sorted(self.trained_on), rows, strict=True))

    def required_book(self) -> Book:
        if self.book is None:
            raise self._damaged(BOOK)
        return self.book

    def required_encoder(self) -> EncoderSettings:
        if self.settings.encoder is None:
            raise self._damaged(SETTINGS)
        return self.settings.encoder

    def with_fold_logits(self, digest: bytes, logits: Floats) -> Floats:
        """Return a note's logits, with those of the fold that did not see it in their place if there is one.

        A model rarely errs on a note that it has learnt.
        """
        own = self.fold_logits.get(digest)
        return logits if own is None else np.concatenate([own, logits[len(own) :]])

    def has(self, part: str) -> bool:
        return part in self.manifest.checksums

    def array(self, part: str) -> Floats:
        array: Floats = np.load(self.file(part), allow_pickle=False)
        return array

    def read(self, part: str) -> bytes:
        try:
            content = (self.path / part).read_bytes()
        except FileNotFoundError:
            raise self._damaged(part) from None
        if hashlib.sha256(content).hexdigest() != self.manifest.checksums.get(part):
            raise self._damaged(part)
        return content

    def verify(self) -> None:
        """Check every part against its checksum."""
        for part in self.manifest.checksums:
            self.file(part)

    def file(self, part: str) -> Path:
        """Return the path of a large part, after checking it without holding it in memory."""
        try:
            with (self.path / part).open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            raise self._damaged(part) from None
        if found != self.manifest.checksums.get(part):
            raise self._damaged(part)
        return self.path / part

    def _digests(self, part: str) -> frozenset[bytes]:
        return frozenset(map(bytes.fromhex, json.loads(self.read(part))))

    def _damaged(self, part: str) -> Damaged:
        return Damaged("BUNDLE_DAMAGED", f"{self.path / part} is missing, damaged or from another model; {_FIX}.")
