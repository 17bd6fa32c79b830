"""Chunks cover every piece once, and pieces map back to the words that they overlap."""

from itertools import pairwise

import numpy as np
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from exaudit.language.tokens import Tokenizer
from exaudit.model.encoder_pieces import PieceCutter, Pieces

OPEN = 1
CLOSE = 2


def cutter(chunk_pieces):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "<": OPEN, ">": CLOSE}, unk_token="a"))
    special = [("<", OPEN), (">", CLOSE)]
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(single="< $A >", special_tokens=special)
    return PieceCutter(tokenizer.to_str().encode(), chunk_pieces)


@given(st.integers(0, 700), st.integers(8, 256))
def test_each_piece_is_owned_by_one_chunk_which_reads_its_margins(length, chunk_pieces):
    ids = np.arange(10, 10 + length)
    owned = []
    for chunk in cutter(chunk_pieces).chunks(ids):
        assert len(chunk.ids) <= chunk_pieces
        first = max(chunk.pieces.start - chunk_pieces // 16, 0)
        assert chunk.ids.tolist() == [OPEN, *ids[first : chunk.pieces.stop + chunk_pieces // 16], CLOSE]
        assert chunk.ids[chunk.own].tolist() == ids[chunk.pieces].tolist()
        owned += chunk.ids[chunk.own].tolist()
    assert owned == ids.tolist()


@given(st.text("ab ,", max_size=30), st.sets(st.integers(0, 31)), st.randoms())
def test_a_word_is_the_mean_of_the_pieces_that_overlap_it(text, cuts, chance):
    tokens = Tokenizer()("a" + text)
    spans = [span for span in pairwise(sorted(cuts)) if chance.random() < 0.8]
    starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
    overlaps = np.array([(starts < end) & (ends > start) for start, end in tokens.spans])
    expected = overlaps / np.maximum(overlaps.sum(axis=1, keepdims=True), 1)
    assert np.allclose(Pieces(np.arange(len(spans)), starts, ends).of_words(tokens).toarray(), expected)
