"""Requests and results. Each class mirrors, field for field, a message documented in `protos/exaudit/v1`."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal


class Status(StrEnum):
    """How the model's prediction of a label compared with a precedent's codes."""

    TRUE_POSITIVE = "true_positive"
    FALSE_NEGATIVE = "false_negative"
    FALSE_POSITIVE = "false_positive"
    TRUE_NEGATIVE = "true_negative"


class Provenance(StrEnum):
    """How a precedent relates to the model. Mistakes on notes that it was trained on are rare and understate risk."""

    TRAINED = "trained"
    HELD_OUT = "held_out"
    ADDED = "added"
    OUT_OF_FOLD = "out_of_fold"


class Rule(StrEnum):
    """The decision rule that sets `predicted` in an audit. Every rule but MODEL can only withdraw a label."""

    MODEL = "model"
    EXA = "exa"
    ONLY_DB = "only_db"
    EXADR = "exadr"
    EXADR_T = "exadr_t"


class Verdict(StrEnum):
    ACCEPT = "accept"
    REVIEW = "review"
    REJECT = "reject"


class Billing(StrEnum):
    """How a code stands to the bill that an audit was given."""

    SUPPORTED = "supported"
    UNSUPPORTED = "unsupported"
    MISSING = "missing"


class OffsetUnit(StrEnum):
    CODE_POINT = "code_point"
    UTF16 = "utf16"


@dataclass(frozen=True, repr=False)
class Document:
    document_id: str = ""
    text: str = ""


@dataclass(frozen=True, repr=False)
class Note:
    text: str = ""
    note_id: str = ""
    patient_id: str = ""
    encounter_id: str = ""
    documents: tuple[Document, ...] = field(default=(), kw_only=True)
    fhir: str = field(default="", kw_only=True)


@dataclass(frozen=True, kw_only=True)
class ScoreRequest:
    note: Note = field(default_factory=Note)
    top_k: int = 0
    logit_offset: float = 0.0
    labels: tuple[str, ...] = ()
    offset_unit: OffsetUnit = OffsetUnit.CODE_POINT
    include_exemplars: bool = False
    model_version: str = ""


@dataclass(frozen=True)
class Bill:
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AuditRequest(ScoreRequest):
    rule: Rule = Rule.MODEL
    min_weight: float = 0.0
    exact: bool = False
    target_precision: float = 0.0
    bill: Bill | None = None


@dataclass(frozen=True)
class Span:
    """A half-open range of the note as it was sent, with the largest token score inside it."""

    start: int
    end: int
    text: str
    score: float
    document_id: str = ""


@dataclass(frozen=True)
class FocusTerms:
    """What each part of the model gave the focus. They add up to its score."""

    network: float = 0.0
    phrase: float = 0.0


@dataclass(frozen=True)
class Snippet:
    """A precedent's matched token, `text`, in its context."""

    before: str
    text: str
    after: str


@dataclass(frozen=True, kw_only=True)
class Neighbor:
    """The nearest precedent with one status for a label."""

    status: Status
    note_id: str = ""
    distance: float
    weight: float
    logit: float
    provenance: Provenance
    snippet: Snippet | None = None
    proved: bool = False
    """Whether it is certain that no precedent of this status is nearer."""


@dataclass(frozen=True)
class RuleResults:
    """Whether each decision rule keeps the label."""

    exa_logit: float
    exa: bool
    only_db: bool
    exadr: bool
    exadr_t: bool


@dataclass(frozen=True, kw_only=True)
class LabelInfo:
    label: str
    description: str = ""
    code: str = ""
    system: str = ""
    kind: Literal["", "diagnosis", "procedure"] = ""
    training_frequency: int = 0


