import hashlib
import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exaudit.reports.compliance.sampling import allocate, draw
from tests.promises.test_formats import FIXTURES


@given(st.lists(st.integers(1, 60), min_size=1, max_size=5), st.integers(10, 400))
def test_strata_share_the_whole_sample_and_each_gets_two_if_it_has_them(sizes, size):
    strata = allocate({str(number): count for number, count in enumerate(sizes)}, size)
    assert sum(stratum.sampled for stratum in strata) == min(size, sum(sizes))
    assert all(min(2, stratum.size) <= stratum.sampled <= stratum.size for stratum in strata)


def test_a_sample_is_the_claims_with_the_lowest_documented_tickets_in_any_order():
    ids = [f"c{number}" for number in range(50)]
    lowest = sorted(ids, key=lambda claim_id: hashlib.sha256(f"7:{claim_id}".encode()).hexdigest())[:5]
    assert list(draw(dict.fromkeys(reversed(ids), ""), 5, seed=7)) == lowest


def test_each_claim_is_as_likely_to_be_drawn():
    counts = Counter(claim_id for seed in range(1000) for claim_id in draw(dict.fromkeys("abcdefghij", ""), 3, seed))
    assert all(250 < counts[claim_id] < 350 for claim_id in "abcdefghij")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sample.jsonl", "sample.csv"])
def test_a_report_finds_the_design_and_the_claims_in_a_samples_file(run, report, month, name):
    drawn = json.loads(run("sample", *month, "--size", 4, "--seed", 5, "--by", "coder", "--out", name, "--json").out)
    frame = {"size": 4, "sha256": hashlib.sha256(b"clean\ndenied\ndropped\nunknown\n").hexdigest()}
    assert drawn["frame"] == frame | {"claims_without_note": 1}
    made = report(name)
    assert made["design"] == {"frame": drawn["frame"], "size": 4, "seed": 5, "by": "coder"}
    by_id = [{claim["claim_id"]: claim for claim in found["claims"]} for found in (made, report(*month))]
    assert by_id[0] == by_id[1]


def test_a_sample_in_the_first_format_opens(report):
    made = report(FIXTURES / "sample-1.jsonl", "--by", "service")
    assert (made["design"]["seed"], made["frame"]["size"], len(made["claims"])) == (1, 9, 3)
    assert all(claim["principal_diagnosis"] and claim["columns"]["coder"] for claim in made["claims"])


def test_a_sample_that_has_lost_a_claim_says_so_and_two_samples_are_refused(run, report, keywords, month):
    for seed in (1, 2):
        run("sample", *month, "--size", 3, "--seed", seed, "--out", f"{seed}.jsonl")
    first, second = (Path(f"{seed}.jsonl").read_text() for seed in (1, 2))
    Path("short.jsonl").write_text(first.partition("\n")[2])
    assert "may be biased" in report("short.jsonl")["warnings"][0]
    Path("both.jsonl").write_text(first + second)
    assert run("report", keywords, "both.jsonl", "--json").refused("not all of one sample")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "--size"),
        ("--size 3 --by coder", "--size 4 or more"),
        ("--size 4 --by coder --by sex", "give --by once"),
        ("--size 4 --by ward", "choose from coder"),
        ("--size 2 --out claims.csv", "exists"),
    ],
)
def test_a_sample_that_cannot_be_drawn_is_refused(run, month, flags, words):
    assert run("sample", *month, *flags.split()).refused(words)
