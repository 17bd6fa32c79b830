"""From a label's token scores to spans of the note's documents."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

import numpy as np

from exaudit.messages import Note, Span
from exaudit.model.arrays import Bools, Floats
from exaudit.model.tokens import Tokens
from exaudit.notes.note import DOCUMENT_BREAK

MENTION_SHARE = 0.7


def count_mentions(scores: Floats) -> int:
    """The runs of tokens that score nearly as much as the focus. Unlike evidence, they ignore the threshold."""
    strong = (scores > 0) & (scores >= MENTION_SHARE * scores.max())
    return int(np.count_nonzero(np.diff(strong, prepend=False) & strong))


class Spans:
    def __init__(self, note: Note, tokens: Tokens) -> None:
        self._tokens, self._named = tokens.spans, bool(note.documents)
        self._starts = [0, *accumulate(len(one.text) + len(DOCUMENT_BREAK) for one in note.documents[:-1])]
        self._opens_document = np.zeros(len(tokens.spans) + 1, dtype=bool)
        self._opens_document[[bisect_left(tokens.spans, (start,)) for start in self._starts]] = True

    def of_tokens(self, first: int, last: int, score: np.float32) -> Span:
        start, end = self._tokens[first][0], self._tokens[last][1]
        position = bisect_right(self._starts, start) - 1
        origin = self._starts[position]
        return Span(start - origin, end - origin, "", float(score), str(position) if self._named else "")

    def evidence(self, scores: Floats, global_logit: np.float32) -> tuple[Span, ...]:
        """The tokens that speak for a label, and would each carry it alone."""
        return self.runs((scores > 0) & (global_logit + scores > 0), scores)

    def runs(self, chosen: Bools, scores: Floats) -> tuple[Span, ...]:
        """Of neighbouring chosen tokens in one document; strongest first."""
        counts = np.append(chosen, False)
        continues = counts & np.roll(counts, 1) & ~self._opens_document
        firsts, lasts = np.flatnonzero(counts & ~continues), np.flatnonzero(counts & ~np.roll(continues, -1))
        runs = (
            self.of_tokens(a, b, scores[a : b + 1].max()) for a, b in zip(firsts.tolist(), lasts.tolist(), strict=True)
        )
        return tuple(sorted(runs, key=lambda span: -span.score))
