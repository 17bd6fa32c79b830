"""Long jobs report how far they are, and whoever started them decides how to show it."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all. It may raise to stop the job."""
SECONDS_TO_LEARN_PACE = 5


def no_progress(stage: str, done: int, total: int) -> None:
    """Report to nobody."""


class TimeLeft:
    """Estimates how long the current stage still needs, from its pace since it first reported."""

    def __init__(self) -> None:
        self._stage: str | None = None
        self._first_time = 0.0
        self._first_done = 0
        self._last_done = 0

    def seconds(self, stage: str, done: int, total: int, now: float) -> float | None:
        """Take a report that was made at the time `now`. Return None if the stage is over, or its pace is unknown."""
        # A resumed stage begins with steps that took no time now, and a repeated one counts from the start again.
        if stage != self._stage or done < self._last_done:
            self._stage = stage
            self._first_time = now
            self._first_done = done
        self._last_done = done
        elapsed = now - self._first_time
        if not self._first_done < done < total or elapsed < SECONDS_TO_LEARN_PACE:
            return None
        return elapsed * (total - done) / (done - self._first_done)
