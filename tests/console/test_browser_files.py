"""Files give the same notes in the browser as on the command line."""

import gzip
import json
import re

import pytest
from playwright.sync_api import expect

from exaudit.notes.claims.packed import documents_of, packed_bill
from exaudit.notes.note import text_digest
from exaudit.notes.options import Reading
from exaudit.notes.reader import read_all
from exaudit.release.folder import ModelFolder
from exaudit.review.database import open_reviews
from exaudit.review.entries import Entries
from tests.console.steps import MARKUP, NOTE, activate, load_queue, row, tab_to
from tests.notes import document_samples, table_samples
from tests.notes.test_cases import CASES
from tests.support import write_jsonl

UNUSUAL_TABLE = table_samples.delimited(
    ["Informe", "NHC", "Episodio", "Alta", "Relato", "Juicio", "CIE", MARKUP],
    [
        ["r1", "p1", "e1", "01/10/2025", "Known HTN, on lisinopril.", "Stable.", "I10", MARKUP],
        ["r2", "p2", "e2", "02/10/2025", "Wheezing at night.", "", "", ""],
        ["r3", "p1", "e1", "03/10/2025", "Found to have UTI.", "Treated.", "N39.0", ""],
    ],
    delimiter=";",
)


def open_file(visit, service, name):
    page = visit(service, "try")
    page.get_by_label("open a file").set_input_files(CASES / name)
    return page


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("table-inside-a-note/note.txt", "DISCHARGE SUMMARY"),
        ("files-in-try-a-note/meta1250.html", "Łukasz Żółć"),
        ("files-in-try-a-note/bundle-pdf-plus-addendum.json", "entry 1: The PDF is cut short"),
        ("documents/one-scanned-page.pdf", "a scan or a picture on page 2"),
        ("documents/report-cr.hl7", "Nausea & vomiting"),
    ],
)
def test_a_file_is_read_and_its_losses_are_named(visit, service, name, words):
    page = open_file(visit, service, name)
    expect(row(page, "I10")).to_be_visible()
    expect(page.locator("main")).to_contain_text(words)


def test_fhir_as_xml_is_refused(visit, service):
    page = open_file(visit, service, "files-in-try-a-note/dr.xml")
    expect(page.get_by_role("alert")).to_contain_text("only as JSON")


def test_a_carriage_return_ends_a_line(visit, service):
    page = open_file(visit, service, "files-in-try-a-note/cr.txt")
    expect(row(page, "I10")).to_be_visible()
    assert "Title\n\nPast" in page.locator("main").inner_text()


def queued_notes(service, queue):
    entries = Entries(open_reviews(ModelFolder(service.folder)))
    return [entry.note for entry in entries.every(queue)]


def notes_of_open_queue(page, service):
    page.wait_for_url("**/#/queue/*")
    return queued_notes(service, int(page.url.rpartition("/")[2]))


def choose_file(visit, service, path):
    page = visit(service, "queues")
    page.get_by_label("File", exact=True).set_input_files(path)
    return page


def tick(page, group_name, *titles):
    group = page.get_by_role("group", name=group_name)
    if not group.get_by_role("checkbox").count():
        tab_to(page, group.locator("summary"))
        page.keyboard.press("Enter")
    for title in titles:
        tab_to(page, group.get_by_label(title))
        page.keyboard.press("Space")


def first_notes(page):
    return page.get_by_role("region", name="First notes")


@pytest.mark.parametrize(
    ("folder", "notes", "first_codes"),
    [
        ("codes-under-another-name", 1, {"I10", "E03.9"}),
        ("codes-without-dots", 5, {"E87.6", "F32.A", "I10", "I50.9"}),
        ("row-per-code-queue", 3, {"E03.9", "I10", "N39.0"}),
    ],
)
def test_a_queue_has_each_note_once_with_all_its_codes(visit, service, folder, notes, first_codes):
    page = visit(service, "queues")
    load_queue(page, CASES / folder / "notes.csv")
    queued = notes_of_open_queue(page, service)
    assert len(queued) == notes
    assert set(queued[0].labels) == first_codes


