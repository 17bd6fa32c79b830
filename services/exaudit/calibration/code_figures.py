"""Each code's precision and recall, on the precedents that the model was not trained on."""

from dataclasses import dataclass

from exaudit.index.catalogue import HeldOutCounts
from exaudit.messages import Status

FEWEST_CASES = 10
"""A share of fewer notes than this is not given, since one more note would move it by over ten points."""
WEAK_BELOW = 0.5


@dataclass(frozen=True)
class CodeFigures:
    """Counts the held-out notes that have the code, those that it is suggested for, and those that are both."""

    coded: int = 0
    suggested: int = 0
    right: int = 0

    @property
    def precision(self) -> float | None:
        return self.right / self.suggested if self.suggested >= FEWEST_CASES else None

    @property
    def recall(self) -> float | None:
        return self.right / self.coded if self.coded >= FEWEST_CASES else None

    @property
    def errors(self) -> int:
        return self.coded + self.suggested - 2 * self.right

    @property
    def is_weak(self) -> bool:
        return any(share is not None and share < WEAK_BELOW for share in (self.precision, self.recall))


@dataclass(frozen=True)
class HeldOutFigures:
    notes: int
    codes: dict[str, CodeFigures]
    """Has only the codes that some held-out note has, or that are suggested for one."""


def figures_by_code(counts: HeldOutCounts) -> HeldOutFigures:
    codes = {}
    for label in sorted({label for label, _ in counts.statuses}):
        right = counts.statuses[label, Status.TRUE_POSITIVE]
        missed = counts.statuses[label, Status.FALSE_NEGATIVE]
        wrong = counts.statuses[label, Status.FALSE_POSITIVE]
        codes[label] = CodeFigures(coded=right + missed, suggested=right + wrong, right=right)
    return HeldOutFigures(counts.notes, codes)
