"""Input past a limit is refused early, and damaged input gives only our own errors."""

import contextlib
import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exaudit.errors import InvalidInput
from exaudit.messages import Note
from exaudit.notes.encounters import unpack
from exaudit.notes.formats.html import html_text
from exaudit.notes.formats.rtf import rtf_text
from exaudit.notes.labels import read_codes, read_descriptions
from exaudit.notes.note import CodedNote
from exaudit.notes.options import BadNote, Reading
from exaudit.notes.reader import read_all, read_notes
from tests.notes.document_samples import ccda, docx, embedded, message, obx, paragraph, pdf, section
from tests.notes.fhir_samples import BINARY, COMPOSITION, HTML, RTF, attachment, bundle, document
from tests.notes.table_samples import SAVED
from tests.support.oversized import OVERSIZED

FHIR = bundle(document(attachment(HTML, "text/html"), {"url": "Binary/b1"}, contained=[BINARY]), COMPOSITION, BINARY)
SAMPLES = {
    **{name: SAVED[name] for name in ("titled.csv", "python-lists.csv", "excel-unicode.txt", "packed.tsv.gz")},
    **{name: SAVED[name] for name in ("array.json", "lists.parquet", "plain.xlsx")},
    "fhir.ndjson": json.dumps(FHIR),
    "page.html": HTML,
    "letter.rtf": RTF,
    "message.hl7": message(obx(r"Known HTN.\.br\No fever."), obx(embedded(RTF.encode(), "rtf"), "ED")),
    "summary.xml": ccda(section("Problems", "<list><item>HTN</item></list>", "11450-4")),
    "letter.docx": docx(paragraph("Known HTN.")),
}
edits = st.lists(
    st.tuples(
        st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b"\\", b"{", b"["])
    ),
    min_size=1,
    max_size=4,
)


def damaged(content, changes):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for share, removed, added in changes:
        content[int(share * len(content)) : int(share * len(content)) + removed] = added
    return bytes(content)


def read_or_refuse(path):
    with contextlib.suppress(InvalidInput):
        for note in read_notes(path):
            if not isinstance(note, BadNote):
                assert type(note) is CodedNote
                assert note.text.encode().decode() == note.text


@pytest.mark.slow
@pytest.mark.parametrize("name", OVERSIZED)
def test_past_a_limit(tmp_path, name):
    make, words = OVERSIZED[name]
    (tmp_path / name).write_bytes(make())
    with pytest.raises(InvalidInput, match=words):
        read_all(tmp_path / name)


@pytest.mark.parametrize("name", SAMPLES)
@given(changes=edits)
def test_damaged_files(tmp_path_factory, name, changes):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(damaged(SAMPLES[name], changes))
    read_or_refuse(path)


@pytest.mark.slow
@settings(max_examples=25)
@given(changes=edits)
def test_a_damaged_pdf(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "damaged.pdf"
    path.write_bytes(damaged(pdf([(72, 700, "Known hypertension.")], [(72, 700, "No fever.")]), changes))
    read_or_refuse(path)


@given(changes=edits)
def test_a_word_document_damaged_inside_its_archive(tmp_path_factory, changes):
    body = paragraph("Known HTN.", "<w:strike/>") + "<w:tbl><w:tr><w:tc>" + paragraph("a") + "</w:tc></w:tr></w:tbl>"
    path = tmp_path_factory.getbasetemp() / "inside.docx"
    path.write_bytes(docx(damaged(body, changes).decode("latin-1")))
    read_or_refuse(path)


@settings(max_examples=30)
@given(st.data(), edits)
def test_a_workbook_damaged_inside_its_archive(tmp_path_factory, data, changes):
    path = tmp_path_factory.getbasetemp() / "inside.xlsx"
    with zipfile.ZipFile(io.BytesIO(SAVED["plain.xlsx"])) as clean, zipfile.ZipFile(path, "w") as spoilt:
        victim = data.draw(st.sampled_from(clean.namelist()))
        for name in clean.namelist():
            spoilt.writestr(name, damaged(clean.read(name), changes if name == victim else []))
    read_or_refuse(path)


@given(edits)
def test_damaged_tables_of_labels(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "labels.tsv.gz"
    path.write_bytes(gzip.compress(damaged("id\tlabel\tkind\n8\t042\tdiagnosis\n", changes)))
    notes = path.with_name("notes.csv")
    notes.write_text(SAVED["plain.csv"])
    for read in (read_descriptions, read_codes, lambda path: read_all(notes, Reading(label_table=path))):
        with contextlib.suppress(InvalidInput):
            assert isinstance(read(path), dict | tuple | list)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(inner)


@pytest.mark.parametrize("wrong", [None, True, 1, "", "#", "\ud800", [], [1], [None], {}, {"reference": []}], ids=ascii)
def test_fhir_with_any_element_of_the_wrong_shape(wrong):
    resource = json.loads(json.dumps(FHIR))
    for parent, key in list(places(resource)):
        right = parent[key]
        parent[key] = wrong
        with contextlib.suppress(InvalidInput):
            assert unpack(Note(fhir=json.dumps(resource))).note.documents
        parent[key] = right


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [
                r"{",
                r"}",
                r"\*",
                r"\u",
                r"\u-1",
                r"\u99999999",
                r"\uc",
                r"\uc9",
                r"\'",
                r"\'8f",
                r"\bin",
                r"\bin5",
                r"\f1",
                r"\fcharset128",
                r"\fonttbl",
                r"\par",
                r"a",
                r"<",
                r"</",
                r"<p",
                r"<!--",
                r"<![",
                r"&#",
                r">",
                r";",
            ]
        )
    )
)
def test_markup_of_stray_pieces(pieces):
    for extract, start in ((html_text, ""), (rtf_text, r"{\rtf1 ")):
        with contextlib.suppress(InvalidInput):
            extract(start + " ".join(pieces)).encode()