def test_columns_chosen_by_keyboard_give_the_notes_that_the_flags_give(visit, service, tmp_path):
    path = tmp_path / "altas.csv"
    path.write_text(UNUSUAL_TABLE)
    page = choose_file(visit, service, path)
    expect(page.get_by_text("No column is called")).to_contain_text("under “Text columns”")
    expect(page.get_by_role("region", name="First rows")).to_contain_text(MARKUP)

    tick(page, "Text columns", "Relato", "Juicio")
    expect(page.get_by_text("The column CIE looks like codes")).to_contain_text("under “Code columns”")
    for label, title in (("Note id column", "Informe"), ("Patient column", "NHC")):
        tab_to(page, page.get_by_label(label))
        page.keyboard.type(title)
    tick(page, "Code columns", "CIE")
    page.get_by_label("Date column").select_option("Alta")
    page.get_by_text("Format, encoding").press("Enter")
    page.get_by_label("Date order").select_option("Day first")
    expect(first_notes(page)).to_contain_text("2025-10-03")
    expect(page.get_by_text("Not read as")).to_contain_text(f"Episodio, {MARKUP}.")
    assert page.locator("img").count() == 0
    page.get_by_role("button", name="Load").press("Enter")

    flags = Reading(
        text_columns=("Relato", "Juicio"),
        id_column="Informe",
        patient_column="NHC",
        label_columns=("CIE",),
        date_column="Alta",
        date_order="day-first",
    )
    assert list(map(facts_of, notes_of_open_queue(page, service))) == list(map(facts_of, read_all(path, flags)))


def facts_of(note):
    return note.note_id, note.patient_id, note.service_date, note.labels, note.text, note.columns


def encounter_file(path):
    encounter = {"patient_id": "p9", "encounter_id": "e9"}
    history = {"id": "history", "text": "🙂 Family history:\nmother had depression.", "labels": ["E03.9"]}
    course = {"id": "course", "text": "Known HTN, on lisinopril.", "labels": ["I10"]}
    return write_jsonl(path, encounter | history, encounter | course)


def test_an_encounter_can_be_one_entry(visit, service, tmp_path):
    page = choose_file(visit, service, encounter_file(tmp_path / "stays.jsonl"))
    page.get_by_label("By encounter").check()
    expect(first_notes(page)).to_contain_text("e9 (2 notes)")
    activate(page, "button", "Load")
    (entry,) = notes_of_open_queue(page, service)
    assert (entry.note_id, entry.labels) == ("e9", ("E03.9", "I10"))
    assert [document.note_id for document in documents_of(entry)] == ["history", "course"]
    assert packed_bill(entry) is None


def test_an_encounter_can_be_tried_and_then_queued(visit, service, client, tmp_path):
    page = open_file(visit, service, encounter_file(tmp_path / "stay.jsonl"))
    expect(row(page, "I10")).to_contain_text("Billed and supported")
    row(page, "I10").click()
    expect(page.locator("mark.current")).to_have_text(re.compile("^HTN"))

    page.get_by_role("button", name="Code it in a queue").click()
    page.wait_for_url("**/#/entry/*")
    (entry,) = queued_notes(service, client.get("/api/queues").json()[0]["queue"])
    assert [document.note_id for document in documents_of(entry)] == ["history", "course"]


def test_a_forgotten_note_does_not_come_back_inside_its_encounter(service, client):
    precedents = ModelFolder(service.folder).precedents
    precedents.forget([], [], [text_digest("Forgotten words.")])
    table = "id,encounter_id,text\nkept,e,Known HTN.\ngone,e,Forgotten words.\n"
    loaded = client.post("/api/queues", params={"name": "e.csv", "by_encounter": True}, content=table).json()
    assert loaded["left_out"] == 1
    assert [note.text for note in queued_notes(service, loaded["queue"])] == ["Known HTN."]


