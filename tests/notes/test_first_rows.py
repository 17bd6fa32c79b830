"""A table's first rows can be seen whatever its columns are called."""

import json

import pytest

from exaudit.notes.first_rows import FirstRows, first_rows
from exaudit.notes.options import Reading
from exaudit.notes.reader import read_all
from tests.notes.table_samples import delimited, parquet_of, workbook

TITLES = ["Número", "Relato", "CIE"]
BODY = [[7, "tos, fiebre, disnea, dolor, astenia", "R05"], [8, "Sin más.", "Z00"]]
RECORDS = [dict(zip(TITLES, row, strict=True)) for row in BODY]
TABLES = {
    "commas.csv": delimited(TITLES, BODY),
    "semicolons.csv": delimited(TITLES, BODY, above="Altas, marzo\n\n", delimiter=";"),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "book.xlsx": workbook([["Altas"], TITLES, *BODY]),
    "table.parquet": parquet_of(RECORDS),
}


def saved(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", TABLES)
def test_every_column_is_shown_before_and_after_the_text_is_chosen(tmp_path, name):
    path = saved(tmp_path, name, TABLES[name])
    cells = [list(map(str, row)) for row in BODY]
    assert first_rows(path, Reading()) == FirstRows(TITLES, cells, {}, rows_read=2)
    chosen = first_rows(path, Reading(text_columns=("Relato",), label_columns=("CIE",)))
    assert chosen == FirstRows(TITLES, cells, {"text": ["Relato"], "codes": ["CIE"]}, rows_read=2)


def test_a_document_has_no_rows(tmp_path):
    assert first_rows(saved(tmp_path, "note.txt", "Cough, fever, pain.\nWell, now."), Reading()) == FirstRows()


def test_the_reader_can_stop_before_it_has_gathered_every_notes_rows(tmp_path):
    path = saved(tmp_path, "codes.csv", "id,text,code\na,Cough,R05\nb,Fever,R50\na,Cough,J20\n")
    assert [note.labels for note in read_all(path, Reading(most_rows=2))] == [("R05",), ("R50",)]
