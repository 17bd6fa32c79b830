"""Callers and their rights."""

from dataclasses import dataclass
from enum import StrEnum


class Right(StrEnum):
    """What a key or a group allows. No right implies another."""

    SCORE = "score"
    """Score and audit notes. An audit then has its figures, but no precedent's words or id."""
    EXEMPLARS = "exemplars"
    """See the words and ids of precedents, which belong to other patients."""
    REVIEW = "review"
    """With SCORE: load, read, decide and export the console's queues."""
    LEAD = "lead"
    """With SCORE and REVIEW: assign notes, take them back, ask for second coding, and archive queues."""
    ADMIN = "admin"
    """Run jobs, and add and forget notes."""


@dataclass(frozen=True)
class Caller:
    name: str
    rights: frozenset[Right]
    end_user: str = ""
    """The person that the calling system says it acts for."""
    subject: str = ""
    """The identity provider's own id for the caller, if it vouched for them."""
