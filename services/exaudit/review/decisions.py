"""What a person can decide about a note, and what a history of decisions comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from exaudit.errors import InvalidInput
from exaudit.notes.note import clean_labels


class Action(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    ADD = "add"
    HOLD = "hold"
    FINISH = "finish"
    UNDO = "undo"
    """Withdraws the last decision that stands. Both stay in the history."""


class State(StrEnum):
    OPEN = "open"
    HELD = "held"
    FINISHED = "finished"


@dataclass(frozen=True, kw_only=True)
class Decision:
    action: Action
    label: str = ""
    reason: str = ""
    who: str
    time: str
    model_version: str


@dataclass(frozen=True)
class Outcome:
    state: State
    decided: dict[str, Action]
    codes: tuple[str, ...]
    """Those that the note came with and kept, and those that were accepted or added."""
    last: Decision | None
    """What an undo would withdraw."""


_OF_A_CODE = (Action.ACCEPT, Action.REJECT, Action.ADD)
_STATES = {Action.HOLD: State.HELD, Action.FINISH: State.FINISHED}


def not_undone(history: Sequence[Decision]) -> list[int]:
    positions: list[int] = []
    for position, decision in enumerate(history):
        positions = positions[:-1] if decision.action == Action.UNDO else [*positions, position]
    return positions


def outcome_of(history: Sequence[Decision], assigned: Sequence[str]) -> Outcome:
    standing = [history[position] for position in not_undone(history)]
    decided = {one.label: one.action for one in standing if one.label}
    codes = tuple(label for label in clean_labels([*assigned, *decided]) if decided.get(label) != Action.REJECT)
    last = standing[-1] if standing else None
    return Outcome(_STATES.get(last.action, State.OPEN) if last else State.OPEN, decided, codes, last)


def check_decision(decision: Decision, outcome: Outcome, to_decide: Sequence[str]) -> None:
    if bool(decision.label) != (decision.action in _OF_A_CODE):
        raise InvalidInput("BAD_OPTION", "Accept, reject and add each need a label, and no other action takes one.")
    if decision.action == Action.UNDO and not outcome.last:
        raise InvalidInput("NOTHING_TO_UNDO", "This note has no decision to undo.")
    if decision.action == Action.FINISH and (waiting := [one for one in to_decide if one not in outcome.decided]):
        raise InvalidInput("UNDECIDED", f"Accept or reject {', '.join(waiting[:5])} first, or hold the note.")
