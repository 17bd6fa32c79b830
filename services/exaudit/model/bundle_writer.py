"""Writing a bundle, whole or not at all."""

import hashlib
import io
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exaudit.messages import LabelInfo
from exaudit.model import bundle
from exaudit.model.arrays import Floats
from exaudit.model.bundle import MANIFEST, Bundle, Manifest, ModelSettings
from exaudit.model.vocabulary import Vocabulary
from exaudit.storage.files import make_private_folder, replacing, sync_folder
from exaudit.storage.places import FilePlace


@dataclass(frozen=True)
class BundleContent:
    settings: ModelSettings
    vocabulary: Vocabulary
    labels: list[LabelInfo]
    parts: Mapping[str, bytes]
    """The ONNX graphs and each sparse term's part, by file name."""
    token_weights: Floats | None = None
    """[M, C] The local head's on row less its off row, for each label."""
    token_bias: Floats | None = None
    trained_on: frozenset[bytes] = frozenset()
    tuned_on: frozenset[bytes] = frozenset()
    fold_logits: Mapping[bytes, Floats] | None = None
    fold_audits: NDArray[Any] | None = None


def write_bundle(parent: Path, content: BundleContent) -> Bundle:
    """Store `content` in a folder of `parent` that is named by its version."""
    make_private_folder(parent)
    draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=parent))
    try:
        checksums = {name: _write_part(draft / name, pieces) for name, pieces in _parts(content)}
        manifest = Manifest(format=content.settings.bundle_format, created=datetime.now(UTC), checksums=checksums)
        manifest.write(FilePlace(draft / MANIFEST))
        return _publish(draft, parent / manifest.model_version)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _parts(content: BundleContent) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Yield each part's file name and its bytes. A large part comes in pieces."""
    for name, part in content.parts.items():
        yield name, [part]
    unused = set() if content.settings.encoder else {"encoder"}
    yield bundle.SETTINGS, [content.settings.model_dump_json(indent=1, exclude=unused).encode()]
    yield bundle.VOCABULARY, [json.dumps(content.vocabulary.words).encode()]
    yield bundle.LABELS, [bundle.LABEL_LIST.dump_json(content.labels, indent=1)]
    yield bundle.TRAINED_ON, [_digest_list(content.trained_on)]
    yield bundle.TUNED_ON, [_digest_list(content.tuned_on)]
    if content.token_weights is not None and content.token_bias is not None:
        yield bundle.TOKEN_WEIGHTS, _npy_rows(list(content.token_weights))
        yield bundle.TOKEN_BIAS, [_npy(content.token_bias)]
    if content.fold_logits and content.fold_audits is not None:
        yield bundle.FOLD_LOGITS, _npy_rows([content.fold_logits[digest] for digest in sorted(content.trained_on)])
        yield bundle.FOLD_AUDITS, [_npy(content.fold_audits)]


def _write_part(path: Path, pieces: Iterable[bytes]) -> str:
    """Write one part, and return its checksum."""
    checksum = hashlib.sha256()
    with replacing(path) as file:
        for piece in pieces:
            file.write(piece)
            checksum.update(piece)
    return checksum.hexdigest()


def _publish(draft: Path, target: Path) -> Bundle:
    """Move a finished bundle into place. If that version is there already, its parts are replaced by equal ones."""
    if target.exists():
        for part in draft.iterdir():
            part.replace(target / part.name)
    else:
        draft.rename(target)
    sync_folder(target.parent)
    return Bundle(target)


def _digest_list(digests: frozenset[bytes]) -> bytes:
    return json.dumps(sorted(digest.hex() for digest in digests)).encode()


def _npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getvalue()


def _npy_rows(rows: Sequence[Floats]) -> Iterator[bytes]:
    """Yield the bytes that `_npy` would give for the stacked rows, without stacking them."""
    header = io.BytesIO()
    shape = (len(rows), len(rows[0]))
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    yield header.getvalue()
    for row in rows:
        yield row.astype("<f4").tobytes()
