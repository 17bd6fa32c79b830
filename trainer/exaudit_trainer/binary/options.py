"""The choices of InfoCal and BERT."""

from dataclasses import dataclass

DEFAULT_ENCODER = "emilyalsentzer/Bio_ClinicalBERT"


@dataclass(frozen=True, kw_only=True)
class BinaryOptions:
    keep_share: float = 0.1
    """The share of a note's words that InfoCal keeps on average, and that BERT's explanations mark."""
    guider: bool = True
    language_model: bool = False
    encoder: str | None = None
    """A folder, or a name on Hugging Face's hub. Without one, BERT has the default, and InfoCal has word2vec."""
    epochs: int | None = None
    learning_rate: float | None = None
