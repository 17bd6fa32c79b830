"""The encoder's vectors for the notes of a training run, kept on disk so that each note is encoded once."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from exaudit.language.tokens import Tokens
from exaudit.storage.files import make_private_folder, replacing, require_room

Halves = NDArray[np.float16]
_shared: list["VectorCache"] = []


class VectorCache:
    """One file for each note. The vectors derive from patient text, so the folder must be one that erasure clears."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.fingerprint = fingerprint
        self._folder = folder

    def path(self, text: str, tokens: Tokens) -> Path:
        """Name the file of a note's vectors. Another encoder, or another cut into words, gives another name."""
        name = hashlib.sha256(self.fingerprint.encode())
        name.update(hashlib.sha256(text.encode()).digest())
        name.update(np.array(tokens.spans, np.int64).tobytes())
        return self._folder / f"{name.hexdigest()}.npy"

    def read(self, text: str, tokens: Tokens) -> Halves | None:
        """Return a note's vectors, or None if they are missing or cannot be read."""
        try:
            vectors: Halves = np.load(self.path(text, tokens), allow_pickle=False)
        except (OSError, ValueError, EOFError):
            return None
        return vectors

    def write(self, text: str, tokens: Tokens, vectors: Halves) -> None:
        make_private_folder(self._folder)
        require_room(self._folder, vectors.nbytes)
        with replacing(self.path(text, tokens)) as file:
            np.save(file, vectors, allow_pickle=False)

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Let every model in this process that has the same encoder read the cache. None of them writes to it.

        Training loads its own bundles to tune, index and calibrate them, and would encode each note again every time.
        """
        _shared.append(self)
        try:
            yield
        finally:
            _shared.remove(self)


def shared_vectors(fingerprint: str, text: str, tokens: Tokens) -> Halves | None:
    """Return a note's vectors if a training run in this process has them from the same encoder."""
    for cache in tuple(_shared):
        if cache.fingerprint == fingerprint and (vectors := cache.read(text, tokens)) is not None:
            return vectors
    return None
