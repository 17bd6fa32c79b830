"""The report as an Excel workbook. Text is always stored as text, so nothing in it is run as a formula."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from exaudit.messages import Status
from exaudit.reports.compliance import wording
from exaudit.reports.compliance.findings import Finding, Review
from exaudit.reports.compliance.intervals import Rate
from exaudit.reports.compliance.payment import Worth
from exaudit.reports.compliance.report import ClaimReport, Report
from exaudit.reports.compliance.wording import Cell, Table

_BOLD = Font(bold=True)
_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), " ")
_SHEET_NAMES = {
    "Errors that a person confirmed": "Error rates",
    "The model's findings": "Finding rates",
    "What was and was not audited": "Coverage",
}


class _Sheet:
    def __init__(self, book: Workbook, name: str, widths: Sequence[int], has_header: bool = False) -> None:
        self._sheet = book.create_sheet(name)
        for number, width in enumerate(widths, start=1):
            self._sheet.column_dimensions[get_column_letter(number)].width = width
        if has_header:
            self._sheet.freeze_panes = "B2"

    def add(self, cells: Iterable[Cell] = (), is_bold: bool = False) -> None:
        self._sheet.append([written for cell in cells for written in self._cells(cell, is_bold)])

    def add_table(self, table: Table) -> None:
        self.add([table.title], is_bold=True)
        first_row = table.rows[0] if table.rows else table.header
        names = (
            [name, "From", "To"] if isinstance(cell, Rate) else [name]
            for name, cell in zip(table.header, first_row, strict=True)
        )
        self.add([name for some in names for name in some], is_bold=True)
        for row in table.rows:
            self.add(row)
        if table.note:
            self.add([table.note])
        self.add()

    def add_records(self, records: Sequence[dict[str, Cell]]) -> None:
        names = list(dict.fromkeys(name for record in records for name in record))
        self.add(names, is_bold=True)
        for record in records:
            self.add(map(record.get, names))

    def _cells(self, value: Cell, is_bold: bool) -> Iterator[Any]:
        """Yield one cell, or for a rate three: itself and the ends of its interval."""
        if isinstance(value, Rate):
            for share in (value.rate, value.low, value.high):
                cell = WriteOnlyCell(self._sheet, share)
                cell.number_format = "0.0%"
                yield cell
        elif isinstance(value, str) and value:
            cell = WriteOnlyCell(self._sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value).translate(_NOT_IN_XML))
            cell.data_type = "s"
            if value[0] in "=+-@":
                cell.quotePrefix = True  # It then stays text when someone edits the cell, too.
            if is_bold:
                cell.font = _BOLD
            yield cell
        else:
            yield None if value == "" else value


def write_workbook(file: IO[bytes], report: Report) -> None:
    book = Workbook(write_only=True)
    summary = _Sheet(book, "Summary", (24, 120))
    summary.add(["Coding compliance report"], is_bold=True)
    for sentence in (*wording.headlines(report), *(f"Caution. {warning}" for warning in report.warnings)):
        summary.add([sentence])
    summary.add()
    for row in wording.method(report):
        summary.add(row)

    for section in wording.sections(report):
        sheet = _Sheet(book, _SHEET_NAMES[section.title], (46, *[16] * 11))
        sheet.add([section.title], is_bold=True)
        sheet.add([section.introduction])
        for table in section.tables:
            sheet.add_table(table)

    findings = [(claim, finding) for claim in report.claims for finding in claim.findings]
    listings = {
        "Confirmed errors": [_finding_record(*found) for found in findings if found[1].review == Review.CONFIRMED],
        "Model findings": [_finding_record(*found) for found in findings if found[1].by_model],
        "Claims": list(map(_claim_record, report.claims)),
    }
    for name, records in listings.items():
        if records:
            _Sheet(book, name, [20] * len(records[0]), has_header=True).add_records(records)
    book.save(file)


def _finding_record(claim: ClaimReport, finding: Finding) -> dict[str, Cell]:
    roles = claim.worth.decisive_codes if claim.worth else ()
    precedents = {
        precedent.status: f"{precedent.note_id}{' (far)' * precedent.far} {wording.quotation(precedent.snippet)}"
        for precedent in finding.precedents
    }
    return {
        "Claim": claim.claim_id,
        **claim.columns,
        "Kind": finding.kind.value,
        "Code": finding.label,
        "Description": finding.description,
        "Role in payment": ", ".join(role for label, role in roles if label == finding.label),
        "Review": finding.review.value,
        "Reviewer": finding.reviewer,
        "Document": finding.document_id,
        "Words": wording.quotation(finding.words),
        "Cue": finding.words.cue if finding.words else "",
        "Reasons": "; ".join(finding.reasons),
        "Edits": " | ".join(f"{edit.rule}: {edit.message} ({edit.source})" for edit in finding.edits),
        **{f"Nearest {status.replace('_', ' ')}": precedents.get(status, "") for status in Status},
    }


def _claim_record(claim: ClaimReport) -> dict[str, Cell]:
    worth = claim.worth or Worth()
    return {
        "Claim": claim.claim_id,
        **claim.columns,
        "Principal diagnosis": claim.principal_diagnosis,
        "Billed": "; ".join(claim.billed),
        "Not judged": "; ".join(claim.unjudged),
        "Model findings": sum(finding.by_model for finding in claim.findings),
        "Confirmed errors": sum(found.review == Review.CONFIRMED for found in claim.findings)
        if claim.is_reviewed
        else None,
        "MS-DRG billed": worth.drg_billed.number if worth.drg_billed else "",
        "MS-DRG supported": worth.drg_supported.number if worth.drg_supported else "",
        "HCC score billed": worth.hcc_billed,
        "HCC score supported": worth.hcc_supported,
        "At stake": " ".join(wording.worth_sentences(claim.worth)),
    }
