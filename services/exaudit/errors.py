"""The errors that exaudit raises on purpose.

A message is one line, names the cause and the fix, and never quotes a note's text or ids: it may be logged or sent
to a caller as it is. The class gives the gRPC status; `reason` is the stable name that programs act on.
"""

from typing import ClassVar


class ExauditError(Exception):
    """Base class of every expected failure."""

    status: ClassVar[str] = "INTERNAL"

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


class InvalidInput(ExauditError):
    """The request, file or setting is wrong, and would be wrong at any time."""

    status = "INVALID_ARGUMENT"


class NotFound(ExauditError):
    """Something that the caller named does not exist."""

    status = "NOT_FOUND"


class WrongState(ExauditError):
    """The request is sound, but someone must change the installation before it can work."""

    status = "FAILED_PRECONDITION"


class Damaged(ExauditError):
    """Something stored is unreadable, or is not what was written."""

    status = "DATA_LOSS"


class Unavailable(ExauditError):
    """A service cannot be reached now; the same request may work later."""

    status = "UNAVAILABLE"


class DeadlineExceeded(ExauditError):
    """The caller's time ran out, or the caller left."""

    status = "DEADLINE_EXCEEDED"


def error_for(status: str, reason: str, message: str) -> ExauditError:
    """Rebuild an error that crossed a process boundary."""
    kinds = {kind.status: kind for kind in ExauditError.__subclasses__()}
    return kinds.get(status, ExauditError)(reason, message)
