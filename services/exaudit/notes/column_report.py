"""Says which columns of a table were read as what, and names any that look like text or codes and were left."""

import re
from collections import Counter
from typing import Any

from exaudit.notes.columns import CODE_NAMES, DIAGNOSIS_NAMES, Layout, layout_of
from exaudit.notes.options import Reading
from exaudit.notes.other_columns import OWN_PREFIX
from exaudit.notes.row_notes import codes_in
from exaudit.notes.rows import Row, column_key

_SAMPLED_ROWS = 500
_FEWEST_WORDS_OF_TEXT = 8
_TEXT_NAMES = re.compile(r".*(?:text|narrative|addendum|impression|findings|assessment|hpi|course|plan|comments?)\d*")
_OTHER_NAMES = re.compile(r".*(?:id|key|nbr|num|number|mrn|csn|room|bed|unit|ward|zip|postcode|desc|description)\d*")
_LENGTHS_THAT_CLIENTS_CUT_AT = frozenset({80, 255, 256, 1024, 2000, 4000, 8000, 32_767, 43_679, 65_535})
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d{1,2}")


class ColumnReport:
    """Judges by the first rows of a table."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._rows = 0
        self._used: dict[str, dict[str, None]] = {}
        """The titles of the columns that were read, by what they were read as."""
        self._filled: Counter[str] = Counter()
        self._like: dict[str, Counter[str]] = {"text": Counter(), "codes": Counter()}
        self._has_rounded_ids = False
        self._lengths: Counter[int] = Counter()

    def add(self, row: Row) -> None:
        self._rows += 1
        if self._rows > _SAMPLED_ROWS:
            return
        layout = layout_of(row, self._reading)
        roles = _roles(layout)
        roles["codes"] += [position for position in layout.labels.likely if self._has_codes(row.cells[position])]
        for role, positions in roles.items():
            self._used.setdefault(role, {}).update(dict.fromkeys(map(row.title, positions)))
        used = {position for positions in roles.values() for position in positions}
        for position, cell in enumerate(row.cells):
            if position not in used and isinstance(cell, str | list) and cell:
                self._judge(row.title(position), cell)
        if layout.line is None:
            self._lengths.update(len(cell) for cell in (row.cells[at] for at in layout.texts) if isinstance(cell, str))
        ids = (row.cells[position] for role in ("id", "patient", "encounter") for position in roles[role])
        self._has_rounded_ids |= any(isinstance(cell, str) and _SCIENTIFIC.fullmatch(cell.strip()) for cell in ids)

    def columns_read(self) -> dict[str, list[str]]:
        """Return the titles of the columns that were read, by what they were read as."""
        return {role: list(titles) for role, titles in self._used.items() if titles}

    def finish(self, name: str) -> None:
        if not self._used:
            return
        self._reading.inform(name, describe_columns(self.columns_read()))
        used = {title for titles in self._used.values() for title in titles}
        for kind, flag in (("text", "--text-column"), ("codes", "--label-column")):
            counts = self._like[kind]
            left = [title for title in counts if title not in used and counts[title] * 2 >= self._filled[title]]
            if left and not (kind == "codes" and (self._reading.label_table or self._reading.claims)):
                self._reading.notify(f"{name}: {describe_left(left, kind, flag)}")
        longest = max(self._lengths, default=0)
        if longest in _LENGTHS_THAT_CLIENTS_CUT_AT and self._lengths[longest] > 1:
            self._reading.notify(
                f"{name}: Several notes have exactly {longest:,} characters and none has more, so the export has "
                "probably cut them; raise its limit on a column's width."
            )
        if self._has_rounded_ids:
            self._reading.notify(
                f"{name}: A spreadsheet has rounded long ids to the likes of 1.2E+17, so different notes or patients "
                "may share one; export the ids as text."
            )

    def _has_codes(self, cell: Any) -> bool:
        return bool(codes_in(cell, self._reading))

    def _judge(self, title: str, cell: Any) -> None:
        if (
            not title
            or title.startswith(OWN_PREFIX)
            or (isinstance(cell, str) and cell.strip().upper() in ("", "NULL"))
        ):
            return
        self._filled[title] += 1
        if looks_like_codes(title, cell, self._reading):
            self._like["codes"][title] += 1
        elif isinstance(cell, str) and not _OTHER_NAMES.fullmatch(column_key(title)):
            least_words = 2 if _TEXT_NAMES.fullmatch(column_key(title)) else _FEWEST_WORDS_OF_TEXT
            if len(cell[:1000].split()) >= least_words or cell.startswith("{\\rtf"):
                self._like["text"][title] += 1


def looks_like_codes(title: str, cell: Any, reading: Reading) -> bool:
    """Say whether a cell has codes. Many things are a few digits, so those count only under a name for codes."""
    name = column_key(title)
    codes = codes_in(cell, reading) if len(cell) < 2000 and not _OTHER_NAMES.fullmatch(name) else ()
    is_named_for_codes = (
        CODE_NAMES.fullmatch(name) or DIAGNOSIS_NAMES.fullmatch(name) or re.search("dx|dgns|diag", name)
    )
    return bool(codes) and bool(is_named_for_codes or all(code[0].isupper() for code in codes))


def describe_columns(used: dict[str, list[str]]) -> str:
    return "Read " + "; ".join(f"{role} from {', '.join(titles)}" for role, titles in used.items() if titles) + "."


def describe_left(titles: list[str], kind: str, flag: str) -> str:
    if len(titles) == 1:
        return f"The column {titles[0]} looks like {kind}, and is not read; to add it, give {flag} for each column."
    return f"The columns {', '.join(titles)} look like {kind}, and are not read; to add one, give {flag} for each."


def _roles(layout: Layout) -> dict[str, list[int]]:
    roles = {
        "text": layout.texts,
        "id": (layout.note_id,),
        "line": (layout.line,),
        "version": (layout.version,),
        "patient": (layout.patient,),
        "encounter": (layout.encounter,),
        "date": layout.dates,
        "status": layout.statuses + layout.void_flags,
        "codes": layout.labels.certain,
        "marked spans": (layout.evidence,),
    }
    return {role: [position for position in positions if position is not None] for role, positions in roles.items()}
