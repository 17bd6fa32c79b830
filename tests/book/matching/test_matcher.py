"""The matcher on a small book, whose wording is made up."""

import os
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from exaudit.book.matching.compiling import compile_matcher
from exaudit.book.matching.matcher import Matcher
from exaudit.book.matching.weights import FEATURES, default_weights
from exaudit.errors import Damaged, InvalidInput, WrongState
from exaudit.language.tokens import Tokenizer
from tests.book import samples
from tests.book.matching.reading import feature, find, suggested


def test_each_mention_is_a_row_with_its_tokens_and_entry(matcher):
    found = find(matcher, "She has honey sickness. The sickness of honey is mild.")
    assert found.codes == ["E11.9", "E11.9"]
    assert found.tokens == [(2, 3), (5, 7)]
    assert found.entries == ["Honey sickness"] * 2
    assert found.bags[0] == found.bags[1]
    assert found.features.dtype == np.float32
    assert found.features.shape == (2, len(FEATURES))
    assert feature(found, "E11.9", "constant") == 1


@pytest.mark.parametrize(
    "text", ["Honey. Sickness.", "Honey; sickness", "Honey\n\nSickness", "honey b c d e f sickness"]
)
def test_words_that_stand_apart_do_not_match(matcher, text):
    assert find(matcher, text).codes == []


@pytest.mark.parametrize("text", ["the", "of the, and.", "no", "zzz", "body mass index", "due to", "stage", "34"])
def test_a_note_with_no_match_gives_an_empty_table(matcher, text):
    assert find(matcher, text).features.shape == (0, len(FEATURES))


def test_an_entry_of_the_index_gives_its_code_and_its_manifestation(matcher):
    found = find(matcher, "Sugar trouble with pallor")
    assert feature(found, "E11.22", "in_index") == 1
    assert feature(found, "D63.1", "outranked") == 0
    assert feature(found, "E11.9", "in_index") == 1


def test_a_code_gets_its_seventh_character(matcher):
    assert find(matcher, "A tumble").codes == ["W19.XXXA"]
    assert find(matcher, "Aftermath of a tumble").codes == ["W19.XXXS"]


def test_a_heading_is_completed_from_the_sentence(matcher):
    assert "N18.6" in find(matcher, "Weak kidneys, spent").codes
    assert "N18.6" not in find(matcher, "Weak kidneys, middling").codes


def test_a_combination_code_replaces_the_plain_one(matcher):
    found = find(matcher, "HTN. Chronic CHF.")
    assert feature(found, "I11.0", "derived") == 1
    assert feature(found, "I10", "replaced") == 1
    assert suggested(matcher, "HTN. Chronic CHF.") == {"I11.0", "I50"}


def test_a_denied_condition_stays_a_row_and_makes_no_combination(matcher):
    assert suggested(matcher, "HTN. No CHF.") == {"I10", "I50"}


def test_assertions_need_not_be_read(matcher):
    assert "I10" in matcher.find("HTN", Tokenizer()("HTN"), None).codes


def test_it_knows_the_words_that_lead_to_a_code(matcher):
    assert [matcher.knows(word) for word in ("tumbles", "htn", "zzz", "the", "")] == [True, True, False, False, False]


def test_an_endless_sentence_gives_rows_in_proportion(matcher):
    assert len(find(matcher, "honey sickness tumble " * 2000)) == 200 * len(
        find(matcher, "honey sickness tumble " * 10)
    )


def test_threads_may_share_it(compiled, book, matcher):
    texts = ["HTN and CHF", "A tumble", "Honey sickness, weak kidneys"] * 20
    shared = Matcher(compiled, book)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: find(shared, text).codes, texts)) == [find(matcher, t).codes for t in texts]


def test_spanish_is_read_by_cognates_and_translations(book):
    spanish = Matcher(compile_matcher(book, "es"), book)
    assert "I10" in find(spanish, "Hipertensión arterial").codes
    assert "I50" in find(spanish, "Insuficiencia cardíaca").codes


@pytest.mark.slow
def test_another_process_compiles_the_same_bytes(book, compiled, tmp_path):
    book.write(tmp_path / "book")
    program = (
        "import sys; from exaudit.book.opening import open_book; from exaudit.book.matching.compiling import *;"
        "sys.stdout.buffer.write(compile_matcher(open_book(sys.argv[1]), 'en'))"
    )
    command = [sys.executable, "-c", program, str(tmp_path / "book")]
    run = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert run.stdout == compiled


def test_damaged_bytes_are_refused(compiled, book):
    for content in (b"", compiled[:-9], zlib.compress(b"[]\n"), zlib.compress(zlib.decompress(compiled)[:-4])):
        with pytest.raises(Damaged, match="train the model again"):
            Matcher(content, book)


def test_another_book_is_refused(compiled):
    with pytest.raises(WrongState, match="FY2031"):
        Matcher(compiled, samples.book_of({"tabular.xml": samples.tabular(2033)}))


def test_another_language_is_refused(book):
    with pytest.raises(InvalidInput, match="use en or es"):
        compile_matcher(book, "fr")
    with pytest.raises(InvalidInput, match="use en or es"):
        default_weights("fr")