@dataclass(frozen=True, kw_only=True)
class LabelResult(LabelInfo):
    """One label's score and evidence, and after an audit its neighbours."""

    logit: float
    probability: float
    predicted: bool
    focus: Span
    evidence: tuple[Span, ...] = ()
    exemplar: tuple[float, ...] = field(default=(), repr=False)
    neighbors: tuple[Neighbor, ...] = ()
    rules: RuleResults | None = None
    retired: bool = False
    focus_terms: FocusTerms = FocusTerms()
    mentions: int = 0
    verdict: Verdict | None = None
    confidence: float | None = None
    reasons: tuple[str, ...] = ()
    billing: Billing | None = None


@dataclass(frozen=True, kw_only=True)
class Guarantee:
    """With 90% confidence, accepted codes have `target_precision`, pooled over codes and notes."""

    target_precision: float
    accept_from: float | None = None
    calibration_patients: int = 0
    patients_needed: int = 0
    stale: bool = False

    def __str__(self) -> str:
        target, patients = f"{self.target_precision:.0%}", f"{self.calibration_patients:,} unseen patients"
        if self.accept_from is not None:
            promise = f"Accepted codes are at least {target} right, with 90% confidence, going by {patients}."
        elif self.patients_needed:
            fix = "add coded notes, use --folds if training did not, or lower the target"
            needed = f"at least {self.patients_needed:,}; {fix}"
            promise = f"No code is accepted: {patients} cannot show {target} precision. That takes {needed}."
        else:
            promise = f"No code is accepted: on {patients}, even the surest were not {target} right; lower the target."
        return promise + (" The index has changed since; run `exaudit index calibrate`." if self.stale else "")


@dataclass(frozen=True, kw_only=True)
class Result:
    """What `score` and `audit` return: the labels of one note, best first."""

    note_id: str = ""
    model_version: str
    truncated: bool = False
    labels: tuple[LabelResult, ...] = ()
    documents: tuple[Document, ...] = ()
    warnings: tuple[str, ...] = ()
    unknown_word_share: float = 0.0
    unlike_index: bool = False
    guarantee: Guarantee | None = None
    unknown_billed_labels: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    model_version: str
    preset: str
    exemplar_dimensions: int
    max_characters: int
    max_tokens: int
    label_count: int


@dataclass(frozen=True, kw_only=True)
class ModelSummary:
    model_version: str
    released: bool
    damaged: bool = False
    created: str = ""
    preset: str = ""
    label_count: int = 0
    exemplar_dimensions: int = 0


@dataclass(frozen=True)
class LabelCounts:
    label: str
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int


@dataclass(frozen=True, kw_only=True)
class IndexStatus:
    index_id: str
    model_version: str
    created: str
    store: str
    dimensions: int
    key_dimensions: int
    notes: int
    exemplars: int
    true_positives: int
    false_negatives: int
    false_positives: int
    pending_changes: int
    labels: tuple[LabelCounts, ...] = ()
    guarantee: Guarantee | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recorded:
    """What became of notes that were offered as precedents."""

    changed: int = 0
    unchanged: int = 0
    forgotten: int = 0


@dataclass(frozen=True)
class Erased:
    forgotten: int
    unmatched_ids: int
    removed_from_queues: int


class JobKind(StrEnum):
    REBUILD = "rebuild"
    ACTIVATE = "activate"
    ROLLBACK = "rollback"
    CATCH_UP = "catch_up"
    ADD_FILE = "add_file"
    SELFTEST = "selftest"
    CALIBRATE = "calibrate"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    kind: JobKind | None = None
    model_version: str = ""
    path: str = ""
    request_id: str = ""


@dataclass(frozen=True, kw_only=True)
class Job:
    job_id: str
    kind: JobKind
    model_version: str = ""
    path: str = ""
    state: JobState = JobState.QUEUED
    created: str = ""
    attempts: int = 0
    cancel_requested: bool = False
    stage: str = ""
    done: int = 0
    total: int = 0
    reason: str = ""
    message: str = ""

    @property
    def is_over(self) -> bool:
        return self.state not in (JobState.QUEUED, JobState.RUNNING)
