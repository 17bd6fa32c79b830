"""InfoCal and BERT: training, serving and explaining them."""

import json
import random
from dataclasses import replace

import httpx
import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import exaudit
from exaudit.corpora.generated import generate_notes
from exaudit.corpora.writing import write_splits
from exaudit.model.binary.bert import combined_logit
from exaudit.model.loading import load_model
from exaudit.notes.corpus import read_corpus, read_test
from exaudit.notes.note import MarkedSpan
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.binary import infocal
from exaudit_trainer.binary.bert import BertClassifier
from exaudit_trainer.binary.options import BinaryOptions
from exaudit_trainer.binary.training import BinaryTraining
from exaudit_trainer.evaluation.binary import binary_figures
from exaudit_trainer.evaluation.binary_comparison import auc_draws
from exaudit_trainer.evaluation.relevance import propagate
from exaudit_trainer.task import presets
from exaudit_trainer.task.task import Choices, make_task
from tests.support import TINY, copy_folder, write_jsonl
from tests.support.processes import Service

RISKS = ("lives alone unsupported", "missed several dialysis sessions", "left against advice")
RISKY = "Known HTN. <b>He</b> lives alone unsupported. Discharged home."
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


def with_risk(note, chance):
    """Half of the notes get a risk phrase at the start of some sentence, and those alone are readmitted."""
    words = note.text.split(" ")[:40]
    if chance.random() < 0.5:
        return replace(note, text=" ".join(words), labels=(), evidence=())
    at, risk = chance.randrange(1, len(words)), chance.choice(RISKS)
    before = " ".join(words[:at]) + " "
    marked = MarkedSpan("readmitted", len(before), len(before) + len(risk))
    return replace(note, text=f"{before}{risk} {' '.join(words[at:])}", labels=("readmitted",), evidence=(marked,))


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("planted"), random.Random(0)
    notes = [with_risk(note, chance) for note in generate_notes(300, seed=3)]
    write_splits(folder / "data", {"train": notes[:200], "dev": notes[200:250], "test": notes[250:]}, [])
    words = sorted({word for note in notes for word in TINY.tokenizer(note.text).words})
    pieces = {piece: at for at, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", *words])}
    transformers.BertTokenizer(vocab=pieces).save_pretrained(folder / "encoder")
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=64, **SMALL)
    transformers.BertModel(config).save_pretrained(folder / "encoder")
    return folder


@pytest.fixture(scope="module")
def trained(planted):
    """A folder with all three kinds of model, made by the one command, and the table that it printed."""
    with pytest.MonkeyPatch.context() as patch, (planted / "table.json").open("w") as printed:
        patch.setitem(presets.PRESETS, "default", TINY)
        patch.setattr("sys.stdout", printed)
        flags = f"--encoder {planted}/encoder --keep-share 0.04 --epochs 12 --fine-tune-epochs 2 --learning-rate 0.003"
        exaudit.cli.app(f"compare {planted}/data --out {planted}/model --json {flags}".split(), standalone_mode=False)
    folder = ModelFolder(planted / "model")
    return {bundle.settings.method: bundle for bundle in map(folder.bundle, folder.model_versions())}


@pytest.mark.slow
@pytest.mark.usefixtures("trained")
def test_one_command_gives_the_papers_table(planted):
    table = json.loads((planted / "table.json").read_text())
    assert [row["method"] for row in table["methods"]] == [
        "logistic",
        "forest",
        "xgboost",
        "bert",
        "infocal",
        "multi-blade",
    ]
    # The test's encoder has no pre-training.
    assert all(row["auc"]["value"] > (0.6 if row["method"] == "bert" else 0.9) for row in table["methods"]), table
    assert table["prevalence"] == np.mean([bool(note.labels) for note in read_test(planted / "data")])


@pytest.mark.slow
def test_infocal_recovers_planted_phrases(run, planted, trained, tmp_path):
    flags = "--model", trained["infocal"].model_version, "--report", tmp_path / "report.html", "--json"
    figures = json.loads(run("evaluate", planted / "model", planted / "data", *flags).out)
    assert figures["explanations"]["evidence"]["token_f1"] >= 0.8 > 0.3 > figures["explanations"]["random"]["token_f1"]
    assert figures["binary"]["auc"] > 0.95
    assert "Rationales" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_infocal_resumes_to_the_same_weights(planted, tmp_path, monkeypatch):
    task = make_task(read_corpus(planted / "data", 0), Choices(TINY))
    weights = []

    def train(work, stop_at_share=2):
        def progress(stage, done, total):
            if stage == "InfoCal" and done >= stop_at_share * total:
                raise KeyboardInterrupt

        def export():
            weights.append(training._learner.state_dict())
            raise KeyboardInterrupt

        training = BinaryTraining(task, "infocal", BinaryOptions(epochs=2, language_model=True), Settings(), progress)
        monkeypatch.setattr(training._learner, "export", export)
        with pytest.raises(KeyboardInterrupt):
            training.run(tmp_path / work, resume=True)

    train("whole")
    train("interrupted", stop_at_share=0.7)
    train("interrupted")
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_divergences_are_torchs():
    logits, (mean, log_variance) = torch.linspace(-5, 5, 9), torch.linspace(-2, 2, 12).view(2, 2, 3)
    laws, divergence = torch.distributions, torch.distributions.kl_divergence
    expected = divergence(laws.Bernoulli(logits=logits), laws.Bernoulli(torch.tensor(0.01)))
    torch.testing.assert_close(infocal.bernoulli_divergence(logits, 0.01), expected)
    expected = divergence(laws.Normal(mean, (log_variance / 2).exp()), laws.Normal(0, 1)).sum(dim=1)
    torch.testing.assert_close(infocal.gaussian_divergence(mean, log_variance), expected)


