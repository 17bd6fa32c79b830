"""From claims and their notes, or from a review queue, to a report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from exaudit.engine import Engine
from exaudit.errors import NotFound, WrongState
from exaudit.messages import AuditRequest, Result
from exaudit.notes.claims.cases import Case, Cases, own_claim
from exaudit.notes.options import DEFAULT_READING
from exaudit.notes.spool import private_database
from exaudit.observability.progress import Progress, no_progress
from exaudit.release.folder import ModelFolder
from exaudit.reports.compliance.findings import ClaimAudit, audit_case, with_decisions
from exaudit.reports.compliance.payment import open_payment
from exaudit.reports.compliance.report import Options, Report, make_report, sampled_strata
from exaudit.reports.compliance.resuming import SavedAudits
from exaudit.review.database import open_reviews
from exaudit.review.entries import Entries, Entry
from exaudit.review.queues import Queue, Queues

Audit = Callable[[AuditRequest], Result]


@dataclass(frozen=True)
class QueuedCases:
    queue: Queue
    cases: Cases
    entries: Mapping[str, Entry]
    """By the claim's id, without their text."""


@contextmanager
def open_queue(folder: ModelFolder, wanted: str | int) -> Iterator[QueuedCases]:
    """Open a queue by its id, or by the name that a person gave."""
    database = open_reviews(folder)
    queues = Queues(database, folder.precedents)
    queue = queues.get(wanted) if isinstance(wanted, int) else _named(queues.newest_first(), wanted)
    with closing(private_database()) as spool:
        cases = Cases(spool)
        entries: dict[str, Entry] = {}
        for entry in Entries(database).every(queue.queue):
            note = replace(entry.note, source=f"{queue.name}, entry {entry.entry_id}")
            is_named = note.note_id and note.note_id not in entries
            claim_id = note.note_id if is_named else f"{note.note_id}#{entry.entry_id}"
            cases.add(own_claim(note, claim_id, DEFAULT_READING), note)
            entries[claim_id] = replace(entry, note=replace(note, text=""))
        if not entries:
            raise NotFound("QUEUE_NOT_FOUND", "The queue has no notes; name another.")
        yield QueuedCases(queue, cases, entries)


def _named(queues: Sequence[Queue], name: str) -> Queue:
    """Return the first queue of that name, with or without its suffix, or the queue of that number."""
    named = [queue for queue in queues if name in (queue.name, queue.name.rpartition(".")[0])]
    numbered = [queue for queue in queues if name == str(queue.queue)]
    if not named and not numbered:
        names = ", ".join(queue.name for queue in queues[:10])
        choices = f"choose from {names}" if names else "load the sample in the console first"
        raise NotFound("QUEUE_NOT_FOUND", f"There is no queue of that name; {choices}.")
    return (named or numbered)[0]


def report_on_queue(engine: Engine, queue_id: int, audit: Audit) -> Report:
    """Make a queue's report with the default options, auditing each claim with `audit`."""
    with open_queue(engine.folder, queue_id) as queued, open_payment({}) as payment:
        if not any(claim.bill.codes for claim in queued.cases.claims):
            raise WrongState("NO_LABELS", "The queue's notes came with no codes, so it has no bills; load coded notes.")
        return report_on(engine, queued, Options(groupings={}, payment=payment), audit)


def report_on(
    engine: Engine,
    source: Cases | QueuedCases,
    options: Options,
    audit: Audit,
    saved: SavedAudits | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Audit each claim, and report on them all. A queue's findings are marked by its entries' decisions."""
    cases = source.cases if isinstance(source, QueuedCases) else source
    entries: Mapping[str, Entry] = {}
    if isinstance(source, QueuedCases):
        entries = source.entries
        options = replace(options, queue=source.queue.name, is_random=not source.queue.of_suspects)
    sampled_strata(cases.claims)  # Mixed samples are refused before the long work.
    model_version = engine.models.with_exemplars().model_version

    def audit_claim(case: Case) -> ClaimAudit:
        audited = audit_case(case, audit)
        if options.with_text:
            return audited
        return replace(audited, findings=tuple(finding.without_text() for finding in audited.findings))

    audits = {}
    for case in cases:
        claim_id = case.claim.claim_id
        audited = saved.get(case, audit_claim) if saved else audit_claim(case)
        audits[claim_id] = with_decisions(audited, entries[claim_id]) if claim_id in entries else audited
        progress("auditing claims", len(audits), len(cases.claims))
    return make_report(cases, audits, model_version, options)
