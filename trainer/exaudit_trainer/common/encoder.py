"""A frozen encoder in training: its vectors for the notes, computed once, and its parts of the bundle."""

import hashlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np

from exaudit.errors import missing_extra
from exaudit.language.tokens import Tokenizer, Tokens
from exaudit.model.arrays import Bools, Floats
from exaudit.model.bundle import EncoderSettings
from exaudit.model.encoder import GRAPH, PIECES, WordEncoder, fingerprint_of
from exaudit.model.encoder_cache import Halves, VectorCache
from exaudit.observability.progress import Progress, no_progress
from exaudit.release.folder import FOLD_AUDITS
from exaudit.settings import Settings

CACHE = Path(FOLD_AUDITS, "encoded")
"""Where the vectors lie in the training folder. Erasure clears this part of it, and leaves the checkpoint."""


@dataclass(frozen=True)
class StoredVectors:
    """The vectors of some notes. Each note's are read from disk when they are asked for."""

    paths: list[Path]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, note: int) -> Floats:
        """Return one note's vectors [words, size]."""
        vectors: Halves = np.load(self.paths[note], allow_pickle=False)
        return vectors.astype(np.float32)


class FrozenEncoder:
    """An exported encoder. Training runs the very graph that the bundle will hold."""

    def __init__(self, graph: bytes, pieces: bytes, encoder: EncoderSettings, settings: Settings) -> None:
        self.settings = encoder
        """The value of the bundle's setting `encoder`."""
        self.parts = {GRAPH: graph, PIECES: pieces}
        """The files that the bundle needs for `WordEncoder.of_bundle`."""
        checksums = [hashlib.sha256(part).hexdigest() for part in (graph, pieces)]
        self.fingerprint = fingerprint_of(encoder, *checksums)
        """Give this to the checkpoint, so that a run does not resume with another encoder."""
        self._words = WordEncoder(graph, pieces, encoder, self.fingerprint, settings)

    @classmethod
    def load(cls, name: str, settings: Settings, progress: Progress = no_progress) -> Self:
        """Load and export the encoder in a folder, or of that name on Hugging Face's hub. Nothing is written."""
        if not find_spec("transformers"):
            raise missing_extra("bert")
        progress("loading the encoder", 0, 1)
        from exaudit_trainer.common.encoder_export import export_encoder

        encoder = cls(*export_encoder(name, settings), settings)
        progress("loading the encoder", 1, 1)
        return encoder

    def vectors(self, text: str, tokens: Tokens, masked: Bools | None = None) -> Floats:
        """Return a vector for each word [words, size], with the words that `masked` marks hidden from the encoder."""
        return self._words.vectors(text, tokens, masked)

    def store(
        self, texts: Sequence[str], tokenizer: Tokenizer, training: Path, progress: Progress = no_progress
    ) -> StoredVectors:
        """Encode the notes that the folder `training` does not have yet, and return the vectors of all."""
        cache = self._cache(training)
        paths = []
        for done, text in enumerate(texts, 1):
            tokens = tokenizer(text)
            if cache.read(text, tokens) is None:
                cache.write(text, tokens, self.vectors(text, tokens).astype(np.float16))
            paths.append(cache.path(text, tokens))
            progress("encoding", done, len(texts))
        return StoredVectors(paths)

    def sharing(self, training: Path) -> AbstractContextManager[None]:
        """Let the models that are loaded from bundles read the stored vectors, until the block ends."""
        return self._cache(training).shared()

    def _cache(self, training: Path) -> VectorCache:
        return VectorCache(training / CACHE, self.fingerprint)
