"""A frozen encoder's vectors: what they are, what masking hides, and keeping them on disk."""

import stat

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from exaudit.errors import InvalidInput
from exaudit.language.tokens import Tokenizer
from exaudit.model.encoder import WordEncoder
from exaudit.settings import Settings
from exaudit_trainer.common.encoder import FrozenEncoder
from tests.support.encoders import PIECES, save_tiny_encoder, tiny_encoder

pytestmark = pytest.mark.slow

WORD = st.text("abcé7", min_size=1, max_size=9)


def vectors(text, masked=None):
    return tiny_encoder().vectors(text, Tokenizer()(text), masked)


def test_a_word_is_the_mean_of_its_pieces_over_the_layers(tmp_path):
    model = transformers.BertModel.from_pretrained(save_tiny_encoder(tmp_path))
    ids = [PIECES.index(piece) for piece in ["[CLS]", "n", "##o", ",", "fever", "[SEP]"]]
    with torch.no_grad():
        pieces = torch.cat(model(torch.tensor([ids]), output_hidden_states=True).hidden_states).mean(dim=0).numpy()
    assert vectors("No, fever") == pytest.approx(np.stack([pieces[1:3].mean(axis=0), pieces[4]]), abs=1e-2)


def test_the_end_of_a_long_note_is_read_and_leaves_its_start_alone():
    one, other = (vectors("fever and cough. " * 100 + word) for word in ("rash", "pain"))
    assert np.array_equal(one[:250], other[:250])
    assert not np.allclose(one[-2], other[-2])


@given(st.lists(st.tuples(WORD, WORD, st.booleans()), min_size=1, max_size=40))
def test_nothing_of_a_masked_word_shows(words):
    masked = np.array([is_masked for _, _, is_masked in words])
    text = " ".join(word for word, _, _ in words)
    changed = " ".join(other if is_masked else word for word, other, is_masked in words)
    assert np.array_equal(vectors(text, masked), vectors(changed, masked))
    assert np.array_equal(vectors(text, masked), vectors(text)) == (not masked.any())


def test_a_note_is_encoded_once_and_again_only_if_its_file_is_damaged(tmp_path, monkeypatch):
    texts = ["fever", "no fever", "cough"]
    expected = [vectors(text) for text in texts]
    stored = tiny_encoder().store(texts, Tokenizer(), tmp_path)
    assert stat.S_IMODE(stored.paths[0].stat().st_mode) == 0o600
    stored.paths[1].write_bytes(stored.paths[1].read_bytes()[:-3])

    encoded = []
    encode = WordEncoder._encode
    monkeypatch.setattr(WordEncoder, "_encode", lambda *given: encoded.append(given[-1].words) or encode(*given))
    stored = tiny_encoder().store(texts, Tokenizer(), tmp_path)
    with tiny_encoder().sharing(tmp_path):
        assert all(np.array_equal(vectors(text), own) for text, own in zip(texts, expected, strict=True))
    assert all(np.array_equal(stored[number], own) for number, own in enumerate(expected))
    assert encoded == [["no", "fever"]]


def test_a_folder_that_is_no_usable_encoder_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="there is no such folder"):
        FrozenEncoder.load(str(tmp_path / "missing"), Settings())
    with pytest.raises(InvalidInput, match=r"has no config\.json.* --encoder"):
        FrozenEncoder.load(str(tmp_path), Settings())
    save_tiny_encoder(tmp_path)
    longer = {piece: number for number, piece in enumerate([*PIECES, "cough"])}
    transformers.BertTokenizer(vocab=longer).save_pretrained(tmp_path)
    with pytest.raises(InvalidInput, match="more pieces than its model"):
        FrozenEncoder.load(str(tmp_path), Settings())