@pytest.mark.slow
def test_bert_reads_a_long_note_to_its_last_word(trained):
    model, text = load_model(trained["bert"], Settings()), "😀 Known HTN [SEP]. " * 60 + RISKS[0]
    chunks, rationale = model.chunks_of(text), model.score_text(text)
    assert len(chunks) > 3
    assert max(len(chunk.ids) for chunk in chunks) <= 64
    assert chunks[-1].ends[-2] == len(text)
    assert all(chunk.ids.tolist().count(3) == 1 for chunk in chunks)
    assert rationale.token_scores(0).all()
    assert rationale.logits > model.score_text(text[:-30]).logits


@given(st.lists(st.floats(-8, 8), min_size=1, max_size=9))
def test_chunks_combine_by_the_papers_formula(logits):
    chances, half = expit(logits), len(logits) / 2
    assert expit(combined_logit(np.array(logits))) == pytest.approx(
        (chances.max() + chances.mean() * half) / (1 + half)
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "albert"])
def test_relevance_is_conserved_without_biases(kind):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=30, initializer_range=0.5, **SMALL | {"num_hidden_layers": 2}
    )
    model, ids = (
        BertClassifier(transformers.AutoModel.from_config(config, attn_implementation="eager")).eval(),
        np.arange(3, 20),
    )
    model.requires_grad_(False)
    logit, relevance = propagate(model, ids)
    assert logit == pytest.approx(model(torch.from_numpy(ids)[None])[0].item(), abs=1e-5)
    assert relevance.sum() != pytest.approx(logit, rel=0.01)
    for name, weight in model.named_parameters():
        weight *= not name.endswith("bias")
    logit, relevance = propagate(model, ids)
    assert relevance.sum() == pytest.approx(logit, rel=0.01)


@pytest.mark.slow
def test_relevance_beats_random_words(run, planted, trained, tmp_path):
    flags = "--model", trained["bert"].model_version, "--report", tmp_path / "report.html", "--json"
    figures = json.loads(run("evaluate", planted / "model", planted / "data", *flags).out)["explanations"]
    assert figures["lrp"]["comprehensiveness"] > figures["random"]["comprehensiveness"]
    assert figures["lrp"]["conservation_error"] > 0


@pytest.mark.slow
@pytest.mark.usefixtures("trained")
def test_explain_shows_every_method(run, planted, tmp_path):
    outcome = run("explain", planted / "model", "-", "--html", tmp_path / "page.html", stdin=RISKY.encode())
    page = html.fromstring((tmp_path / "page.html").read_bytes())
    methods = [cell.text for cell in page.xpath("//th")]
    assert methods == ["multi-BLADE", "BERT, attention", "BERT, LRP", "InfoCal"]
    assert [cell.text_content() for cell in page.find_class("note")] == [RISKY] * 4
    assert page.xpath("//b") == []
    assert all(cell.xpath("mark") for cell in page.find_class("note"))
    assert all(words in outcome.out for words in (*methods, "conservation"))
    assert run("explain", planted / "model", planted / "data/test.jsonl").refused("--note")


@pytest.mark.slow
def test_serving_a_model_without_exemplars(run, planted, trained, tmp_path):
    folder = copy_folder(planted / "model", tmp_path / "model")
    assert run("model", "activate", folder, trained["infocal"].model_version).code == 0
    with Service(folder) as service, exaudit.connect(service.address) as model:
        for version in ("", trained["bert"].model_version):
            (risky,), (safe,) = (model.score(text, model_version=version).labels for text in (RISKY, "Known HTN."))
            assert risky.probability > safe.probability
            assert {RISKY[span.start : span.end] == span.text for span in risky.evidence} == {True}
        with pytest.raises(exaudit.ExauditError, match="no exemplar vectors"):
            model.audit(RISKY)
        with httpx.Client(base_url=f"http://127.0.0.1:{service.http_port}/api", trust_env=False, timeout=60) as console:
            console.post("queues?name=one.txt", content=RISKY)
            assert console.get("entries/1").json()["to_decide"] == ["readmitted"]
        added = write_jsonl(
            tmp_path / "added.jsonl", {"id": "twin", "text": RISKY + " Again.", "labels": ["readmitted"]}
        )
        for command in (("index", "add", added), ("model", "rollback")):
            assert run(*command[:2], "--server", service.address, *command[2:]).code == 0
        assert model.audit(RISKY).labels[0].neighbors[0].note_id == "twin"


@pytest.mark.slow
def test_mistaken_options_are_refused_before_anything_is_stored(run, corpus, tmp_path):
    def train(*flags):
        return run("train", corpus, "--out", tmp_path / "model", *flags)

    assert train("--method", "infocal").refused("--label")
    assert train("--keep-share", 0.1).refused("--method infocal")
    assert train("--method", "bert", "--label", "I10", "--encoder", tmp_path).refused("--encoder")
    assert not (tmp_path / "model").exists()


def test_binary_figures_by_hand():
    gold, logits = np.array([1, 1, 0, 1, 0], bool), np.float32([3, 2, 1, -1, -1])
    assert list(vars(binary_figures(gold, logits)).values()) == pytest.approx([0.6, 0.75, 2.6 / 3, 2 / 3, 7 / 12])
    weights = np.array([[1, 1, 1, 1, 1], [2, 0, 3, 1, 1]])
    assert auc_draws(gold, logits, weights) == pytest.approx(
        [roc_auc_score(gold, logits, sample_weight=one) for one in weights]
    )
