"""Word pieces: cutting a note into them, reading them in overlapping chunks, and mapping them back to its words."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from exaudit.errors import missing_extra
from exaudit.language.tokens import Tokens
from exaudit.model.arrays import Bools, Ints

MARGIN_SHARE = 16
"""A chunk reads one part in this many of its length on each side as context, and gives no vectors for those."""


@dataclass(frozen=True)
class Pieces:
    """A note's word pieces in order, without the special ones."""

    ids: Ints
    starts: Ints
    """Where each piece starts in the text. Neither these nor the ends ever fall."""
    ends: Ints

    def of_words(self, tokens: Tokens) -> csr_array:
        """Return the matrix [words, pieces] that takes the mean of the pieces that overlap each word.

        A piece may belong to two words, as "1,5" does. A word that the encoder's tokenizer drops has an empty row.
        """
        word_starts, word_ends = np.array(tokens.spans).T
        firsts = np.searchsorted(self.ends, word_starts, side="right")
        counts = np.maximum(np.searchsorted(self.starts, word_ends) - firsts, 0)
        row_bounds = np.concatenate([[0], np.cumsum(counts)])
        columns = np.arange(row_bounds[-1]) + np.repeat(firsts - row_bounds[:-1], counts)
        shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
        return csr_array((shares, columns, row_bounds), shape=(len(counts), len(self.ids)))

    def masking(self, tokens: Tokens, masked: Bools, mask_id: int) -> Self:
        """Put one mask in the place of each masked word's pieces, so that not even its length shows."""
        members = self.of_words(tokens)[np.flatnonzero(masked)]
        has_pieces = np.diff(members.indptr) > 0
        first_pieces = members.indices[members.indptr[:-1][has_pieces]]
        is_left = np.ones(len(self.ids), dtype=bool)
        is_left[members.indices] = False
        is_left[first_pieces] = True
        ids = self.ids.copy()
        ids[first_pieces] = mask_id
        return type(self)(ids[is_left], self.starts[is_left], self.ends[is_left])


@dataclass(frozen=True)
class Chunk:
    ids: Ints
    """What the encoder reads: a run of pieces, between the special ones."""
    own: slice
    """The rows of the encoder's output that are used. The others are context."""
    pieces: slice
    """The pieces of the note that those rows stand for."""


class PieceTokenizer:
    """An encoder's tokenizer, made from the text of its `tokenizer.json`, with the special pieces around a chunk."""

    def __init__(self, description: bytes, chunk_pieces: int) -> None:
        try:
            import tokenizers
        except ImportError:
            raise missing_extra("bert") from None
        self._tokenizer = tokenizers.Tokenizer.from_buffer(description)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a note that says "[SEP]" means the text
        framed = self._tokenizer.encode("a")
        first, last = np.flatnonzero(np.logical_not(framed.special_tokens_mask))[[0, -1]]
        self._before = framed.ids[:first]
        self._after = framed.ids[last + 1 :]
        self._room = chunk_pieces - len(self._before) - len(self._after)


class PieceCutter(PieceTokenizer):
    """Cuts a note into word pieces, and those into chunks that overlap."""

    def __init__(self, description: bytes, chunk_pieces: int) -> None:
        super().__init__(description, chunk_pieces)
        self._margin = chunk_pieces // MARGIN_SHARE

    def cut(self, text: str) -> Pieces:
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        offsets = np.array(encoded.offsets, np.int64).reshape(-1, 2)
        starts, ends = np.maximum.accumulate(offsets).T
        return Pieces(np.array(encoded.ids, np.int64), starts, ends)

    def chunks(self, ids: Ints) -> list[Chunk]:
        """Share the pieces out evenly among chunks. Each chunk also reads a margin of its neighbours' pieces."""
        if not len(ids):
            return []
        count = 1 if len(ids) <= self._room else math.ceil(len(ids) / (self._room - 2 * self._margin))
        bounds = [len(ids) * number // count for number in range(count + 1)]
        return [self._chunk(ids, start, end) for start, end in pairwise(bounds)]

    def _chunk(self, ids: Ints, start: int, end: int) -> Chunk:
        first_read = max(start - self._margin, 0)
        framed = np.array([*self._before, *ids[first_read : end + self._margin], *self._after], np.int64)
        first_own = len(self._before) + start - first_read
        return Chunk(framed, own=slice(first_own, first_own + end - start), pieces=slice(start, end))
