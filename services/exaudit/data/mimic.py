"""MIMIC-III or MIMIC-IV tables to a corpus of discharge summaries, prepared as CAML does (Mullenbach et al., 2018).

Unlike CAML's, procedure codes keep their leading zeros, and the text is not rewritten.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from exaudit.data.writing import ICD9, ICD10_CM, ICD10_PCS, require_empty, write_splits
from exaudit.errors import InvalidInput
from exaudit.messages import LabelInfo
from exaudit.notes import cells
from exaudit.notes.corpus import SPLITS, commonest_labels, split_by_patient
from exaudit.notes.files import file_kind, file_stem, open_source
from exaudit.notes.note import CodedNote
from exaudit.notes.options import Reading, blaming
from exaudit.notes.tables.detect import SUFFIXES, read_table
from exaudit.notes.tables.rows import Header, column_key

Kind = Literal["diagnosis", "procedure"]
_TABLES: dict[Kind, str] = {"diagnosis": "diagnoses", "procedure": "procedures"}
_COLUMNS = "subject_id hadm_id text category note_seq iserror icd9_code icd_code icd_version long_title"


@dataclass(frozen=True)
class Choices:
    top_labels: int | None = None
    splits: Path | None = None
    """A folder with CAML's lists of admissions."""
    seed: int = 0


def dotted(code: str, kind: Kind, version: str) -> str:
    if kind == "procedure" and version != "9":
        return code
    head = 2 if kind == "procedure" else 4 if version == "9" and code.startswith("E") else 3
    return f"{code[:head]}.{code[head:]}" if len(code) > head else code


def convert_mimic(sources: Sequence[Path], out: Path, choices: Choices, reading: Reading) -> dict[str, int]:
    require_empty(out)
    tables = _Tables(sources, reading)
    assigned, labels = _assigned_codes(tables)
    # An unnamed database spills to a private file that is already unlinked, so memory does not grow with the notes.
    with closing(sqlite3.connect("")) as spool:
        patients = _spool_summaries(tables, spool)
        stays = [
            CodedNote("", stay, patient, stay, tuple(sorted(assigned[stay])))
            for stay, patient in sorted(patients.items())
            if stay in assigned
        ]
        if not stays:
            raise InvalidInput(
                "NO_NOTES",
                "No admission has both a discharge summary and a code; give notes and codes of one release of MIMIC. "
                "The open demos have no notes.",
            )
        splits = _split(stays, choices, reading)
        used = sorted({label for notes in splits.values() for note in notes for label in note.labels})
        texts = {name: (replace(note, text=_summary(spool, note)) for note in notes) for name, notes in splits.items()}
        return write_splits(out, texts, _described(tables, [labels[label] for label in used]))


class _Tables:
    def __init__(self, sources: Sequence[Path], reading: Reading) -> None:
        if missing := [source for source in sources if not source.exists()]:
            raise InvalidInput("FILE_NOT_FOUND", f"{missing[0]} does not exist; check the path.")
        files = [file for source in sources for file in (sorted(source.rglob("*")) if source.is_dir() else [source])]
        self._files = [file for file in files if file_kind(file) in SUFFIXES]
        self.reading = reading

    def find(self, *names: str) -> Path | None:
        found = [file for file in self._files if file_stem(file).lower() in names]
        # A table may be there both packed and unpacked.
        if len({(file.parent, file_stem(file)) for file in found}) > 1:
            raise InvalidInput(
                "AMBIGUOUS", f"Both {found[0]} and {found[-1]} would do; name only one release's folders."
            )
        return found[0] if found else None

    def rows(self, *names: str, required: str) -> Iterator[dict[str, str]]:
        if not (path := self.find(*names)):
            raise InvalidInput(
                "FILE_NOT_FOUND", f"There is no table {' or '.join(names)}; name the folder that has it too."
            )
        columns = {column_key(name): name for name in _COLUMNS.split()}
        header = Header(
            frozenset({column_key(required)}),
            frozenset(columns),
            f"No column is called {required}; use MIMIC's own table.",
        )
        for row in read_table(path, header, self.reading):
            with blaming(row.source):
                named = ((columns[key], cell) for key, cell in zip(row.names, row.cells, strict=True) if key in columns)
                yield defaultdict(str, {name: _READERS.get(name, cells.as_id)(cell) for name, cell in named})


_READERS = {"text": cells.as_text, "long_title": cells.as_text, "icd9_code": cells.as_code, "icd_code": cells.as_code}


