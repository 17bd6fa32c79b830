"""Rewords the messages that the console shares with the commands, since it has controls where they have flags."""

import re

CONTROLS = {
    "--text-column": "Text columns",
    "--id-column": "Note id column",
    "--patient-column": "Patient column",
    "--encounter-column": "Encounter column",
    "--label-column": "Code columns",
    "--date-column": "Date column",
    "--date-order": "Date order",
    "--label-separator": "Code separator",
    "--encoding": "Encoding",
    "--sheet": "Sheet",
    "--input-format": "Format",
    "--include-superseded": "Read superseded documents",
}
"""The label of the control in `static/reading-choices.js` that does what each flag does."""

_PHRASES = {
    "give --text-column for each column": "tick it under --text-column",
    "give --label-column for each column": "tick it under --label-column",
    "give --text-column for each": "tick it under --text-column",
    "give --label-column for each": "tick it under --label-column",
    "name the notes' with --text-column": "tick the notes' column under --text-column",
    "name the one that holds the note with": "tick the one that holds the note under",
    "give --date-order month-first or day-first": "set --date-order",
    "give --sheet one of": "set --sheet to one of",
    "give --include-superseded": "tick --include-superseded",
    "leave out --input-format": "clear --input-format",
    "give --": "set --",
    "--folds": "folds",
}
_FLAG = re.compile("|".join(CONTROLS))


def without_flags(message: str) -> str:
    for phrase, reworded in _PHRASES.items():
        message = message.replace(phrase, reworded)
    return _FLAG.sub(lambda flag: f"“{CONTROLS[flag[0]]}”", message)
