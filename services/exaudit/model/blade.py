"""multi-BLADE at inference: one pass over a note gives every label's logit, focus token and exemplar."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from exaudit.errors import no_exemplars
from exaudit.metrics import stage
from exaudit.model.arrays import Floats, Ints
from exaudit.model.bundle import TOKEN_BIAS, TOKEN_WEIGHTS, Bundle
from exaudit.model.network import Network, Pooled
from exaudit.model.phrases import NO_PHRASES, PhraseScores
from exaudit.model.token_scores import Coverage, TokenHead
from exaudit.model.tokens import PADDING, UNKNOWN_ID, Tokens, padded, unknown_share
from exaudit.settings import Settings


@dataclass(frozen=True)
class Analysis:
    tokens: Tokens
    padded_ids: Ints
    pooled: Pooled
    coverage: Coverage
    phrases: PhraseScores
    global_logits: Floats
    """[C] The paper's o'."""
    focus_scores: Floats
    """[C] The largest token score."""
    focus_tokens: Ints
    """[C] The first token with that score."""

    @property
    def logits(self) -> Floats:
        return self.global_logits + self.focus_scores

    @property
    def unknown_words(self) -> int:
        return int(np.count_nonzero(self.padded_ids == UNKNOWN_ID))

    @property
    def unknown_word_share(self) -> float:
        return unknown_share(self.tokens.words, self.padded_ids[PADDING:-PADDING])


class Blade:
    """A loaded bundle. It is safe to share between threads."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        if not bundle.settings.has_exemplars:
            raise no_exemplars()
        self.bundle = bundle
        self.model_version = bundle.model_version
        self.tokenizer = bundle.settings.tokenizer
        self.threads = settings.threads
        self.labels = bundle.labels
        self.label_numbers = {info.label: number for number, info in enumerate(self.labels)}
        self._vocabulary = bundle.vocabulary
        self._phrases = bundle.phrases and bundle.phrases.expecting(bundle.vocabulary.words)
        self._network = Network(bundle, settings)
        self._token_head = TokenHead(
            bundle.array(TOKEN_WEIGHTS), bundle.array(TOKEN_BIAS), bundle.settings.filters, settings.threads
        )

    def known(self, labels: Iterable[str]) -> list[int]:
        return [self.label_numbers[label] for label in labels if label in self.label_numbers]

    def analyse(self, text: str) -> Analysis:
        with stage("tokens"):
            tokens = self.tokenizer(text)
            ids = padded(self._vocabulary.encode(tokens.words))
        with stage("convolution"):
            pooled = self._network.pool(ids)
        with stage("phrases"):
            phrases = self._phrases.score(text, tokens) if self._phrases else NO_PHRASES
        with stage("heads"):
            coverage = self._token_head.cover(pooled, len(tokens.words), phrases)
            focus_scores, focus_tokens = self._token_head.best(coverage, phrases)
            global_logits = self._network.global_logits(pooled)
        return Analysis(tokens, ids, pooled, coverage, phrases, global_logits, focus_scores, focus_tokens)

    def token_scores(self, analysis: Analysis, label: int) -> Floats:
        network, phrase = self.token_terms(analysis, label)
        return network + phrase

    def token_terms(self, analysis: Analysis, label: int) -> tuple[Floats, Floats]:
        """[N], [N] What the network and the phrases give each token."""
        network = self._token_head.scores(analysis.coverage, label)
        return network, analysis.phrases.of_label(label, len(network))

    def exemplars(self, analysis: Analysis, tokens: Ints) -> Floats:
        return self._network.exemplars(analysis.padded_ids, analysis.pooled, np.asarray(tokens, dtype=np.int64))
