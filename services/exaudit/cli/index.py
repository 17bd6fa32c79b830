"""`exaudit index`: building and checking the index, and adding and forgetting notes."""

from contextlib import closing
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated

import typer

from exaudit.cli import changes
from exaudit.cli.arguments import AsJson, MaybeFolder, Ray, Server, Wait, WorkerCount, split_target
from exaudit.cli.reading import reads_notes
from exaudit.cli.targets import open_admin, open_engine, open_workers
from exaudit.cli.terminal import complain, print_json, print_table, progress_bars, say
from exaudit.errors import InvalidInput
from exaudit.messages import Erased, IndexStatus, Job, JobKind, JobRequest
from exaudit.notes.options import DEFAULT_READING, Reading

LABELS_SHOWN = 50

app = typer.Typer(no_args_is_help=True, help="Keep the exemplar index.")


@app.command()
def build(
    words: MaybeFolder = None,
    server: Server = None,
    wait: Wait = True,
    as_json: AsJson = False,
    workers: WorkerCount = 1,
    ray: Ray = None,
) -> None:
    """Build the released model's index again, beside the live one, then swap."""
    target, _ = split_target(words, server)
    if workers == 1 and ray is None:
        changes.change_release(target, JobKind.REBUILD, wait, as_json)
    elif isinstance(target, Path):
        _build_with_workers(target, workers, ray, as_json)
    else:
        raise InvalidInput("BAD_ARGUMENTS", "A service builds in its own worker; give DIR with --workers or --ray.")


def _build_with_workers(folder: Path, count: int, ray: str | None, as_json: bool) -> None:
    from exaudit.admin.jobs.tasks import describe_release
    from exaudit.batches.with_model import SpreadPasses
    from exaudit.release.releases import Releases

    with closing(open_engine(folder)) as engine, open_workers(count, ray) as workers, progress_bars() as progress:
        assert workers
        index_pages = SpreadPasses(engine, workers).index_pages
        release = Releases(engine.folder, engine.settings, progress, index_pages=index_pages).rebuild()
    if as_json:
        print_json({"model_version": release.model_version, "index_id": release.index_id})
    else:
        say(describe_release(release))