def test_a_note_under_an_unusual_header_can_be_tried(visit, service, tmp_path):
    path = tmp_path / "alta.csv"
    path.write_text(f'Informe,Relato\nr1,"{NOTE}"\n')
    page = open_file(visit, service, path)
    expect(page.get_by_role("region", name="First rows")).to_be_visible()
    tick(page, "Text columns", "Relato")
    page.get_by_role("button", name="Open it again").press("Enter")
    expect(row(page, "I10")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("note.docx", document_samples.docx(document_samples.paragraph(NOTE))),
        ("note.xml", document_samples.ccda(document_samples.section("Course", NOTE))),
        ("note.rtf", f"{{\\rtf1 {NOTE}}}"),
        ("note.txt.gz", gzip.compress(NOTE.encode())),
        ("note.xlsx", table_samples.workbook([["id", "text"], ["a", NOTE]])),
        ("note.parquet", table_samples.parquet_of([{"id": "a", "text": NOTE}])),
        ("note.json", json.dumps([{"id": "a", "text": NOTE}])),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("note.") else "",
)
def test_a_tried_file_has_the_text_and_id_that_the_commands_read(client, tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    (expected,) = read_all(path)
    opened = client.post("/api/text", params={"name": name}, content=path.read_bytes()).json()
    assert (opened["note_id"], opened["text"]) == (expected.note_id, expected.text)


def test_a_preview_sends_only_the_start_of_a_large_file(visit, service, tmp_path):
    path = tmp_path / "year.csv"
    path.write_text(table_samples.delimited(["id", "text", "code"], [[n, NOTE * 20, "I10"] for n in range(4000)]))
    page = visit(service, "queues")
    # Chromium does not always tell a test the length of a file that is being sent, so the page records it.
    page.evaluate("""() => {
        const send = window.fetch;
        window.sentSizes = [];
        window.fetch = (path, options) => {
            if (options?.body instanceof Blob) window.sentSizes.push(options.body.size);
            return send(path, options);
        };
    }""")
    page.get_by_label("File", exact=True).set_input_files(path)
    expect(first_notes(page).locator("tbody tr")).to_have_count(5)
    assert 0 < max(page.evaluate("window.sentSizes")) < path.stat().st_size


@pytest.mark.parametrize("name", ["cut.csv", "cut.csv.gz"])
def test_a_row_that_the_preview_cuts_is_not_called_bad(client, name):
    table = table_samples.delimited(["id", "text", "code"], [[n, f"{n}, {NOTE}", "I10"] for n in range(3)]).encode()
    start = gzip.compress(table, compresslevel=0)[:-40] if name.endswith(".gz") else table[:-30]
    queues_before = client.get("/api/queues").json()
    preview = client.post("/api/queues", params={"name": name, "preview": "start"}, content=start).json()
    assert [note["note_id"] for note in preview["notes"]] == ["0", "1"]
    assert (preview["problems"], preview["refusal"]) == ([], "")
    assert len(client.get("/api/queues").json()) == len(queues_before)


def test_load_makes_one_queue_however_slow_the_second_click(visit, service, client, tmp_path):
    path = write_jsonl(tmp_path / "twice.jsonl", {"id": "good", "text": NOTE}, {"id": "empty", "text": "..."})
    page = choose_file(visit, service, path)
    load = page.get_by_role("button", name="Load")
    load.dblclick()
    expect(page.get_by_text("Loaded, with 1 note left out")).to_be_visible()
    expect(load).to_be_disabled()
    assert [queue["name"] for queue in client.get("/api/queues").json()].count("twice.jsonl") == 1


def test_suspects_among_learnt_notes_get_the_commands_warning(visit, service, corpus, tmp_path):
    learnt = read_all(corpus / "train.jsonl")[:2]
    path = write_jsonl(tmp_path / "past.jsonl", *({"text": note.text, "labels": note.labels} for note in learnt))
    page = choose_file(visit, service, path)
    page.get_by_label("Label suspects").check()
    activate(page, "button", "Load")
    expect(page.get_by_role("listitem")).to_have_text(
        "The model learnt 2 of these notes, errors and all; train with folds to find those."
    )
