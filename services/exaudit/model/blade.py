"""multi-BLADE at inference. One pass over a note gives every label's logit, focus token and exemplar."""

from functools import partial

import numpy as np

from exaudit.model.bundle import Bundle
from exaudit.model.coding import CodingModel
from exaudit.model.scored_note import ScoredNote
from exaudit.model.terms.network import NetworkTerm
from exaudit.model.terms.scores import NO_SCORES, add_sparse
from exaudit.model.tokenized_note import TokenizedNote
from exaudit.model.vocabulary import PADDING_ID, UNKNOWN_ID, unknown_share
from exaudit.observability.metrics import stage
from exaudit.settings import Settings


class Blade(CodingModel):
    """A token's score is the sum of the network's term and of each sparse term that the bundle has."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        super().__init__(bundle, settings)
        self.network = NetworkTerm(bundle, settings)
        self._vocabulary = bundle.vocabulary
        blank = self.network.score(self.network.pool(np.array([PADDING_ID])), 1, NO_SCORES)
        self._blank_logits = np.concatenate([blank.global_logits + blank.focus_scores, self._untouched_logits])

    def score_tokens(self, note: TokenizedNote) -> ScoredNote:
        vectors = self.network.vectors(note)
        with stage("convolution"):
            ids = self._vocabulary.encode(note.tokens.words)
            pooled = self.network.pool(ids, vectors)
        sparse = self._score_sparse_terms(note)
        with stage("heads"):
            others = add_sparse([scores for _, scores in sparse])
            network = self.network.score(pooled, len(ids), others.between(0, self._own_count))
            book_scores, book_tokens = self._focus_of_book_codes(others)
        global_logits = np.concatenate([network.global_logits, self._untouched_logits])
        focus_scores = np.concatenate([network.focus_scores, book_scores])
        return ScoredNote(
            tokens=note.tokens,
            logits=global_logits + focus_scores,
            global_logits=global_logits,
            focus_tokens=np.concatenate([network.focus_tokens, book_tokens]),
            focus_scores=focus_scores,
            terms=[(self.network.name, network), *sparse],
            is_known=ids != UNKNOWN_ID,
            blank_logits=self._blank_logits,
            unknown_word_share=unknown_share(note.tokens.words, ids != UNKNOWN_ID),
            exemplars=partial(self.network.exemplars, ids, vectors, pooled),
        )
