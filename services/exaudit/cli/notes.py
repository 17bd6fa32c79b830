"""`exaudit score` and `exaudit audit`."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from exaudit.api import Backend
from exaudit.cli.arguments import AsJson, Device, Output, Ray, Server, WorkerCount, split_target
from exaudit.cli.reading import reads_notes
from exaudit.cli.targets import open_client, open_engine, open_portable, open_workers
from exaudit.errors import InvalidInput
from exaudit.messages import AuditRequest, Bill, Note, OffsetUnit, Rule, ScoreRequest
from exaudit.notes.dates import given_date
from exaudit.notes.options import DEFAULT_READING, Reading
from exaudit.notes.requests import check_request

Target = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[DIR] NOTES", help="A model folder; then a file or folder of notes, or - for standard input."
    ),
]
TopK = Annotated[int, typer.Option(help="Show this many codes, suggested or not.")]
LogitOffset = Annotated[float, typer.Option(help="Added to every logit: above 0 for recall, below 0 for precision.")]
Labels = Annotated[list[str] | None, typer.Option("--label", help="Show this code too, suggested or not. Repeatable.")]
Offsets = Annotated[OffsetUnit, typer.Option(help="What the offsets in JSON Lines and CSV count.")]
Exemplars = Annotated[bool, typer.Option("--include-exemplars", help="Put each code's exemplar vector in JSON Lines.")]
Encounters = Annotated[bool, typer.Option("--by-encounter", help="Score the documents of each encounter as one note.")]
ServiceDate = Annotated[str, typer.Option(metavar="YYYY-MM-DD", help="The date of notes that have none.")]
OutputFormat = Annotated[
    Output | None, typer.Option("--format", help="The default is text. --json is short for jsonl.")
]
Modifier = Annotated[
    bool,
    typer.Option("--nlp-modifier", help="In FHIR, name the model in a modifier extension, as SMART's Cumulus does."),
]


@reads_notes
def score(
    words: Target = None,
    server: Server = None,
    top_k: TopK = 0,
    logit_offset: LogitOffset = 0.0,
    labels: Labels = None,
    model: Annotated[str, typer.Option(metavar="VERSION", help="A model other than the released one.")] = "",
    by_encounter: Encounters = False,
    service_date: ServiceDate = "",
    device: Device = None,
    output: OutputFormat = None,
    as_json: AsJson = False,
    offset_unit: Offsets = OffsetUnit.CODE_POINT,
    include_exemplars: Exemplars = False,
    nlp_modifier: Modifier = False,
    workers: WorkerCount = 1,
    ray: Ray = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Suggest codes for notes, with the words behind each."""
    request = ScoreRequest(
        note=_defaults(service_date),
        top_k=top_k,
        logit_offset=logit_offset,
        labels=tuple(labels or ()),
        offset_unit=offset_unit,
        include_exemplars=include_exemplars,
        model_version=model,
    )
    _Batch(words, server, device, reading, by_encounter, _output(output, as_json), nlp_modifier, workers, ray).run(
        request
    )


@reads_notes
def audit(
    words: Target = None,
    server: Server = None,
    top_k: TopK = 0,
    logit_offset: LogitOffset = 0.0,
    labels: Labels = None,
    rule: Annotated[Rule, typer.Option(help="The decision rule, which may withdraw a code.")] = Rule.MODEL,
    min_weight: Annotated[float, typer.Option(help="The t of the rule exadr_t.")] = 0.0,
    target_precision: Annotated[float, typer.Option(min=0.5, max=0.99, help="That accepted codes must have.")] = 0.9,
    bill: Annotated[bool, typer.Option("--bill", help="Check each note's own labels as its bill.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Prove each neighbour the nearest. Slower.")] = False,
    by_encounter: Encounters = False,
    service_date: ServiceDate = "",
    device: Device = None,
    output: OutputFormat = None,
    as_json: AsJson = False,
    offset_unit: Offsets = OffsetUnit.CODE_POINT,
    include_exemplars: Exemplars = False,
    nlp_modifier: Modifier = False,
    workers: WorkerCount = 1,
    ray: Ray = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Suggest codes, with the nearest precedents and a verdict for each."""
    request = AuditRequest(
        note=_defaults(service_date),
        top_k=top_k,
        logit_offset=logit_offset,
        labels=tuple(labels or ()),
        rule=rule,
        min_weight=min_weight,
        exact=exact,
        target_precision=target_precision,
        bill=Bill() if bill or reading.claims else None,
        offset_unit=offset_unit,
        include_exemplars=include_exemplars,
    )
    _Batch(words, server, device, reading, by_encounter, _output(output, as_json), nlp_modifier, workers, ray).run(
        request
    )


def _defaults(service_date: str) -> Note:
    """Return a note that has only what the flags give to notes which lack it."""
    return Note(service_date=given_date(service_date, "--service-date") if service_date else "")


def _output(named: Output | None, as_json: bool) -> Output:
    if as_json and named not in (None, Output.JSONL):
        raise InvalidInput("BAD_ARGUMENTS", "--json is short for --format jsonl; give only one of them.")
    if as_json:
        return Output.JSONL
    return named or Output.TEXT


@dataclass(frozen=True)
class _Batch:
    """What `score` and `audit` share: where the notes are read, answered and written."""

    words: list[str] | None
    server: str | None
    device: str | None
    reading: Reading
    by_encounter: bool
    output: Output
    nlp_modifier: bool
    workers: int
    ray: str | None

    def run(self, request: ScoreRequest) -> None:
        from exaudit.cli.batch import answer_each
        from exaudit.cli.writers import writer_for

        check_request(request)
        if self.output in (Output.TEXT, Output.FHIR):
            request = replace(request, offset_unit=OffsetUnit.CODE_POINT)
        target, (notes,) = split_target(self.words, self.server, "NOTES")
        with (
            closing(self._open(target, request)) as backend,
            open_workers(self.workers, self.ray, self.device) as workers,
        ):
            writer = writer_for(self.output, isinstance(request, AuditRequest), self.nlp_modifier)
            answer: Any = backend.audit if isinstance(request, AuditRequest) else backend.score
            answer_each(Path(notes), self.reading, self.by_encounter, request, answer, writer, workers)

    def _open(self, target: Path | str, request: ScoreRequest) -> Backend:
        from exaudit.settings import read_settings

        if self.server and self.ray is not None:
            raise InvalidInput("BAD_ARGUMENTS", "--ray runs a folder's model on the cluster; give DIR, not --server.")
        # Ray kills its workers when a job ends, so their copies of an embedded index would stay on the nodes.
        if self.ray is not None and isinstance(request, AuditRequest) and not read_settings().qdrant_url:
            raise InvalidInput(
                "BAD_ARGUMENTS", "An audit on Ray needs a Qdrant server; set EXAUDIT_QDRANT_URL, or use --workers."
            )
        if self.workers > 1 or self.ray is not None:
            return open_portable(target, self.device, request.model_version)
        return open_engine(target, self.device) if isinstance(target, Path) else open_client(target)
