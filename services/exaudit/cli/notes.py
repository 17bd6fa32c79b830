"""`exaudit score` and `exaudit audit`."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from exaudit.api import Backend
from exaudit.cli.arguments import AsJson, Device, DeviceName, Server, split_target
from exaudit.cli.render import print_result
from exaudit.cli.targets import open_client, open_engine
from exaudit.cli.terminal import complain, print_json
from exaudit.errors import InvalidInput
from exaudit.messages import AuditRequest, OffsetUnit, Result, Rule, ScoreRequest
from exaudit.notes.files import display_name
from exaudit.notes.reader import BadNote, read_notes
from exaudit.notes.requests import check_request

_Request = TypeVar("_Request", bound=ScoreRequest)

Target = Annotated[
    list[str] | None,
    typer.Argument(metavar="[DIR] NOTES", help="A model folder; then a .txt or .jsonl file, a folder of them, or -."),
]
TopK = Annotated[int, typer.Option(help="Show this many codes, suggested or not.")]
LogitOffset = Annotated[float, typer.Option(help="Added to every logit: above 0 for recall, below 0 for precision.")]
Labels = Annotated[list[str] | None, typer.Option("--label", help="Show this code too, suggested or not. Repeatable.")]
Offsets = Annotated[OffsetUnit, typer.Option(help="What the offsets in --json count.")]
Exemplars = Annotated[bool, typer.Option("--include-exemplars", help="Put each code's exemplar vector in --json.")]


def score(
    words: Target = None,
    server: Server = None,
    top_k: TopK = 0,
    logit_offset: LogitOffset = 0.0,
    labels: Labels = None,
    model: Annotated[str, typer.Option(metavar="VERSION", help="A model other than the released one.")] = "",
    offset_unit: Offsets = OffsetUnit.CODE_POINT,
    include_exemplars: Exemplars = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Suggest codes for notes, with the words behind each."""
    request = ScoreRequest(
        top_k=top_k,
        logit_offset=logit_offset,
        labels=tuple(labels or ()),
        offset_unit=offset_unit,
        include_exemplars=include_exemplars,
        model_version=model,
    )
    target, (notes,) = split_target(words, server, "NOTES")
    with closing(_backend(target, device)) as backend:
        _answer_each(Path(notes), request, backend.score, as_json)


def audit(
    words: Target = None,
    server: Server = None,
    top_k: TopK = 0,
    logit_offset: LogitOffset = 0.0,
    labels: Labels = None,
    rule: Annotated[Rule, typer.Option(help="The decision rule, which may withdraw a code.")] = Rule.MODEL,
    min_weight: Annotated[float, typer.Option(help="The t of the rule exadr_t.")] = 0.0,
    exact: Annotated[bool, typer.Option("--exact", help="Compare every full vector. Slower; never misses.")] = False,
    offset_unit: Offsets = OffsetUnit.CODE_POINT,
    include_exemplars: Exemplars = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Suggest codes, with the nearest precedents for each."""
    request = AuditRequest(
        top_k=top_k,
        logit_offset=logit_offset,
        labels=tuple(labels or ()),
        rule=rule,
        min_weight=min_weight,
        exact=exact,
        offset_unit=offset_unit,
        include_exemplars=include_exemplars,
    )
    target, (notes,) = split_target(words, server, "NOTES")
    with closing(_backend(target, device)) as backend:
        _answer_each(Path(notes), request, backend.audit, as_json)


def _backend(target: Path | str, device: DeviceName | None) -> Backend:
    return open_engine(target, device) if isinstance(target, Path) else open_client(target)


def _answer_each(path: Path, options: _Request, answer: Callable[[_Request], Result], as_json: bool) -> None:
    """A bad note is reported and the rest go on. The exit status is 2 if there was one."""
    from exaudit.rpc.convert import to_fields, to_message
    from exaudit.v1.audit_pb2 import AuditResponse

    check_request(options)
    if not as_json:
        options = replace(options, offset_unit=OffsetUnit.CODE_POINT)
    count = failures = 0
    for note in read_notes(path):
        count += 1
        try:
            if isinstance(note, BadNote):
                raise note.error
            result = answer(replace(options, note=note))
        except InvalidInput as error:
            if error.reason == "UNKNOWN_LABEL":  # the command's fault, and not the note's
                raise
            failures += 1
            _report_failure(BadNote(note.source, error), "" if isinstance(note, BadNote) else note.note_id, as_json)
            continue
        if as_json:
            print_json(to_fields(to_message(AuditResponse, result)))
        else:
            print_result(result, note.text, note.note_id or note.source)
    if not count:
        raise InvalidInput("NO_NOTES", f"{display_name(path)} holds no notes; check the file.")
    if failures:
        if count > 1:
            complain(f"{failures:,} of {count:,} notes failed.")
        raise typer.Exit(2)


def _report_failure(note: BadNote, note_id: str, as_json: bool) -> None:
    error = note.as_error()
    complain(error.message)
    if as_json:
        print_json(
            {"note_id": note_id, "error": {"status": error.status, "reason": error.reason, "message": error.message}}
        )
