"""A bundle: one trained model as an immutable, checksummed folder. `docs/storage.md` describes its parts."""

import hashlib
import io
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, TypeAdapter

from exaudit.errors import Damaged
from exaudit.messages import LabelInfo
from exaudit.model.arrays import Floats
from exaudit.model.phrases import PhraseTable
from exaudit.model.tokens import Tokenizer, Vocabulary
from exaudit.storage import Record, make_private_folder, replacing, sync_folder

MANIFEST = "bundle.json"
POOL, HEAD, WINDOWS = "pool.onnx", "head.onnx", "windows.onnx"
TOKEN_WEIGHTS, TOKEN_BIAS = "token_weights.npy", "token_bias.npy"
SETTINGS, VOCABULARY, LABELS, TRAINED_ON = "settings.json", "vocabulary.json", "labels.json", "trained_on.json"
PHRASES, TUNED_ON, FOLD_LOGITS, FOLD_AUDITS = "phrases.npy", "tuned_on.json", "fold_logits.npy", "fold_audits.npy"
"""Optional, and since format 2."""

_FIX = "restore the bundle from a backup, or train again"
_LABELS = TypeAdapter(list[LabelInfo])


class ModelSettings(BaseModel):
    """What reading a note, and evaluating under the choices of training, need to know."""

    model_config = ConfigDict(frozen=True)

    preset: str
    tokenizer: Tokenizer
    filters: dict[int, int]
    """How many filters have each width, widths ascending."""
    seed: int = 0
    top_labels: int | None = None
    drop_unlabelled: bool = False
    method: Literal["multi-blade", "infocal", "bert"] = "multi-blade"
    threshold: float = 0.0
    """Taken off a binary model's logit. multi-BLADE has its own in its bias."""
    keep_share: float = 0.0
    chunk_pieces: int = 0

    @property
    def has_exemplars(self) -> bool:
        return self.method == "multi-blade"

    @property
    def exemplar_dimensions(self) -> int:
        return 2 * sum(self.filters.values())


class Manifest(Record):
    newest_format = 2
    fix = _FIX

    created: datetime
    checksums: dict[str, str]

    @property
    def model_version(self) -> str:
        return hashlib.sha256(json.dumps(self.checksums, sort_keys=True).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class BundleContent:
    settings: ModelSettings
    vocabulary: Vocabulary
    labels: list[LabelInfo]
    graphs: Mapping[str, bytes]
    token_weights: Floats | None = None
    """[filters, labels]: the local head's on row less its off row, for each label."""
    token_bias: Floats | None = None
    phrases: PhraseTable | None = None
    trained_on: frozenset[bytes] = frozenset()
    tuned_on: frozenset[bytes] = frozenset()
    fold_logits: Mapping[bytes, Floats] | None = None
    fold_audits: NDArray[Any] | None = None


class Bundle:
    """Reads a bundle's parts, checking each against the manifest as it is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = Manifest.read(path / MANIFEST)
        self.model_version = self.manifest.model_version
        if self.model_version != path.name:
            raise self._damaged(MANIFEST)

    @cached_property
    def settings(self) -> ModelSettings:
        return ModelSettings.model_validate_json(self.read(SETTINGS))

    @cached_property
    def labels(self) -> list[LabelInfo]:
        return _LABELS.validate_json(self.read(LABELS))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(json.loads(self.read(VOCABULARY)))

    @cached_property
    def trained_on(self) -> frozenset[bytes]:
        """The text digest of every training note."""
        return self._digests(TRAINED_ON)

    @cached_property
    def tuned_on(self) -> frozenset[bytes] | None:
        """Of every note that chose an epoch, a weight or the threshold. A bundle of format 1 does not say."""
        return self._digests(TUNED_ON) if TUNED_ON in self.manifest.checksums else None

    @cached_property
    def phrases(self) -> PhraseTable | None:
        if PHRASES not in self.manifest.checksums:
            return None
        return PhraseTable.from_bytes(self.read(PHRASES), len(self.labels))

    @cached_property
    def fold_logits(self) -> Mapping[bytes, Floats]:
        """For each training note's digest, the logits of the fold that did not see it. Empty without folds."""
        if FOLD_LOGITS not in self.manifest.checksums:
            return {}
        # Mapped and not read: at full size it is larger than the rest of the bundle.
        rows = np.asarray(np.load(self.file(FOLD_LOGITS), mmap_mode="r", allow_pickle=False))
        return dict(zip(sorted(self.trained_on), rows, strict=True))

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
        for part in self.manifest.checksums:
            self.file(part)

    def file(self, part: str) -> Path:
        """Of a large part, checked without holding it."""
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


def write_bundle(parent: Path, content: BundleContent) -> Bundle:
    """Store `content` in a folder of `parent` that is named by its version."""
    parts = {
        **content.graphs,
        SETTINGS: content.settings.model_dump_json(indent=1).encode(),
        VOCABULARY: json.dumps(content.vocabulary.words).encode(),
        LABELS: _LABELS.dump_json(content.labels, indent=1),
        TRAINED_ON: _digest_list(content.trained_on),
        TUNED_ON: _digest_list(content.tuned_on),
        **({PHRASES: content.phrases.to_bytes()} if content.phrases else {}),
    }
    pieces: dict[str, Iterable[bytes]] = {name: [part] for name, part in parts.items()}
    if content.token_weights is not None and content.token_bias is not None:
        pieces |= {TOKEN_WEIGHTS: _npy_rows(list(content.token_weights)), TOKEN_BIAS: [_npy(content.token_bias)]}
    if content.fold_logits and content.fold_audits is not None:
        pieces[FOLD_LOGITS] = _npy_rows([content.fold_logits[digest] for digest in sorted(content.trained_on)])
        pieces[FOLD_AUDITS] = [_npy(content.fold_audits)]
    make_private_folder(parent)
    draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=parent))
    try:
        checksums = {name: _write_part(draft / name, part) for name, part in pieces.items()}
        Manifest(format=Manifest.newest_format, created=datetime.now(UTC), checksums=checksums).write(draft / MANIFEST)
        return _publish(draft, parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_part(path: Path, pieces: Iterable[bytes]) -> str:
    """Returns its checksum."""
    checksum = hashlib.sha256()
    with replacing(path) as file:
        for piece in pieces:
            file.write(piece)
            checksum.update(piece)
    return checksum.hexdigest()


def _publish(source: Path, parent: Path) -> Bundle:
    """Move a finished bundle into `parent`. If that version is there already, its parts are replaced by equal ones."""
    target = parent / Manifest.read(source / MANIFEST).model_version
    make_private_folder(parent)
    if target.exists():
        for part in source.iterdir():
            part.replace(target / part.name)
    else:
        source.rename(target)
    sync_folder(parent)
    return Bundle(target)


def _digest_list(digests: frozenset[bytes]) -> bytes:
    return json.dumps(sorted(digest.hex() for digest in digests)).encode()


def _npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getvalue()


def _npy_rows(rows: Sequence[Floats]) -> Iterator[bytes]:
    """`_npy` of the stacked rows, without stacking them."""
    header = io.BytesIO()
    shape = (len(rows), len(rows[0]))
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    yield header.getvalue()
    yield from (row.astype("<f4").tobytes() for row in rows)