def _label(row: dict[str, str], kind: Kind) -> LabelInfo:
    """MIMIC-IV mixes two versions of ICD that spell some codes alike, so its labels name the version."""
    version = row["icd_version"] or "9"
    code = dotted((row["icd_code"] or row["icd9_code"]).upper(), kind, version)
    system = ICD9 if version == "9" else ICD10_CM if kind == "diagnosis" else ICD10_PCS
    return LabelInfo(label=f"icd{version}:{code}" if row["icd_version"] else code, code=code, system=system, kind=kind)


def _assigned_codes(tables: _Tables) -> tuple[dict[str, set[str]], dict[str, LabelInfo]]:
    assigned: dict[str, set[str]] = defaultdict(set)
    labels: dict[str, LabelInfo] = {}
    for kind, name in _TABLES.items():
        for row in tables.rows(f"{name}_icd", required="hadm_id"):
            if (info := _label(row, kind)).code:
                known = labels.setdefault(info.label, info)
                if known.kind != kind:
                    raise InvalidInput(
                        "CODE_NOT_TEXT",
                        f"{info.label} is in both code tables, so they have lost zeros; use MIMIC's own files.",
                    )
                assigned[row["hadm_id"]].add(known.label)
    return assigned, labels


def _spool_summaries(tables: _Tables, spool: sqlite3.Connection) -> dict[str, str]:
    """Returns each admission's patient."""
    spool.executescript(
        "CREATE TABLE notes (stay TEXT, place INTEGER, text TEXT); CREATE INDEX by_stay ON notes (stay)"
    )
    patients = {}
    for row in tables.rows("noteevents", "discharge", required="text"):
        is_summary = row.get("category", "Discharge summary") == "Discharge summary"
        if is_summary and row["hadm_id"] and row["text"].strip() and row["iserror"] in ("", "0"):
            patients[row["hadm_id"]] = row["subject_id"]
            spool.execute("INSERT INTO notes VALUES (?, ?, ?)", (row["hadm_id"], row["note_seq"], row["text"]))
    return patients


def _summary(spool: sqlite3.Connection, stay: CodedNote) -> str:
    rows = spool.execute("SELECT text FROM notes WHERE stay = ? ORDER BY place, rowid", (stay.encounter_id,))
    return " ".join(text for (text,) in rows)


def _split(stays: list[CodedNote], choices: Choices, reading: Reading) -> dict[str, list[CodedNote]]:
    splits = (
        _caml_splits(stays, choices.splits, choices.top_labels, reading)
        if choices.splits
        else split_by_patient(stays, choices.seed)
    )
    if not choices.top_labels:
        return splits
    # CAML counts its 50 over every admission. With a split of our own, dev and test have no say.
    top = {label for label, _ in commonest_labels(stays if choices.splits else splits["train"])[: choices.top_labels]}
    kept = {
        name: [replace(one, labels=tuple(sorted(top.intersection(one.labels)))) for one in notes]
        for name, notes in splits.items()
    }
    return {name: [note for note in notes if note.labels] for name, notes in kept.items()}


def _caml_splits(
    stays: list[CodedNote], folder: Path, top_labels: int | None, reading: Reading
) -> dict[str, list[CodedNote]]:
    by_id, splits = {stay.encounter_id: stay for stay in stays}, {}
    for name in SPLITS:
        path = folder / f"{name}_{'50' if top_labels == 50 else 'full'}_hadm_ids.csv"
        with open_source(path, reading) as source:
            listed = [line.strip() for line in source.lines() if line.strip().isdigit()]
        splits[name] = [by_id[stay] for stay in listed if stay in by_id]
        if absent := len(listed) - len(splits[name]):
            reading.notify(f"{path}: {absent:,} of its {len(listed):,} admissions have no summary or no code here.")
    return splits


def _described(tables: _Tables, labels: list[LabelInfo]) -> list[LabelInfo]:
    titles: dict[tuple[str, str, str], str] = {}
    for kind, name in _TABLES.items():
        if not tables.find(f"d_icd_{name}"):
            tables.reading.notify(f"There is no table d_icd_{name}, so those codes have no descriptions.")
            continue
        for row in tables.rows(f"d_icd_{name}", required="long_title"):
            info = _label(row, kind)
            titles[kind, info.system, info.code] = row["long_title"]
    return [replace(one, description=titles.get((one.kind, one.system, one.code), "")) for one in labels]
