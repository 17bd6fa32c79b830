"""How the console shows what a note asserts, in a real browser."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from exaudit.console.json_api import audit_fields
from exaudit.messages import Assertion, Cue, Verdict
from tests.console.steps import MARKUP, load_queue, paste, row
from tests.console.team_steps import give_name
from tests.reports.samples import AFFIRMED, DENIED, MOTHERS, PRECEDENTS, TEXT, label_with, scored_with, span_of
from tests.support import write_jsonl

TAG = "element => getComputedStyle(element, '::after').content"
SHAPE = """element => {
    const style = getComputedStyle(element);
    return [style.textDecorationLine, style.textDecorationStyle, style.borderStyle].join();
}"""


@pytest.fixture
def show(visit, service):
    """Try the sample note, and answer it with a result of the test's own."""

    def show(*labels, **fields):
        reply = audit_fields(scored_with(*labels, **fields).result)
        page = visit(service, "try")
        page.route("**/v1/audit", lambda route: route.fulfill(json=reply))
        paste(page, TEXT)
        expect(page.locator(".note .current")).to_be_visible()
        return page

    return show


def test_a_billed_code_that_the_note_denies_is_shown_as_denied(visit, service, tmp_path):
    text = "😀😀 Known HTN, on lisinopril.\r\nNo evidence of pneumonia."
    page = visit(service, "queues")
    load_queue(page, write_jsonl(tmp_path / "billed.jsonl", {"id": "billed", "text": text, "labels": ["J18.9"]}))
    give_name(page, "Ada")
    page.get_by_role("link", name="billed").click()
    row(page, "J18.9").click()
    expect(row(page, "J18.9")).to_contain_text("Only denied")
    expect(page.locator(".note .current")).to_have_attribute("data-assertions", "denied")
    expect(page.locator(".note .cue")).to_have_text("No evidence of")
    expect(page.get_by_label("Precedents")).to_contain_text('the note only denies it: "No evidence of"')
    assert page.locator(".note").text_content() == text


def test_each_assertion_has_a_shape_and_a_word_of_its_own_as_in_the_legend(show):
    words = ("asthma", "dyspnea", "wheeze", "Cough", "Uses")
    spans = [span_of(word, assertion, cue="Denies") for word, assertion in zip(words, Assertion, strict=True)]
    page = show(label_with(*spans, AFFIRMED))
    marks = page.locator(".note mark").all()
    assert len({mark.evaluate(SHAPE) for mark in marks}) == 6

    for mark in marks:
        tag = mark.evaluate(TAG).strip('"')
        sample = page.get_by_label("Legend").get_by_text("affirmed" if tag == "none" else tag, exact=True)
        assert sample.evaluate(SHAPE) == mark.evaluate(SHAPE)


def test_the_marks_are_as_many_as_the_mentions_and_the_focus_comes_first(show):
    page = show(label_with(MOTHERS, DENIED, AFFIRMED))
    expect(page.locator(".note mark")).to_have_count(3)
    expect(page.locator(".note .cue")).to_have_text(["mother", "Denies"])
    expect(page.locator(".caption")).to_have_text("Mention 3 of 3")

    page.keyboard.press("m")
    described = "another person's, historical: “mother”; section: family history"
    expect(page.locator(".caption")).to_have_text(f"Mention 1 of 3 {described}")
    expect(page.locator(".note .current")).to_have_text("asthma")


def test_a_code_with_no_mention_has_no_mark(show):
    page = show(replace(label_with(AFFIRMED), evidence=(), mentions=0))
    expect(page.locator(".caption")).to_have_text("No mention")
    expect(page.locator(".note mark")).to_have_count(0)


def test_a_cue_that_overlaps_a_mention_leaves_the_note_whole(show):
    cue = Cue(DENIED.cue.start, DENIED.start + 3, "Denies dys")
    page = show(label_with(replace(DENIED, cue=cue)), label_with(DENIED, MOTHERS, label="other"))
    assert page.locator(".note").text_content() == TEXT
    expect(page.locator(".note mark")).to_have_text("dyspnea")
    expect(page.locator(".note .cue")).to_have_text(["Denies", "dys"])
    expect(page.locator(".note .other")).to_have_attribute("data-assertions", "another person's, historical")


def test_precedents_show_their_assertions_and_a_far_one_is_marked(show):
    page = show(label_with(AFFIRMED, verdict=Verdict.REVIEW, neighbors=PRECEDENTS))
    false_positive = page.locator("article").filter(has_text="false positive")
    expect(false_positive).to_contain_text("denied: “Negative for”; section: plan")
    assert false_positive.locator("mark").evaluate(TAG) == '"denied"'
    expect(page.locator("article").filter(has_text="Far:")).to_contain_text(["true negative"])
    expect(page.get_by_text("Far:")).to_have_count(1)


def test_a_cue_is_text_and_a_reason_is_shown_without_an_audit(show):
    span = replace(DENIED, cue=replace(DENIED.cue, text=MARKUP))
    page = show(label_with(span, reasons=(MARKUP,), reason_codes=("ONLY_DENIED",)))
    expect(page.locator(".caption")).to_contain_text(MARKUP)
    expect(page.get_by_label("Precedents")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_a_note_whose_assertions_were_not_read_has_a_warning_and_a_legend_without_them(visit, service):
    page = visit(service, "try")
    paste(page, "La paciente no tiene fiebre y se encuentra con dolor en el pecho desde hace una semana, por la HTN.")
    expect(page.locator(".problem").filter(has_text="The note is not in English")).to_be_visible()
    legend = page.get_by_label("Legend")
    expect(legend.locator(".sample")).to_have_text(["strong evidence", "weaker", "weakest"])
    expect(legend).to_contain_text("denials were not read")
