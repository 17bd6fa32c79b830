"""A trained model before its threshold is tuned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from exaudit.model.bundle_writer import BundleContent
from exaudit.model.vocabulary import Vocabulary
from exaudit_trainer.blade.encoder_input import EncoderInput
from exaudit_trainer.blade.encoder_network import EncoderBlade
from exaudit_trainer.blade.export import network_content
from exaudit_trainer.blade.network import MultiBlade
from exaudit_trainer.blade.rescaling import with_threshold
from exaudit_trainer.task.task import Task


@dataclass(frozen=True)
class Draft:
    task: Task
    vocabulary: Vocabulary
    network: MultiBlade
    encoder: EncoderInput | None = None
    term_parts: Mapping[str, bytes] = field(default_factory=dict)
    untouched_logit: float = 0.0
    rules: Mapping[str, bool] = field(default_factory=dict)
    """The settings that say what the model withholds."""

    def with_threshold(self, threshold: float) -> Self:
        """Take the threshold off every logit, so that 0 stays the boundary."""
        untouched_logit = self.untouched_logit - threshold if self.task.book else 0.0
        return replace(self, network=with_threshold(self.network, threshold), untouched_logit=untouched_logit)

    def content(self) -> BundleContent:
        task = self.task
        settings = task.model_settings().model_copy(update={**self.rules, "untouched_logit": self.untouched_logit})
        content = network_content(self.network, settings, self.vocabulary, task.labels)
        if self.encoder and isinstance(self.network, EncoderBlade):
            content = self.encoder.add_to(content, self.network)
        parts = {**content.parts, **self.term_parts, **(task.book.parts if task.book else {})}
        return task.with_note_digests(replace(content, parts=parts))
