"""No message of the reader reaches the console with a flag in it."""

import ast
import re
from pathlib import Path

import pytest

from exaudit import notes
from exaudit.console.app import STATIC
from exaudit.console.wording import CONTROLS, without_flags

NOTES = Path(notes.__file__).parent
FLAG = re.compile(r"(?<![\w-])--[a-z]")


def strings_of(path):
    """List a module's strings, but for its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]


def test_every_flag_that_the_reader_names_has_a_control():
    # An upload is one file, so it never has a second one of claims.
    modules = [path for path in NOTES.rglob("*.py") if path.parent.name != "claims"]
    with_flags = [text for path in modules for text in strings_of(path) if FLAG.search(text)]
    assert with_flags
    assert [text for text in with_flags if FLAG.search(without_flags(text))] == []


def test_the_page_has_each_control_that_a_message_names():
    script = (STATIC / "reading-choices.js").read_text()
    assert [label for label in CONTROLS.values() if f'{label}"' not in script] == []


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("if that is wrong, give --encoding.", "if that is wrong, set “Encoding”."),
        ("give --sheet one of May, June.", "set “Sheet” to one of May, June."),
        ("to add it, give --label-column for each column.", "to add it, tick it under “Code columns”."),
    ],
)
def test_a_reworded_message_is_a_sentence(message, reworded):
    assert without_flags(message) == reworded
