"""multi-BLADE over a frozen encoder, from training to serving."""

import json
import subprocess
import sys
from collections import Counter
from copy import copy
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import exaudit
from exaudit.corpora.generated import EXAMPLE
from exaudit.errors import WrongState
from exaudit.messages import LabelInfo
from exaudit.model import encoder_filters
from exaudit.model.blade import Blade
from exaudit.model.bundle import Bundle, Manifest, ModelSettings
from exaudit.model.bundle_writer import BundleContent, write_bundle
from exaudit.model.encoder import WordEncoder
from exaudit.model.vocabulary import Vocabulary
from exaudit.notes.corpus import read_corpus
from exaudit.observability.progress import no_progress
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.blade.encoder_input import EncoderInput
from exaudit_trainer.blade.encoder_network import EncoderBlade
from exaudit_trainer.blade.export import check_export, network_content
from exaudit_trainer.blade.pipeline import train_blade
from exaudit_trainer.common.encoder import CACHE, FrozenEncoder
from exaudit_trainer.task.presets import PRESETS
from exaudit_trainer.task.task import Choices, make_task
from tests.support import TINY, copy_folder, write_jsonl
from tests.support.encoders import tiny_encoder

pytestmark = pytest.mark.slow

QUICK = replace(TINY, filters={1: 16, 3: 4}, embedding_size=8, base_epochs=6, fine_tune_epochs=6, phrases=False)


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    """Only the encoder can tell the codes apart, since each telling word is in one note and so is unknown."""
    folder = tmp_path_factory.mktemp("notes")

    def note(number):
        label, letter = [("A", "q"), ("B", "z")][number % 2]
        return {"id": str(number), "text": f"The patient has {letter * 6}{number} today.", "labels": [label]}

    write_jsonl(folder / "train.jsonl", *map(note, range(32)))
    write_jsonl(folder / "dev.jsonl", *map(note, range(32, 40)))
    return folder


def train(notes, out, encoder=None, progress=no_progress, preset=QUICK, **options):
    task = make_task(read_corpus(notes, 0), Choices(preset))
    return train_blade(task, out, Settings(threads=1), progress=progress, encoder=encoder or tiny_encoder(), **options)


def stop_in_fine_tuning(stage, done, total):
    if stage == "fine-tuning" and done > total / 2:
        raise KeyboardInterrupt


@pytest.fixture
def encodings(monkeypatch):
    """How often the encoder has read each note."""
    counts = Counter()
    encode = WordEncoder._encode

    def counted(encoder, pieces, tokens):
        counts[tuple(tokens.words)] += 1
        return encode(encoder, pieces, tokens)

    monkeypatch.setattr(WordEncoder, "_encode", counted)
    return counts


