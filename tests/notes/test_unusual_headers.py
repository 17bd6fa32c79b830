"""A note's own heading is not taken for the header of its table."""

import pytest

from exaudit.errors import InvalidInput
from exaudit.notes.options import Reading
from exaudit.notes.reader import read_all


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("text", ["DISCHARGE SUMMARY\nKnown HTN.", "Seen today.\nNote\nKnown HTN."])
def test_a_table_with_no_usual_name_asks_for_its_text_column(tmp_path, separator, text):
    path = tmp_path / "notes.csv"
    path.write_text(f'Ref{separator}Narrative body\nN0{separator}"{text}"\nN1{separator}"{text} Better."\n')
    with pytest.raises(InvalidInput, match="--text-column"):
        read_all(path)
    notes = read_all(path, Reading(text_columns=("Narrative body",)))
    assert [note.text for note in notes] == [text, f"{text} Better."]
