"""An admissions table, MIMIC's or any other, and which of its stays were followed by a readmission."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from exaudit.errors import InvalidInput
from exaudit.notes import cells
from exaudit.notes.options import Reading, blaming
from exaudit.notes.tables.detect import read_table
from exaudit.notes.tables.rows import Header, Row, column_key

WINDOW = timedelta(days=30)
_NAMES = {
    "patient": "patient_id subject_id person_id mrn",
    "stay": "encounter_id hadm_id admission_id visit_id",
    "admitted": "admit_time admission_time admit_date admission_date admitted",
    "discharged": "discharge_time dischtime discharge_date discharged",
    "kind": "admission_type admit_type",
    "death_time": "death_time",
    "died": "died hospital_expire_flag",
}
_OPTIONAL = ("death_time", "died")
_PLANNED = re.compile(r"(?i)elective|planned|surgical same day admission")
_YES, _NO = ("1", "true", "yes", "y"), ("", "0", "false", "no", "n")


@dataclass(frozen=True)
class Admission:
    patient: str
    stay: str
    admitted: datetime
    discharged: datetime | None
    is_elective: bool = False
    is_newborn: bool = False
    died: bool = False


def read_admissions(path: Path, reading: Reading) -> list[Admission]:
    fields = {column_key(name): field for field, names in _NAMES.items() for name in names.split()}
    wanted = frozenset(map(column_key, _NAMES["admitted"].split()))
    header = Header(wanted, frozenset(fields), "No column is called admit_time; see the docs for an admissions table.")
    admissions: dict[str, Admission] = {}
    for row in read_table(path, header, reading):
        with blaming(row.source):
            found = _admission(row, fields)
            if admissions.setdefault(found.stay, found) != found:
                raise InvalidInput(
                    "AMBIGUOUS", "An earlier row has this encounter with other values; keep one of them."
                )
    return list(admissions.values())


def readmitted(admissions: Iterable[Admission]) -> Iterator[str]:
    """The stays after whose discharge a non-elective one begins in under 30 days. One that overlaps does not count."""
    by_patient: dict[str, list[Admission]] = defaultdict(list)
    for admission in admissions:
        by_patient[admission.patient].append(admission)
    for stays in by_patient.values():
        for one in stays:
            starts = [other.admitted for other in stays if other.admitted > one.admitted and not other.is_elective]
            if one.discharged and any(one.discharged <= start < one.discharged + WINDOW for start in starts):
                yield one.stay


def _admission(row: Row, fields: dict[str, str]) -> Admission:
    values = {fields[key]: cell for key, cell in zip(row.names, row.cells, strict=True) if key in fields}
    if missing := [field for field in _NAMES if field not in values and field not in _OPTIONAL]:
        raise InvalidInput(
            "COLUMN_NOT_FOUND", f"No column is called {_NAMES[missing[0]].split()[0]}; add or rename one."
        )
    patient, stay, admitted = cells.as_id(values["patient"]), cells.as_id(values["stay"]), _time(values["admitted"])
    if not (patient and stay and admitted):
        raise InvalidInput("BAD_RECORD", "The patient, the encounter or the time of admission is empty; fill it in.")
    kind, died = _plain(values["kind"]), _plain(values.get("died")).removesuffix(".0")
    if died not in _YES + _NO:
        raise InvalidInput("BAD_RECORD", "Whether the patient died is neither 1 nor 0; correct it.")
    has_died = died in _YES or _time(values.get("death_time")) is not None
    return Admission(
        patient,
        stay,
        admitted,
        _time(values["discharged"]),
        bool(_PLANNED.fullmatch(kind)),
        kind == "newborn",
        has_died,
    )


def _plain(cell: object) -> str:
    text = "" if cell is None else str(cell).strip().lower()
    return "" if text in ("null", "na", "nan", "nat") else text


def _time(cell: object) -> datetime | None:
    if not (text := _plain(cell)):
        return None
    try:
        time = datetime.fromisoformat(text.upper())
    except ValueError:
        # 03/04/2026 is two dates, and a guess would silently change the labels.
        raise InvalidInput("BAD_RECORD", "A time is not like 2026-03-04 or 2026-03-04 15:30; export it so.") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
