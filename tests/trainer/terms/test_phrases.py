"""The phrase term: its matching, what it learns, and how it joins the network."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import exaudit
from exaudit.corpora.generated import EXAMPLE
from exaudit.language.tokens import Tokenizer
from exaudit.messages import LabelInfo
from exaudit.model.blade import Blade
from exaudit.model.terms.phrases import PhraseTable, find_phrases, stem
from exaudit.notes.note import CodedNote
from exaudit.observability.progress import no_progress
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit_trainer.terms.phrases import lexicon
from exaudit_trainer.terms.phrases.table import learn_phrases

TOKENIZER = Tokenizer()
KEY = b"key"
WORDS = st.sampled_from(["of", "heart", "failure", "x1"])


def hash_of(phrase, key=KEY):
    return find_phrases(phrase, TOKENIZER(phrase), key).hashes[-1]


def best_scores(table, text):
    scores = table.score(text, TOKENIZER(text))
    best = np.zeros(table.weights.shape[1])
    np.maximum.at(best, scores.labels, scores.values)
    return best


@given(
    st.dictionaries(st.lists(WORDS, min_size=1, max_size=3).map(tuple), st.tuples(*[st.integers(0, 9)] * 2)),
    st.lists(st.lists(WORDS, min_size=1, max_size=6), min_size=1, max_size=3),
)
def test_a_token_gets_the_best_phrase_of_its_clause_that_covers_it(weights, clauses):
    phrases = sorted(weights, key=lambda phrase: hash_of(" ".join(phrase)))
    hashes = np.array([hash_of(" ".join(phrase)) for phrase in phrases], np.uint64)
    matrix = csr_array(np.array([weights[phrase] for phrase in phrases], np.float32).reshape(-1, 2))
    table = PhraseTable.from_bytes(PhraseTable(KEY, hashes, matrix).to_bytes(), labels=2)
    expected = [np.zeros((len(words), 2)) for words in clauses]
    for words, scores in zip(clauses, expected, strict=True):
        for start, phrase in ((start, phrase) for start in range(len(words)) for phrase in phrases):
            if tuple(words[start : start + len(phrase)]) == phrase:
                for at, word in enumerate(phrase, start):
                    share = 1 if len(word) == max(map(len, phrase)) else 0.99
                    scores[at] = np.maximum(scores[at], share * np.array(weights[phrase]))
    text = ". ".join(map(" ".join, clauses))
    found = table.score(text, TOKENIZER(text))
    expected = np.vstack(expected)
    np.testing.assert_allclose([found.of_label(label, len(expected)) for label in (0, 1)], expected.T, rtol=1e-6)


def test_what_makes_two_phrases_the_same():
    assert hash_of("Úlceras gástricas") == hash_of("ulcera gastrico") != hash_of("gastrica ulcera")
    assert hash_of("type 1") != hash_of("type 2")
    assert hash_of("type 1") != hash_of("type 1", b"another key")
    stems = {"diseases": "diseas", "disease": "diseas", "gas": "gas", "s": "s", "b12s": "b12s"}
    assert {word: stem(word) for word in stems} == stems


@pytest.mark.parametrize(("word", "other"), [("hives", "hiv"), ("aids", "aid"), ("cade", "cad"), ("ms", "m")])
def test_a_short_word_is_not_taken_for_an_abbreviation(word, other):
    assert stem(word) != stem(other)


def rare_corpus():
    """Each of 90 codes is named by a word of its own in 2 to 8 notes, among filler."""
    random = np.random.default_rng(0)
    mentions = [code for code in range(90) for _ in range(2 + code % 7)]
    notes = []
    for codes in np.array_split(random.permutation(mentions), 150):
        words = [*(f"name{code}x" for code in codes), *(f"filler{number}x" for number in random.zipf(1.4, 30) % 400)]
        notes.append(CodedNote(" ".join(random.permutation(words)), labels=tuple({f"c{code}" for code in codes})))
    return notes, [LabelInfo(label=f"c{code}") for code in range(90)]


@pytest.mark.slow
@pytest.mark.parametrize("most_phrases", [lexicon.MAX_PHRASES, 1500])
def test_a_code_is_learnt_from_two_notes(monkeypatch, most_phrases):
    monkeypatch.setattr(lexicon, "MAX_PHRASES", most_phrases)
    table = learn_phrases(*rare_corpus(), TOKENIZER, 0, no_progress)
    assert [best_scores(table, f"filler1x name{code}x filler2x").argmax() for code in range(90)] == list(range(90))
    assert b"name" not in table.to_bytes()


def test_notes_with_nothing_in_common_give_no_table():
    notes = [CodedNote(f"word{number}", labels=(f"c{number}",)) for number in range(3)]
    assert learn_phrases(notes, [LabelInfo(label=note.labels[0]) for note in notes], TOKENIZER, 0, no_progress) is None


def test_a_logit_is_the_global_logit_and_the_best_sum_of_terms(folder):
    model = Blade(ModelFolder(folder).bundle(), Settings())
    # `score_text` would go on to move the focus off filler and denied words.
    scored_note = model.score_words(EXAMPLE)
    scores = np.stack([scored_note.token_scores(label) for label in range(len(model.labels))])
    np.testing.assert_allclose(scored_note.logits, scored_note.global_logits + scores.max(axis=1), atol=1e-4)
    np.testing.assert_allclose(scores[np.arange(len(scores)), scored_note.focus_tokens], scores.max(axis=1), atol=1e-4)
    with exaudit.load(folder) as loaded:
        labels = loaded.score(EXAMPLE).labels
    sums = [label.focus_terms.network + label.focus_terms.phrase for label in labels]
    assert sums == pytest.approx([label.focus.score for label in labels], abs=1e-4)
    assert all(label.focus_terms.phrase > 0 and label.focus_terms.network for label in labels)
    assert not re.search(rb"(?i)lisinopril|hypertension", model.bundle.read("phrases.npy"))
