"""Scoring or auditing every note of an input. A bad note is reported, and the rest go on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import typer

from exaudit.batches.workers import Workers
from exaudit.cli.terminal import complain, counter, err
from exaudit.errors import InvalidInput
from exaudit.messages import AuditRequest, Bill, Document, Guarantee, Note, Result, ScoreRequest
from exaudit.notes.claims.cases import Case, open_cases
from exaudit.notes.claims.packed import packed_bill
from exaudit.notes.encounters import by_encounter, join
from exaudit.notes.files import display_name
from exaudit.notes.note import CodedNote, clean_labels
from exaudit.notes.options import BadNote, Reading
from exaudit.notes.other_columns import users_own
from exaudit.notes.reader import read_notes
from exaudit.reports.writer import Scored, Writer

_Request = TypeVar("_Request", bound=ScoreRequest)
_IDS_NAMED = 10


@dataclass
class _Totals:
    notes: int = 0
    failures: int = 0
    has_codes: bool = False
    guarantee: Guarantee | None = None


@dataclass(frozen=True)
class _Group:
    """The notes that get one answer."""

    parts: Sequence[CodedNote]
    as_encounter: bool = False
    case: Case | None = None

    @property
    def note_id(self) -> str:
        return self.case.claim.claim_id if self.case else self.parts[0].note_id

    def note(self) -> Note:
        if self.case:
            return self.case.joined()
        if not self.as_encounter:
            return self.parts[0]
        note = join(self.parts)
        return replace(note, note_id=note.encounter_id or note.note_id)

    def bill(self) -> Bill:
        if self.case:
            return self.case.claim.bill
        if bill := packed_bill(self.parts[0]):
            return bill
        return Bill(clean_labels(label for part in self.parts for label in part.labels))

    def columns(self) -> dict[str, str]:
        return self.case.claim.columns if self.case else users_own(self.parts[0].columns)


@dataclass(frozen=True)
class _Failure:
    note_id: str
    error: InvalidInput


def answer_each(
    path: Path,
    reading: Reading,
    encounters: bool,
    options: _Request,
    answer: Callable[[_Request], Result],
    writer: Writer,
    workers: Workers | None = None,
) -> None:
    """Answer each note or encounter with the same options, and write the results. Exit 2 if any note failed."""
    totals = _Totals()
    by_claim = bool(reading.claims) and isinstance(options, AuditRequest)
    groups = _read_cases(path, reading) if by_claim else _read_groups(path, reading, encounters)
    answer_group = partial(_answer, options=options, answer=answer)
    outcomes = workers.map(answer_group, groups) if workers else map(answer_group, groups)
    with counter("notes") as show_count:
        for outcome in outcomes:
            if isinstance(outcome, Scored):
                writer.write(outcome)
                totals.guarantee = outcome.result.guarantee
                totals.has_codes |= by_claim or any(part.labels for part in outcome.parts)
            else:
                complain(outcome.error.message)
                writer.write_failure(outcome.note_id, outcome.error)
                totals.failures += 1
            totals.notes += 1
            show_count(totals.notes)
    if not totals.notes:
        raise InvalidInput("NO_NOTES", f"{display_name(path)} holds no notes; check it.")
    writer.finish()
    _print_totals(totals, options)
    raise typer.Exit(2 if totals.failures else 0)


def _read_groups(path: Path, reading: Reading, encounters: bool) -> Iterable[_Group | BadNote]:
    """Group the notes that are answered together: an encounter's documents, or else each note alone."""
    notes = read_notes(path, reading)
    if encounters:
        return (parts if isinstance(parts, BadNote) else _Group(parts, True) for parts in by_encounter(notes))
    return (note if isinstance(note, BadNote) else _Group([note]) for note in notes)


def _read_cases(path: Path, reading: Reading) -> Iterator[_Group | BadNote]:
    """Group each claim's notes, and name what matched nothing."""
    with open_cases(path, reading) as cases:
        warn_of_unmatched(cases.claims_without_note, cases.notes_without_claim)
        yield from cases.unread
        for case in cases:
            yield _Group(case.notes, case=case)


def warn_of_unmatched(claims_without_note: Sequence[str], notes_without_claim: Sequence[str]) -> None:
    for kind, ids in (("Claims with no note", claims_without_note), ("Notes with no claim", notes_without_claim)):
        if ids:
            more = f" and {len(ids) - _IDS_NAMED:,} more" if len(ids) > _IDS_NAMED else ""
            complain(f"{kind}: {', '.join(ids[:_IDS_NAMED])}{more}.", kind="warning")


def _answer(group: _Group | BadNote, options: _Request, answer: Callable[[_Request], Result]) -> Scored | _Failure:
    if isinstance(group, BadNote):
        return _Failure("", group.as_error())
    parts = group.parts
    try:
        note = group.note()
        note = replace(note, service_date=note.service_date or options.note.service_date)
        if isinstance(options, AuditRequest) and options.bill:
            options = replace(options, bill=group.bill())
        result = answer(replace(options, note=note))
    except InvalidInput as error:
        if error.reason == "UNKNOWN_LABEL":  # the command's fault, and not the note's
            raise
        return _Failure(group.note_id, BadNote(parts[0].source, error).as_error())
    # Text that was taken out of markup goes back with the result, since the offsets refer to it.
    documents = note.documents or (Document("", note.text),)
    extracted = tuple(document for document, part in zip(documents, parts, strict=True) if part.extracted)
    warnings = (*(warning for part in parts for warning in part.warnings), *result.warnings)
    return Scored(note, parts, replace(result, documents=extracted, warnings=warnings), group.columns())


def _print_totals(totals: _Totals, options: ScoreRequest) -> None:
    if isinstance(options, AuditRequest) and options.bill and not totals.has_codes:
        complain("No note has a code, so every bill was empty; name their column with --label-column.", kind="warning")
    if totals.guarantee:
        err.print(str(totals.guarantee), soft_wrap=True)
    if totals.notes > 1 and totals.failures:
        err.print(f"{totals.failures:,} of {totals.notes:,} notes failed.")
    elif totals.notes > 1:
        err.print(f"{totals.notes:,} notes done.")
