"""Everything that a person can do with queues of notes. The console's routes only convert to and from these calls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice

from exaudit.access.callers import ANONYMOUS, display_name
from exaudit.access.gated_engine import GatedEngine
from exaudit.access.rights import Caller, Right
from exaudit.errors import InvalidInput, PermissionDenied, Unavailable
from exaudit.messages import Job, Recorded, Result
from exaudit.notes.note import CodedNote
from exaudit.observability import metrics
from exaudit.review.background import BackgroundScorer, QueueFaults
from exaudit.review.database import now, open_reviews
from exaudit.review.deciding import store_decision
from exaudit.review.decisions import Action, Decision, Round, State
from exaudit.review.entries import Entries, Entry, read_entry
from exaudit.review.history import Event, history_of
from exaudit.review.predictions import Prediction
from exaudit.review.predictor import Predictor
from exaudit.review.queues import Order, Queue, Queues
from exaudit.review.released_model import ReleasedModel
from exaudit.review.reservations import Reservations
from exaudit.review.rows import PAGE_SIZE, Row, rows_of
from exaudit.review.second_coding import notes_still_blind, rounds_open_to
from exaudit.review.spelling import respelled, spelling_for
from exaudit.review.team import Team

SCORED_AT_ONCE = 16
SENT_AT_ONCE = 256
WAIT_TO_SEND_SECONDS = 60
LONGEST_LOADING = timedelta(hours=6)

AddNotes = Callable[[Sequence[CodedNote]], tuple[Recorded, Job]]
"""Stores notes as precedents. Returns what changed, and the job that brings the index up to date."""


@dataclass(frozen=True)
class Page:
    queue: Queue
    rows: list[Row]
    matching: int
    """How many rows there are on all the pages."""
    has_decisions: bool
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
    """Who has which note is the business of its `reservations` and its `team`."""

    def __init__(self, gated: GatedEngine, model: ReleasedModel, add_notes: AddNotes) -> None:
        self._engine = gated.engine
        self._model = model
        self._add_notes = add_notes
        self._database = open_reviews(gated.engine.folder)
        self._queues = Queues(self._database, gated.engine.folder.precedents)
        self._entries = Entries(self._database)
        self.reservations = Reservations(self._database)
        self.team = Team(self._database)
        self._predictor = Predictor(gated, model)
        self._faults = QueueFaults()
        self._background = BackgroundScorer(self.score_batch)

    def start(self) -> None:
        """Begin to score queued notes in the background."""
        # A half-loaded queue was left by a console that was killed, unless another replica is still loading it.
        grace = LONGEST_LOADING if self._engine.folder.has_database else timedelta(0)
        self._queues.drop_half_loaded(begun_before=now(shifted_by=-grace))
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

    def welcome(self, caller: Caller) -> None:
        """Count the caller among the people whom a lead can give notes, unless they have no name."""
        person = display_name(caller)
        if person != ANONYMOUS:
            self.team.add_person(person)

    def list_queues(self, archived: bool = False) -> list[Queue]:
        return [queue for queue in self._queues.newest_first() if bool(queue.archived_by) == archived]

    def queue(self, queue_id: int) -> Queue:
        return self._queues.get(queue_id)

    def page(
        self, queue_id: int, state: State = State.OPEN, order: Order = Order.DOUBT, number: int = 0, words: str = ""
    ) -> Page:
        queue = self._queues.get(queue_id)
        rows, matching = rows_of(self._database, queue_id, state, order, number, words)
        problem = self._faults.message(queue_id) or self._background.problem
        return Page(queue, rows, matching, self._queues.has_decisions(queue_id), PAGE_SIZE, problem)

    def archive_queue(self, queue_id: int, caller: Caller) -> None:
        self._queues.archive(queue_id, by=display_name(caller))

    def restore_queue(self, queue_id: int) -> None:
        self._queues.archive(queue_id, by="")

    def remove_queue(self, queue_id: int) -> None:
        self._queues.remove(queue_id)

    def score_batch(self) -> int:
        """Store a prediction for a few of the entries that have none, and return for how many.

        Replicas take turns, since each would otherwise score the same entries.
        """
        try:
            with self._engine.folder.lock("scoring-queued-notes"):
                return self._score_unscored()
        except Unavailable as error:
            if error.reason == "FOLDER_BUSY":
                return 0
            raise

    def _score_unscored(self) -> int:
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
        entry = self._respelled(self.entry(entry_id, caller))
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
        evidence_start: int | None = None,
        evidence_end: int | None = None,
        only_if_reserved: bool = False,
    ) -> Entry:
        """Store a decision, and return the entry as it now is. The person saw `model_version` and `revision`."""
        if label:
            label = spelling_for(self._entries.get(entry_id), label, self._model.bundle().codes)
        decision = Decision(
            action=action,
            label=label,
            reason=reason,
            who=display_name(caller),
            time=now(),
            model_version=model_version,
            evidence_start=evidence_start,
            evidence_end=evidence_end,
        )
        entry = store_decision(self._database, entry_id, decision, revision, only_if_reserved)
        _count_overruled(entry)
        return entry

    def entry(self, entry_id: int, caller: Caller) -> Entry:
        """Return an entry as it is stored, unless it is a coding that the caller may not see yet."""
        with self._database.reading() as connection:
            entry = read_entry(connection, entry_id)
            rounds_open_to(connection, entry, display_name(caller))
        return entry

    def history(self, entry_id: int, caller: Caller) -> list[Event]:
        return history_of(self._database, entry_id, display_name(caller))

    def require_open_to(self, queue_id: int, caller: Caller) -> None:
        """Raise if a report on the queue's decisions could show the caller a coding that is still blind."""
        if self._still_blind_for(queue_id, caller):
            raise PermissionDenied(
                "CODED_BLIND", "Some notes are still being coded a second time, blind; until then, ask a lead."
            )

    def finished_notes(self, queue_id: int) -> Iterator[CodedNote]:
        """Return the notes of the corpus export: those that are finished, with the codes that people left on them."""
        self._queues.get(queue_id)  # a missing queue is refused before a download begins
        return (entry.as_coded for entry in self._entries.finished(queue_id))

    def decided_entries(self, queue_id: int, caller: Caller) -> Iterator[Entry]:
        """Return the entries of the decisions export: all that have a decision, finished or not."""
        self._queues.get(queue_id)
        blind = self._still_blind_for(queue_id, caller)
        return (entry for entry in self._entries.decided(queue_id) if entry.first_entry not in blind)

    def send_to_index(self, queue_id: int) -> SentToIndex:
        """Make precedents of the finished notes that have not been sent since their last decision."""
        sent = SentToIndex(changed=0, job_id="")
        entries = self._entries.finished(queue_id, only_unindexed=True)
        # Whoever asks at the same moment waits, and then finds nothing left to send.
        with self._engine.folder.lock("sending-a-queue", wait=WAIT_TO_SEND_SECONDS):
            while batch := list(islice(entries, SENT_AT_ONCE)):
                recorded, job = self._add_notes([entry.as_coded for entry in batch])
                self._entries.mark_indexed(batch)
                sent = SentToIndex(sent.changed + recorded.changed, job.job_id)
        return sent

    def _respelled(self, entry: Entry) -> Entry:
        return respelled(self._entries, entry, self._model.bundle().codes)

    def _still_blind_for(self, queue_id: int, caller: Caller) -> set[int]:
        """Return the first entries of the notes whose decisions only a lead may take out of the console yet."""
        if Right.LEAD in caller.rights:
            return set()
        with self._database.reading() as connection:
            return notes_still_blind(connection, queue_id)


def _count_overruled(entry: Entry) -> None:
    """When a note is first finished, count which of its accepted codes the person kept and which they took away."""
    actions = [decision.action for decision in entry.history]
    is_first_finish = actions[-1] == Action.FINISH and actions.count(Action.FINISH) == 1
    if entry.prediction and entry.round == Round.FIRST and is_first_finish:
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
