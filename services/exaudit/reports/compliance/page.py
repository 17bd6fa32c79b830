"""The report as one HTML page, which needs no other file and runs no script."""

from datetime import datetime
from pathlib import Path
from typing import IO

import jinja2

from exaudit.reports.compliance import wording
from exaudit.reports.compliance.findings import Review
from exaudit.reports.compliance.report import ClaimReport, Report


def write_page(file: IO[bytes], report: Report) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with_findings = [claim for claim in report.claims if claim.findings]
    listings = {
        "Claims with confirmed errors": [claim for claim in with_findings if _has_an_error(claim)],
        "Claims with findings that nobody has confirmed": [
            claim for claim in with_findings if not _has_an_error(claim)
        ],
    }
    today = datetime.now().astimezone().date()
    pieces = templates.get_template("page.html").generate(
        report=report, wording=wording, listings=listings, today=today
    )
    file.writelines(piece.encode() for piece in pieces)


def _has_an_error(claim: ClaimReport) -> bool:
    return any(finding.review == Review.CONFIRMED for finding in claim.findings)
