"""`exaudit suspects`."""

from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from exaudit.cli.arguments import AsJson, Data, Device, Folder, Ray, WorkerCount
from exaudit.cli.reading import reads_notes, warn
from exaudit.cli.targets import open_engine, open_workers
from exaudit.cli.terminal import print_json, progress_bars, say
from exaudit.errors import InvalidInput
from exaudit.notes.options import DEFAULT_READING, Reading

if TYPE_CHECKING:
    from exaudit.audit.suspects import Suspect


@reads_notes
def suspects(
    folder: Folder,
    data: Data,
    top: Annotated[int, typer.Option(min=1, help="How many to show.")] = 25,
    device: Device = None,
    as_json: AsJson = False,
    workers: WorkerCount = 1,
    ray: Ray = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Rank the labels of a corpus that are likely wrong or missing."""
    from exaudit.batches.with_model import SpreadPasses
    from exaudit.cli.render import print_suspect
    from exaudit.notes.corpus import read_every_split

    with (
        closing(open_engine(folder, device)) as engine,
        open_workers(workers, ray, device) as opened,
        progress_bars() as progress,
    ):
        notes = read_every_split(data, reading, engine.models.get().bundle.settings.top_labels)
        if not any(note.labels for note in notes):
            raise InvalidInput("NO_LABELS", f"No note of {data} has a label; give coded notes, or --label-column.")
        finder = SpreadPasses(engine, opened) if opened else engine
        ranked = finder.find_suspects(notes, top, warn, progress)
    for suspect in ranked:
        if as_json:
            print_json(_json_fields(suspect))
        else:
            print_suspect(suspect)
    if not ranked and not as_json:
        say("The model agrees with every label.")


def _json_fields(suspect: "Suspect") -> dict[str, Any]:
    """Spell the parts that are messages of the API as the API does."""
    from exaudit.rpc.convert import to_fields, to_message
    from exaudit.v1.common_pb2 import Neighbor, Snippet, Span

    return asdict(suspect) | {
        "focus": to_fields(to_message(Span, suspect.focus)),
        "context": to_fields(to_message(Snippet, suspect.context)),
        "precedents": [to_fields(to_message(Neighbor, precedent)) for precedent in suspect.precedents],
    }
