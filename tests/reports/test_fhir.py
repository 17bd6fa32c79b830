"""The FHIR Bundle of the suggested codes: it is valid, and claims no more than the note does."""

import base64
import gzip
import io
import json
import sys

import pytest
from fhir.resources.R4B.bundle import Bundle

import exaudit
from exaudit.corpora.generated import EXAMPLE
from exaudit.messages import Assertion, LabelResult, ReasonCode, Result, Span
from exaudit.notes.note import CodedNote
from exaudit.reports.fhir import DERIVATION, MENTION, MENTIONED_CODE, REASON, FhirWriter
from exaudit.reports.writer import Scored
from tests.notes.fhir_samples import attachment, document
from tests.reports.samples import AFFIRMED, DENIED, MOTHERS, UNREAD, label_with, scored_with, span_of
from tests.support import write_jsonl


def resources_of(output):
    Bundle.model_validate_json(output)
    return {entry["fullUrl"]: entry["resource"] for entry in json.loads(output).get("entry", [])}


def test_the_bundle_that_comes_out_is_valid_and_its_offsets_hold(run, folder, tmp_path):
    notes = (
        document(attachment(f"<h1>🙂</h1><pre>{EXAMPLE}</pre>", "text/html")),
        document({"url": "x"}),
        {"id": "a b", "text": EXAMPLE},
    )
    outcome = run("audit", folder, write_jsonl(tmp_path / "a.ndjson", *notes), "--format", "fhir")
    resources = resources_of(outcome.out)
    conditions = [resource for resource in resources.values() if resource["resourceType"] == "Condition"]
    assert outcome.code == 2
    types = {resource["resourceType"] for resource in resources.values()}
    assert types == {"Condition", "DocumentReference", "OperationOutcome"}
    assert {condition["verificationStatus"]["coding"][0]["code"] for condition in conditions} == {"unconfirmed"}

    from_html = conditions[0]
    from_text = conditions[-1]
    reference, offset, length = from_html["extension"][0]["extension"]
    text = base64.b64decode(
        resources[reference["valueReference"]["reference"]]["content"][0]["attachment"]["data"]
    ).decode()
    with exaudit.load(folder) as model:
        expected = model.score(text)
    assert text[offset["valueInteger"] :][: length["valueInteger"]] == expected.labels[0].evidence[0].text
    assert from_html["extension"][-1]["extension"][1] == {"url": "version", "valueString": expected.model_version}
    assert from_html["subject"] == {"reference": "Patient/p1"}
    assert from_html["code"]["coding"][0]["code"] == expected.labels[0].code
    assert from_text["extension"][0]["extension"][0]["valueReference"]["identifier"] == {"value": "a b"}
    assert resources_of(run("score", folder, "-", "--format", "fhir", "--logit-offset", -99, stdin=b"a").out) == {}


def test_a_procedure_with_its_evidence_at_offset_zero(capsys):
    label = LabelResult(
        label="03.31", kind="procedure", logit=1, probability=0.7, predicted=True, focus=Span(0, 2, "LP", 1)
    )
    writer = FhirWriter(sys.stdout, as_modifier=True)
    note = CodedNote("LP done")
    writer.write(Scored(note, [note], Result(model_version="v", labels=(label,))))
    writer.finish()
    (procedure,) = resources_of(capsys.readouterr().out).values()
    assert procedure["resourceType"] == "Procedure"
    assert procedure["status"] == "unknown"
    assert procedure["meta"]["tag"][0]["code"] == "unconfirmed"
    assert procedure["extension"][0]["extension"][1]["valueInteger"] == 0
    assert len(procedure["modifierExtension"]) == 1


def test_syntheas_notes_are_scored_and_the_output_is_valid(run, folder, corpora, tmp_path):
    lines = gzip.decompress((corpora / "fhir/synthea_bulk/DocumentReference.000.ndjson.gz").read_bytes()).splitlines()
    (tmp_path / "every-fifth.ndjson").write_bytes(b"\n".join(lines[::5]))
    outcome = run("score", folder, tmp_path / "every-fifth.ndjson", "--include-superseded", "--format", "fhir")
    assert outcome.code == 0
    assert "243 notes done" in outcome.err
    assert resources_of(outcome.out)


def resource_for(label, **result_fields):
    stream = io.StringIO()
    writer = FhirWriter(stream, as_modifier=False)
    writer.write(scored_with(label, **result_fields))
    writer.finish()
    (resource,) = resources_of(stream.getvalue()).values()
    return resource


def objected_to(reason, **fields):
    return label_with(DENIED, reason_codes=(reason.value,), reasons=("the note objects",), **fields)


def extensions(resource, url):
    return [extension for extension in resource["extension"] if extension["url"] == url]


