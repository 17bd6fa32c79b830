"""Everything that a person can do with queues of notes. The console's routes only convert to and from these calls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from exaudit.access.callers import display_name
from exaudit.access.gated_engine import GatedEngine
from exaudit.access.rights import Caller
from exaudit.errors import InvalidInput
from exaudit.messages import Job, Recorded, Result
from exaudit.notes.note import CodedNote
from exaudit.observability import metrics
from exaudit.review.background import BackgroundScorer, QueueFaults
from exaudit.review.database import now, open_reviews
from exaudit.review.decisions import Action, Decision, State
from exaudit.review.entries import Entries, Entry
from exaudit.review.predictions import Prediction
from exaudit.review.predictor import Predictor
from exaudit.review.queues import PAGE_SIZE, Order, Queue, Queues, Row
from exaudit.review.released_model import ReleasedModel

SCORED_AT_ONCE = 16
SENT_AT_ONCE = 256
LONGEST_LOADING = timedelta(hours=6)

AddNotes = Callable[[Sequence[CodedNote]], tuple[Recorded, Job]]
"""Stores notes as precedents. Returns what changed, and the job that brings the index up to date."""


@dataclass(frozen=True)
class Page:
    queue: Queue
    rows: list[Row]
    page_size: int
    problem: str
    """Why the model is not getting on with the notes that it has still to score, or empty."""


@dataclass(frozen=True)
class OpenedEntry:
    entry: Entry
    result: Result
    prediction: Prediction


@dataclass(frozen=True)
class SentToIndex:
    changed: int
    """How many precedents are new or corrected."""
    job_id: str
    """The job to wait for. It is empty if there was nothing to send."""


class ReviewService:
    def __init__(self, gated: GatedEngine, model: ReleasedModel, add_notes: AddNotes) -> None:
        self._engine = gated.engine
        self._model = model
        self._add_notes = add_notes
        database = open_reviews(gated.engine.folder)
        self._queues = Queues(database, gated.engine.folder.precedents)
        self._entries = Entries(database)
        self._predictor = Predictor(gated, model)
        self._faults = QueueFaults()
        self._background = BackgroundScorer(self.score_batch)

    def start(self) -> None:
        """Begin to score queued notes in the background."""
        # A half-loaded queue was left by a console that was killed, unless another replica is still loading it.
        grace = LONGEST_LOADING if self._engine.folder.has_database else timedelta(0)
        self._queues.drop_half_loaded(begun_before=(datetime.now(UTC) - grace).isoformat(timespec="milliseconds"))
        self._background.start()
        for outcome in ("kept", "overruled"):
            metrics.ACCEPTED_REVIEWED.labels(outcome)  # Prometheus cannot see a rise in a series that did not exist.

    def stop(self) -> None:
        self._background.stop()

    def load_queue(
        self,
        name: str,
        notes: Iterable[CodedNote],
        caller: Caller,
        leave_out: Callable[[str], None],
        of_suspects: bool = False,
    ) -> int:
        """Make a queue of the notes, and return its id. `leave_out` is told of each note that may not be queued.

        A queue of suspects keeps only the notes whose codes look wrong, once the model has scored them.
        """
        if of_suspects:
            self._engine.models.with_exemplars()  # refuses a kind of model that cannot find suspects
            notes = _requiring_a_code(notes, name)
        codes = self._model.bundle().codes
        respelled = (replace(note, labels=codes.respell(note.labels)) for note in notes)
        return self._queues.load(name, of_suspects, display_name(caller), respelled, leave_out)

    def list_queues(self) -> list[Queue]:
        return self._queues.newest_first()

    def page(self, queue_id: int, state: State = State.OPEN, order: Order = Order.DOUBT, number: int = 0) -> Page:
        return Page(
            queue=self._queues.get(queue_id),
            rows=self._queues.page(queue_id, state, order, number),
            page_size=PAGE_SIZE,
            problem=self._faults.message(queue_id) or self._background.problem,
        )

    def remove_queue(self, queue_id: int) -> None:
        self._queues.remove(queue_id)

    def score_batch(self) -> int:
        """Store a prediction for a few of the entries that have none, and return for how many."""
        entries = list(islice(self._entries.unscored(self._faults.paused()), SCORED_AT_ONCE))
        predictions = {}
        not_suspect = []
        for entry in entries:
            if entry.queue_id in self._faults.paused():
                continue
            with self._faults.catching(entry.queue_id):
                predictions[entry.entry_id] = self._predictor.predict(self._respelled(entry))
                if entry.of_suspects and not predictions[entry.entry_id].to_decide:
                    not_suspect.append(entry.entry_id)
        if predictions:
            self._entries.record(predictions, dropped=not_suspect)
        return len(predictions)

    def open_entry(self, entry_id: int, caller: Caller) -> OpenedEntry:
        """Audit an entry with the released model. The prediction is stored, since decisions are checked against it."""
        entry = self._respelled(self._entries.get(entry_id))
        result, prediction = self._predictor.audit(entry, caller)
        if prediction != entry.prediction:
            self._entries.record({entry_id: prediction})
        return OpenedEntry(entry, result, prediction)

    def note_of(self, entry_id: int) -> CodedNote:
        """Return an entry's note, with the codes that it came with."""
        return self._entries.get(entry_id).note

    def decide(
        self,
        entry_id: int,
        caller: Caller,
        action: Action,
        *,
        label: str = "",
        reason: str = "",
        model_version: str,
        revision: int,
    ) -> Entry:
        """Store a decision, and return the entry as it now is. The person saw `model_version` and `revision`."""
        decision = Decision(
            action=action,
            label=self._spelling_for(entry_id, label) if label else "",
            reason=reason,
            who=display_name(caller),
            time=now(),
            model_version=model_version,
        )
        entry = self._entries.decide(entry_id, decision, revision)
        _count_overruled(entry)
        return entry

    def next_entry(self, entry_id: int, order: Order = Order.DOUBT) -> int | None:
        return self._queues.next_open(entry_id, order)

    def finished_notes(self, queue_id: int) -> Iterator[CodedNote]:
        """Return the notes of the corpus export: those that are finished, with the codes that people left on them."""
        self._queues.get(queue_id)  # a missing queue is refused before a download begins
        return (entry.as_coded for entry in self._entries.finished(queue_id))

    def decided_entries(self, queue_id: int) -> Iterator[Entry]:
        """Return the entries of the decisions export: all that have a decision, finished or not."""
        self._queues.get(queue_id)
        return self._entries.decided(queue_id)

    def send_to_index(self, queue_id: int) -> SentToIndex:
        """Make precedents of the finished notes that have not been sent since their last decision."""
        sent = SentToIndex(changed=0, job_id="")
        entries = self._entries.finished(queue_id, only_unindexed=True)
        while batch := list(islice(entries, SENT_AT_ONCE)):
            recorded, job = self._add_notes([entry.as_coded for entry in batch])
            self._entries.mark_indexed(batch)
            sent = SentToIndex(sent.changed + recorded.changed, job.job_id)
        return sent

    def _respelled(self, entry: Entry) -> Entry:
        """Give the model's spelling to the codes of an entry that was queued under another model or release.

        An entry with decisions keeps its spelling. A person may have accepted `E11.9` and rejected `e119` as its
        duplicate, and to merge the two would change what they decided.
        """
        assigned = self._model.bundle().codes.respell(entry.note.labels)
        if entry.history or assigned == entry.note.labels:
            return entry
        return self._entries.respell(entry, assigned)

    def _spelling_for(self, entry_id: int, label: str) -> str:
        """Spell a decision's label as the model does, unless the entry already has it as it was written."""
        entry = self._entries.get(entry_id)
        if label in entry.note.labels or label in entry.outcome.decided:
            return label
        return next(iter(self._model.bundle().codes.respell([label])), "")


def _count_overruled(entry: Entry) -> None:
    """When a note is first finished, count which of its accepted codes the person kept and which they took away."""
    actions = [decision.action for decision in entry.history]
    if entry.prediction and actions[-1] == Action.FINISH and actions.count(Action.FINISH) == 1:
        kept = entry.outcome.codes
        for label in entry.prediction.accepted:
            metrics.ACCEPTED_REVIEWED.labels("kept" if label in kept else "overruled").inc()


def _requiring_a_code(notes: Iterable[CodedNote], name: str) -> Iterator[CodedNote]:
    """Yield the notes, and fail at their end if none of them had a code."""
    has_code = False
    for note in notes:
        has_code |= bool(note.labels)
        yield note
    if not has_code:
        raise InvalidInput("NO_LABELS", f"No note of {name} has a code to suspect; give coded notes.")
