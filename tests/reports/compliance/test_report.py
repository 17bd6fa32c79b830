import json
from pathlib import Path

import lxml.html
import openpyxl
import pytest

from exaudit.corpora.month import generate_month
from exaudit.corpora.month_files import write_month
from exaudit.reports.compliance import auditing
from tests.console.calls import client_of, decide, open_first
from tests.support.processes import Service


def findings_of(made, field="kind"):
    return {
        (claim["claim_id"], finding["label"]): finding[field]
        for claim in made["claims"]
        for finding in claim["findings"]
    }


def cells_of(path):
    return [cell for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row if cell.value]


def test_a_report_counts_both_kinds_of_finding_and_calls_none_an_error(report, month):
    made = report(*month, "--by", "Coder")
    assert findings_of(made) == {
        ("denied", "A41.9"): "overcoded",
        ("dropped", "J44.9"): "undercoded",
        ("unknown", "J18.9"): "undercoded",
    }
    rates = made["model_findings"]["rates"]
    assert {name: (rate["count"], rate["out_of"]) for name, rate in rates.items()} == {
        "claims": (3, 4),
        "claims_overcoded": (1, 4),
        "claims_undercoded": (2, 4),
        "codes": (3, 8),
        "codes_overcoded": (1, 6),
        "codes_undercoded": (2, 7),
    }
    groups = made["model_findings"]["groups"]["Coder"]
    assert [(group["name"], group["is_small"], group["rates"]["claims"]["rate"]) for group in groups] == [
        ("c1", True, 0.5),
        ("c2", True, 1),
    ]
    assert made["confirmed_errors"] is None
    assert "present-on-admission flags in 4, discharge status in 4" in made["warnings"][0]
    assert (made["billed_codes"], made["unjudged_codes"]) == (7, 1)
    assert (made["claims_without_note"], made["notes_without_claim"]) == (["noteless"], ["n6"])
    assert findings_of(made, "words")["denied", "A41.9"]["cue"] == "ruled out"


@pytest.mark.slow
def test_the_same_claims_as_a_table_an_837_and_fhir_give_the_same_report(report, tmp_path):
    write_month(tmp_path / "month", generate_month(20, seed=1))
    table, interchange, resources = (
        report(tmp_path / "month/notes.csv", "--claims", tmp_path / f"month/claims.{suffix}", "--by", "service")
        for suffix in ("csv", "837", "ndjson")
    )
    assert findings_of(table)
    assert table == interchange == resources


def test_formulas_and_markup_stay_text(report, month):
    formula = "=HYPERLINK(A1)"
    markup = "<script>x</script><img src=x>"
    Path("claims.csv").write_text(f"claim_id,encounter_id,coder,dx1\n{formula},e2,{markup},A41.9\n")
    Path("notes.csv").write_text(f"note_id,encounter_id,text\n{markup},e2,If 1 < 2 & <b then sepsis was ruled out.\n")
    for name in ("report.html", "report.xlsx"):
        report(*month, "--by", "coder", "--out", name)
    page = lxml.html.parse("report.html").getroot()
    assert not page.xpath("//script | //img")
    assert markup in page.text_content()
    assert "1 < 2 & <b then" in page.text_content()
    assert {cell.data_type for cell in cells_of("report.xlsx") if cell.value == formula} == {"s"}


@pytest.mark.slow
@pytest.mark.parametrize(("flag", "is_quoted"), [("--text", True), ("--no-text", False)])
def test_the_notes_words_can_be_left_out(report, month, flag, is_quoted):
    made = report(*month, flag, "--out", "report.html")
    report(*month, flag, "--out", "report.xlsx")
    for written in (str(made), Path("report.html").read_text(), str([cell.value for cell in cells_of("report.xlsx")])):
        assert ("ruled out" in written) == is_quoted
        assert ("The patient has" in written) == is_quoted


@pytest.mark.slow
def test_an_interrupted_report_goes_on_where_it_stopped(run, report, keywords, month, monkeypatch):
    expected = report(*month)
    audited = []
    audit_case = auditing.audit_case

    def audit_all_but_the_third(case, audit):
        audited.append(case.claim.claim_id)
        if len(audited) == 3:
            raise KeyboardInterrupt
        return audit_case(case, audit)

    monkeypatch.setattr(auditing, "audit_case", audit_all_but_the_third)
    assert "Repeat the command" in run("report", keywords, *month, "--out", "report.html").err
    assert report(*month, "--out", "report.html") == expected
    assert audited == ["clean", "denied", "dropped", "dropped", "unknown"]
    assert [path.name for path in Path().glob("report*")] == ["report.html"]


@pytest.mark.slow
def test_the_console_audits_a_sampled_claim_by_its_facts(run, keywords, month):
    Path("notes.csv").write_text("encounter_id,text\ne1,The patient has probable pneumonia.\n")
    Path("claims.csv").write_text("encounter_id,setting,sex,dx1,dx2\ne1,outpatient,F,J18.9,N40.0\n")
    run("sample", *month, "--size", 1, "--out", "may.jsonl")
    with Service(keywords, book="icd10cm") as service, client_of(service) as client:
        _, path = open_first(client, json.loads(Path("may.jsonl").read_text()))
        entry = client.get(path).json()
    assert entry["claim"] == ["outpatient", "female", "principal J18.9"]
    assert entry["to_decide"] == ["J18.9"]
    assert [edit["rule"] for edit in entry["result"]["edits"]] == ["SEX_CONFLICT", "UNCERTAIN_DIAGNOSIS"]


@pytest.mark.slow
def test_only_what_a_person_confirmed_is_an_error(run, report, keywords, month):
    """The report runs beside the service, which holds the embedded index."""
    decisions = {
        "denied": [("reject", "A41.9"), ("accept", "J18.9")],
        "clean": [("reject", "I10"), ("accept", "J18.9")],
        "dropped": [("reject", "J44.9"), ("accept", "J18.9")],
        "unknown": [("accept", "J18.9"), ("accept", "N17.9"), ("accept", "M54.50")],
    }
    run("sample", *month, "--size", 4, "--out", "may.jsonl")
    with Service(keywords) as service, client_of(service) as client:
        queue = client.post("/api/queues?name=may.jsonl", content=Path("may.jsonl").read_bytes()).json()["queue"]
        for number, row in enumerate(client.get(f"/api/queues/{queue}").json()["rows"]):
            if number == 1:
                partly = report("--queue", "may")
            path = f"/api/entries/{row['entry']}"
            revision = client.get(path).json()["standing"]["revision"]
            for step, decision in enumerate([*decisions[row["note_id"]], ("finish", "")]):
                decide(client, path, revision + step, *decision).raise_for_status()
        made = report("--queue", "may", "--by", "coder", "--out", "report.html")

    assert partly["confirmed_errors"]["rates"]["claims"]["low"] is None
    assert findings_of(made, "review") == {
        ("denied", "A41.9"): "confirmed",
        ("clean", "I10"): "confirmed",
        ("dropped", "J44.9"): "dismissed",
        ("unknown", "J18.9"): "confirmed",
    }
    assert not findings_of(made, "by_model")["clean", "I10"]
    assert made["confirmed_errors"]["rates"]["claims_overcoded"]["rate"] == 0.5
    assert made["model_findings"]["rates"]["claims_overcoded"]["rate"] == 0.25
    assert made["design"]["size"] == 4
    assert made["reviews"] == {"not reviewed": 0, "confirmed": 2, "dismissed": 1}