def parts_of(extension):
    """Return the name and the value of each part of an extension."""
    return [tuple(part.values()) for part in extension["extension"]]


def code_of(concept):
    return concept["coding"][0]["code"]


def test_a_denied_condition_is_refuted_and_says_why():
    condition = resource_for(objected_to(ReasonCode.ONLY_DENIED))
    assert code_of(condition["verificationStatus"]) == "refuted"
    assert condition["meta"]["tag"][0]["code"] == "unconfirmed"
    (reason,) = extensions(condition, REASON)
    assert parts_of(reason) == [("code", "ONLY_DENIED"), ("text", "the note objects")]


def test_a_denied_procedure_is_not_done():
    assert resource_for(objected_to(ReasonCode.ONLY_DENIED, kind="procedure"))["status"] == "not-done"


@pytest.mark.parametrize("kind", ["diagnosis", "procedure"])
@pytest.mark.parametrize("reason", [ReasonCode.ONLY_OTHER_PERSON, ReasonCode.ONLY_HYPOTHETICAL])
def test_what_is_supposed_or_another_persons_is_no_finding(reason, kind):
    resource = resource_for(objected_to(reason, kind=kind))
    assert resource["resourceType"] == "Basic"
    assert "coding" not in resource["code"]
    (mentioned,) = extensions(resource, MENTIONED_CODE)
    assert code_of(mentioned["valueCodeableConcept"]) == "J45.909"
    assert len(extensions(resource, MENTION)) == 1


def test_a_resolved_condition_is_resolved_and_an_uncertain_one_stays_unconfirmed():
    resolved = resource_for(objected_to(ReasonCode.ONLY_RESOLVED))
    uncertain = resource_for(objected_to(ReasonCode.ONLY_UNCERTAIN))
    assert code_of(resolved["clinicalStatus"]) == "resolved"
    assert code_of(uncertain["verificationStatus"]) == "unconfirmed"
    assert "clinicalStatus" not in uncertain


def test_a_code_whose_meaning_is_family_history_stays_a_condition():
    assert resource_for(label_with(MOTHERS))["resourceType"] == "Condition"


def test_each_span_has_its_own_assertions_section_and_cue():
    condition = resource_for(label_with(MOTHERS, AFFIRMED))
    mothers, affirmed = extensions(condition, MENTION)
    assert code_of(condition["verificationStatus"]) == "unconfirmed"
    assert parts_of(mothers)[1:] == [
        ("offset", MOTHERS.start),
        ("length", len("asthma")),
        ("assertion", "other_person"),
        ("assertion", "historical"),
        ("section", "family_history"),
        ("cue", "mother"),
        ("cueOffset", MOTHERS.cue.start),
        ("cueLength", len("mother")),
    ]
    assert parts_of(affirmed) == parts_of(extensions(condition, DERIVATION)[1])


def test_a_cue_with_odd_white_space_is_a_valid_string():
    span = span_of("wheeze", Assertion.DENIED, cue="No\x0csign of")
    (mention,) = extensions(resource_for(label_with(span)), MENTION)
    assert ("cue", "No sign of") in parts_of(mention)


def test_a_condition_says_when_the_notes_denials_were_not_read():
    condition = resource_for(label_with(AFFIRMED), language="", warnings=(UNREAD,))
    assert condition["note"][-1] == {"text": UNREAD}


def test_no_offset_makes_a_denied_code_something_that_the_patient_has(run, folder):
    note = b"Known HTN, on lisinopril. No evidence of pneumonia."
    outcome = run("score", folder, "-", "--format", "fhir", "--logit-offset", 50, stdin=note)
    unconfirmed = {
        code_of(resource["code"])
        for resource in resources_of(outcome.out).values()
        if resource["resourceType"] == "Condition" and code_of(resource["verificationStatus"]) == "unconfirmed"
    }
    assert "I10" in unconfirmed
    assert "J18.9" not in unconfirmed


@pytest.mark.parametrize("probability", [0.1, 0.9])
def test_a_risk_of_readmission_is_a_risk_assessment_however_low(probability):
    focus = Span(0, 5, "words", 1)
    risk = LabelResult(label="readmitted", logit=0, probability=probability, predicted=probability > 0.5, focus=focus)
    note = CodedNote("words", "n1", "p1")
    writer = FhirWriter(stream := io.StringIO(), as_modifier=False)
    writer.write(Scored(note, [note], Result(model_version="1", labels=(risk,))))
    writer.finish()
    (resource,) = resources_of(stream.getvalue()).values()
    assert resource["resourceType"] == "RiskAssessment"
    assert resource["prediction"][0]["probabilityDecimal"] == probability