@app.command()
@reads_notes
def add(
    words: Annotated[list[str] | None, typer.Argument(metavar="[DIR] NOTES", help="Notes with their codes.")] = None,
    server: Server = None,
    on_server: Annotated[
        bool, typer.Option("--on-server", help="NOTES is a file under the worker's EXAUDIT_DATA_DIR.")
    ] = False,
    wait: Wait = True,
    as_json: AsJson = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Make newly coded notes precedents, without retraining."""
    from exaudit.admin import additions

    target, (path,) = split_target(words, server, "NOTES")
    if on_server:
        if not server or reading != DEFAULT_READING:
            raise InvalidInput(
                "BAD_ARGUMENTS", "--on-server needs --server HOST:PORT, and takes no flags on how to read."
            )
        changes.run_job(server, JobRequest(kind=JobKind.ADD_FILE, path=path), wait, as_json)
        return
    notes = additions.read_additions(Path(path), reading)
    if not any(note.labels for note in notes):
        complain("None of these notes has a label, so each counts as a note with no code.", kind="warning")
    job = None
    if isinstance(target, Path):
        with closing(open_engine(target)) as engine, progress_bars() as progress:
            recorded = additions.add_notes(engine, notes, progress)
    else:
        with closing(open_admin(target)) as admin:
            recorded, job = admin.add_notes(notes)
            if wait:
                job = changes.follow_job(admin, job.job_id)
    _report_change(asdict(recorded), additions.describe_recorded(recorded), job, as_json)


@app.command()
def forget(
    words: MaybeFolder = None,
    server: Server = None,
    notes: Annotated[list[str] | None, typer.Option("--note", metavar="ID", help="A note. Repeatable.")] = None,
    patients: Annotated[
        list[str] | None, typer.Option("--patient", metavar="ID", help="A patient. Repeatable.")
    ] = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Erase notes from the precedents, the indexes, the cache and the console, for good."""
    from exaudit.admin.erasure import erase

    target, _ = split_target(words, server)
    job = None
    if isinstance(target, Path):
        with closing(open_engine(target)) as engine, progress_bars() as progress:
            erased = erase(engine, notes or [], patients or [], progress)
    else:
        with closing(open_admin(target)) as admin:
            erased, job = admin.forget_notes(notes or [], patients or [])
            if wait:
                job = changes.follow_job(admin, job.job_id)
    if erased.unmatched_ids:
        complain(
            f"Ids that no note has: {erased.unmatched_ids:,}. They may be forgotten already; check the spelling.",
            kind="warning",
        )
    for place in erased.remaining:
        complain(f"Remaining: {place}", kind="warning")
    _report_change(asdict(erased), _describe_erased(erased), job, as_json)


def _describe_erased(erased: Erased) -> str:
    queued = f", and {erased.removed_from_queues:,} in the console's queues" if erased.removed_from_queues else ""
    return f"Notes forgotten: {erased.forgotten:,}{queued}. Models keep whatever they learnt from them."


def _report_change(counts: dict[str, object], sentence: str, job: Job | None, as_json: bool) -> None:
    """Print what was added or forgotten. `job` is the catch-up that a service queued for it."""
    if as_json:
        print_json({**counts, "job": changes.job_fields(job)} if job else counts)
    elif job and not job.is_over:
        say(f"{sentence} The index catches up in job {job.job_id}.")
    else:
        say(sentence)
    if job:
        changes.exit_if_failed(job)


@app.command()
def status(words: MaybeFolder = None, server: Server = None, as_json: AsJson = False) -> None:
    """Show what the live index holds."""
    target, _ = split_target(words, server)
    with closing(open_admin(target)) as admin:
        index = admin.index_status()
    for warning in index.warnings:
        complain(warning, kind="warning")
    if as_json:
        print_json(asdict(index))
    else:
        _print_status(index)


def _print_status(index: IndexStatus) -> None:
    summary = [[name.replace("_", " "), value] for name, value in vars(index).items() if isinstance(value, str | int)]
    print_table([], summary)
    say()
    print_table(
        ["label", "true positives", "false negatives", "false positives", "true negatives"],
        map(astuple, index.labels[:LABELS_SHOWN]),
    )
    if len(index.labels) > LABELS_SHOWN:
        say(f"and {len(index.labels) - LABELS_SHOWN:,} rarer labels, which --json has")
    if index.guarantee and index.guarantee.accept_from is not None:
        say(f"\n{index.guarantee}")


@app.command()
def calibrate(words: MaybeFolder = None, server: Server = None, wait: Wait = True, as_json: AsJson = False) -> None:
    """Calibrate verdicts again, after notes were added or forgotten."""
    from exaudit.release.releases import Releases

    target, _ = split_target(words, server)
    if isinstance(target, str):
        changes.run_job(target, JobRequest(kind=JobKind.CALIBRATE), wait, as_json)
        return
    with closing(open_engine(target)) as engine, progress_bars() as progress:
        guarantee = Releases(engine.folder, engine.settings, progress).recalibrate(engine.indexes)
    if as_json:
        print_json(asdict(guarantee))
    else:
        say(str(guarantee))


@app.command()
def selftest(words: MaybeFolder = None, server: Server = None, wait: Wait = True, as_json: AsJson = False) -> None:
    """Check the live index against brute force. Exits 1 if they disagree."""
    from exaudit.release.selftest import selftest

    target, _ = split_target(words, server)
    if isinstance(target, str):
        changes.run_job(target, JobRequest(kind=JobKind.SELFTEST), wait, as_json)
        return
    with closing(open_engine(target)) as engine, progress_bars() as progress:
        agreement = selftest(engine.folder, engine.indexes, engine.settings, progress)
    if as_json:
        print_json(asdict(agreement) | {"passed": agreement.passed})
    else:
        say(str(agreement))
    raise typer.Exit(0 if agreement.passed else 1)