@pytest.fixture(scope="module")
def trained(notes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    return folder, train(notes, folder).model_version


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    """A network with random weights, and its export."""
    work = tmp_path_factory.mktemp("untrained")
    torch.manual_seed(0)
    embeddings = torch.cat([torch.zeros(1, 4), torch.randn(3, 4)])
    network = EncoderBlade(embeddings, QUICK.filters, labels=2, dropout=0.5, size=8)
    network.standardise(tiny_encoder().store([EXAMPLE], QUICK.tokenizer, work))
    torch.nn.init.normal_(network.encoder_bias, std=0.5)
    settings = ModelSettings(preset="default", tokenizer=QUICK.tokenizer, filters=QUICK.filters)
    content = network_content(
        network, settings, Vocabulary(["fever", "no"]), [LabelInfo(label="A"), LabelInfo(label="B")]
    )
    content = EncoderInput(tiny_encoder(), work).add_to(content, network)
    return network, Blade(write_bundle(work, content), Settings(threads=1))


@given(st.lists(st.sampled_from(["fever", "no", "cough,", "Úlcera.", "1,5", "[SEP]"]), min_size=1, max_size=50))
def test_the_export_gives_what_pytorch_gives(untrained, words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder_filters, "WORD_BLOCK", 7)
        check_export(*untrained, [" ".join(words)])


def test_the_network_learns_from_the_vectors_what_the_words_cannot_tell(trained):
    folder, version = trained
    model = Blade(ModelFolder(folder).bundle(version), Settings(threads=1))
    for label, word in [("A", "qqqqqq77"), ("B", "zzzzzz77")]:
        scored = model.score_words(f"The patient has {word} today.")
        number = model.label_numbers[label]
        assert scored.logits[number] > scored.logits[1 - number]


def test_the_nearest_precedent_is_the_one_with_like_vectors(trained):
    with exaudit.load(trained[0]) as model:
        for parity, word in enumerate(["qqqqqq77", "zzzzzz77"]):
            results = model.audit(f"The patient has {word} today.", top_k=2).labels
            (result,) = [result for result in results if result.label == "AB"[parity]]
            nearest = min(result.neighbors, key=lambda neighbor: neighbor.distance)
            assert int(nearest.note_id) % 2 == parity


def test_a_run_with_folds_encodes_each_note_once_and_leaves_no_vectors(notes, tmp_path, encodings):
    version = train(notes, tmp_path, preset=replace(QUICK, base_epochs=1, fine_tune_epochs=1), folds=2).model_version
    assert list(encodings.values()) == [1] * 40
    assert len(ModelFolder(tmp_path).bundle(version).fold_logits) == 32
    assert not ModelFolder(tmp_path).training.exists()


def test_a_run_resumes_to_the_same_model_but_not_with_another_encoder(notes, trained, tmp_path, encodings):
    with pytest.raises(KeyboardInterrupt):
        train(notes, tmp_path, progress=stop_in_fine_tuning)
    other = copy(tiny_encoder())
    other.fingerprint = "another"
    with pytest.raises(WrongState, match="other notes or options"):
        train(notes, tmp_path, other, resume=True)
    assert train(notes, tmp_path, resume=True).model_version == trained[1]
    assert set(encodings.values()) == {1}


def test_erasure_reaches_the_vectors_of_an_unfinished_run(run, notes, trained, tmp_path):
    folder = ModelFolder(copy_folder(trained[0], tmp_path / "model"))
    with pytest.raises(KeyboardInterrupt):
        train(notes, folder.path, progress=stop_in_fine_tuning)
    assert len(list((folder.training / CACHE).iterdir())) == 40
    assert run("index", "forget", folder.path, "--note", "3").code == 0
    assert not list(folder.training.rglob("*.npy"))


def test_the_flag_gives_a_model_that_is_served_without_torch(run, notes, tmp_path, monkeypatch):
    monkeypatch.setattr(FrozenEncoder, "load", lambda name, settings, progress: {"tiny": tiny_encoder()}[name])
    monkeypatch.setitem(PRESETS, "default", QUICK)
    assert run("train", notes, "--out", tmp_path, "--encoder", "tiny", "--epochs", 1, "--fine-tune-epochs", 1).code == 0
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None, onnx=None); import exaudit;"
        "print(len(exaudit.load(sys.argv[1]).score('A fever.', top_k=2).labels))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "2\n"
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    (tmp_path / "note.txt").write_text("A fever.")
    assert run("score", tmp_path, tmp_path / "note.txt").refused("[bert]")


def test_only_a_bundle_with_an_encoder_is_too_new_for_an_older_release(untrained, tmp_path, monkeypatch):
    bundle = untrained[1].bundle
    settings = bundle.settings.model_copy(update={"encoder": None})
    monkeypatch.setattr(Manifest, "newest_format", 3)
    plain = write_bundle(tmp_path, BundleContent(settings, bundle.vocabulary, bundle.labels, parts={}))
    assert "encoder" not in json.loads(plain.read("settings.json"))
    with pytest.raises(WrongState, match=r"has format 4 .* upgrade exaudit"):
        Bundle(bundle.path)
