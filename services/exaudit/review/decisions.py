"""What a person can decide about a note, and what a history of decisions comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from exaudit.errors import InvalidInput
from exaudit.notes.note import MarkedSpan, clean_labels


class Action(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    ADD = "add"
    HOLD = "hold"
    FINISH = "finish"
    UNDO = "undo"
    """Withdraws the last decision that is still in effect. Both stay in the history."""


class State(StrEnum):
    OPEN = "open"
    HELD = "held"
    FINISHED = "finished"


class Round(StrEnum):
    """Which coding of its note an entry is. Most notes have only a first."""

    FIRST = "first"
    SECOND = "second"
    SETTLING = "settling"


@dataclass(frozen=True, kw_only=True)
class Decision:
    action: Action
    label: str = ""
    reason: str = ""
    who: str
    time: str
    model_version: str
    evidence_start: int | None = None
    evidence_end: int | None = None
    """With the start, the words that the person accepts or adds the code for, in code points."""


@dataclass(frozen=True)
class Outcome:
    state: State
    decided: dict[str, Action]
    """The last decision on each label that has one."""
    codes: tuple[str, ...]
    """The codes that the note came with and kept, and those that were accepted or added."""
    last: Decision | None
    """What an undo would withdraw."""
    evidence: tuple[MarkedSpan, ...]
    """The words that people have marked for those codes."""


_ACTIONS_WITH_A_LABEL = (Action.ACCEPT, Action.REJECT, Action.ADD)
_STATE_AFTER = {Action.HOLD: State.HELD, Action.FINISH: State.FINISHED}


def positions_in_effect(history: Sequence[Decision]) -> list[int]:
    """Return the positions of the decisions that are neither an undo nor undone."""
    positions: list[int] = []
    for position, decision in enumerate(history):
        if decision.action != Action.UNDO:
            positions.append(position)
        elif positions:
            positions.pop()
    return positions


def outcome_of(history: Sequence[Decision], assigned: Sequence[str]) -> Outcome:
    """Work out the state and the codes of a note that came with the `assigned` codes."""
    in_effect = [history[position] for position in positions_in_effect(history)]
    decided = {decision.label: decision.action for decision in in_effect if decision.label}
    codes = tuple(label for label in clean_labels([*assigned, *decided]) if decided.get(label) != Action.REJECT)
    last = in_effect[-1] if in_effect else None
    state = _STATE_AFTER.get(last.action, State.OPEN) if last else State.OPEN
    return Outcome(state, decided, codes, last, _evidence_in(in_effect))


def _evidence_in(decisions: Sequence[Decision]) -> tuple[MarkedSpan, ...]:
    """Collect the marked words. Rejecting a code takes away what had been marked for it."""
    spans: list[MarkedSpan] = []
    for decision in decisions:
        if decision.action == Action.REJECT:
            spans = [span for span in spans if span.label != decision.label]
        elif decision.evidence_start is not None and decision.evidence_end is not None:
            spans.append(MarkedSpan(decision.label, decision.evidence_start, decision.evidence_end))
    return tuple(dict.fromkeys(spans))


def check_decision(decision: Decision, outcome: Outcome, to_decide: Sequence[str]) -> None:
    """Refuse a decision that cannot follow `outcome`."""
    if bool(decision.label) != (decision.action in _ACTIONS_WITH_A_LABEL):
        raise InvalidInput("BAD_OPTION", "Accept, reject and add each need a label, and no other action takes one.")
    if decision.action == Action.UNDO and not outcome.last:
        raise InvalidInput("NOTHING_TO_UNDO", "This note has no decision to undo.")
    undecided = [label for label in to_decide if label not in outcome.decided]
    if decision.action == Action.FINISH and undecided:
        raise InvalidInput("UNDECIDED", f"Accept or reject {', '.join(undecided[:5])} first, or hold the note.")


def check_evidence(decision: Decision, text: str) -> None:
    start, end = decision.evidence_start, decision.evidence_end
    if start is None and end is None:
        return
    if decision.action not in (Action.ACCEPT, Action.ADD):
        raise InvalidInput("BAD_OPTION", "Only accept and add take evidence.")
    if start is None or end is None or not 0 <= start < end <= len(text) or text[start:end].isspace():
        raise InvalidInput("BAD_OPTION", "The evidence must be some words of the note; count offsets in code points.")
