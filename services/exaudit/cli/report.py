"""`exaudit report`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exaudit.cli.arguments import AsJson, Device, Folder, require_new_file
from exaudit.cli.reading import reads_notes, warn
from exaudit.cli.targets import open_engine
from exaudit.cli.terminal import complain, print_json, progress_bars, say
from exaudit.errors import InvalidInput, missing_extra
from exaudit.notes.options import DEFAULT_READING, Reading

if TYPE_CHECKING:
    from exaudit.reports.compliance.payment import Payment
    from exaudit.reports.compliance.report import Report


@reads_notes
def report(
    folder: Folder,
    notes: Annotated[Path | None, typer.Argument(metavar="[NOTES]", help="A sample, or any file or folder.")] = None,
    queue: Annotated[str, typer.Option(metavar="NAME", help="In place of NOTES: a queue, with its decisions.")] = "",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A new .html or .xlsx file.")] = None,
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Give rates by it too. Repeatable.")] = None,
    text: Annotated[bool, typer.Option(help="Whether to quote the notes and their precedents.")] = True,
    drg_weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Each MS-DRG's relative weight.")] = None,
    base_rate: Annotated[float | None, typer.Option(min=0, help="The payment for a weight of 1.")] = None,
    device: Device = None,
    as_json: AsJson = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Audit claims against their notes, and report the rates, the findings and what they are worth."""
    from exaudit.notes.claims.cases import open_cases
    from exaudit.reports.compliance.auditing import open_queue, report_on
    from exaudit.reports.compliance.report import Options
    from exaudit.reports.compliance.resuming import saving_audits
    from exaudit.reports.compliance.sampling import groups_of

    _check_arguments(notes, queue, out, as_json, reading)
    with ExitStack() as held:
        payment = held.enter_context(_payment(drg_weights, base_rate, reading))
        engine = held.enter_context(closing(open_engine(folder, device, may_copy_index=True)))
        queued = held.enter_context(open_queue(engine.folder, queue)) if queue else None
        cases = queued.cases if queued else held.enter_context(open_cases(Path(notes or ""), reading))
        options = Options(
            groupings={column: groups_of(cases.claims, column) for column in by or ()},
            with_text=text,
            payment=payment,
            base_rate=base_rate,
        )
        saved = held.enter_context(saving_audits(out, engine, text)) if out else None
        with _resume_hint(bool(out)), progress_bars() as progress:
            made = report_on(engine, queued or cases, options, engine.audit, saved, progress)
        if saved and saved.reused:
            complain(f"{saved.reused:,} claims were audited before the interruption.", kind="note")
        if out:
            _write(out, made)
    _print(made, out, as_json)
    raise typer.Exit(2 if made.unread_notes or any(claim.failure for claim in made.claims) else 0)


def _check_arguments(notes: Path | None, queue: str, out: Path | None, as_json: bool, reading: Reading) -> None:
    if bool(notes) == bool(queue):
        raise InvalidInput("BAD_ARGUMENTS", "Give either NOTES or --queue NAME.")
    if queue and (reading.claims or reading.label_table):
        raise InvalidInput("BAD_ARGUMENTS", "A queue has its own codes; give --claims to `exaudit sample` instead.")
    if (out.suffix.lower() not in (".html", ".htm", ".xlsx")) if out else not as_json:
        raise InvalidInput("BAD_ARGUMENTS", "Give --out a name that ends in .html or .xlsx, or give --json.")
    require_new_file(out, "--out")


@contextmanager
def _payment(drg_weights: Path | None, base_rate: float | None, reading: Reading) -> Iterator["Payment | None"]:
    from exaudit.reports.compliance import payment

    if base_rate and not drg_weights:
        raise InvalidInput("BAD_ARGUMENTS", "--base-rate multiplies the MS-DRGs' weights; give --drg-weights too.")
    if not payment.is_installed():
        if drg_weights:
            raise missing_extra("payment")
        complain(f"No MS-DRG or HCC score is given. {missing_extra('payment').message}", kind="note")
    with payment.open_payment(payment.read_drg_weights(drg_weights, reading) if drg_weights else {}) as opened:
        yield opened


@contextmanager
def _resume_hint(can_resume: bool) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if can_resume:
            complain("Repeat the command to go on from this claim.", kind="stopped")
        raise


def _write(out: Path, made: "Report") -> None:
    from exaudit.reports.compliance.page import write_page
    from exaudit.reports.compliance.workbook import write_workbook
    from exaudit.storage.files import replacing

    write = write_workbook if out.suffix.lower() == ".xlsx" else write_page
    with replacing(out) as file:
        write(file, made)


def _print(made: "Report", out: Path | None, as_json: bool) -> None:
    from exaudit.cli.batch import warn_of_unmatched
    from exaudit.reports.compliance.wording import headlines

    for failure in (
        *made.unread_notes,
        *(f"{claim.claim_id}: {claim.failure}" for claim in made.claims if claim.failure),
    ):
        complain(failure)
    warn_of_unmatched(made.claims_without_note, made.notes_without_claim)
    for warning in made.warnings:
        warn(warning)
    if as_json:
        print_json(asdict(made))
        return
    for sentence in headlines(made):
        say(sentence)
    say(f"The report is in {out}.")
