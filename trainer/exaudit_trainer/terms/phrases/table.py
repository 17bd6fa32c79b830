"""From training notes to a phrase table whose weights are log-odds above a floor."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from exaudit.language.tokens import Tokenizer
from exaudit.messages import LabelInfo
from exaudit.model.arrays import Bools, Floats, Ints
from exaudit.model.terms.phrases import PhraseTable, find_phrases
from exaudit.model.terms.phrases_context import Background, describe_matches
from exaudit.model.terms.phrases_rescoring import Rescorer
from exaudit.notes.corpus import partition_by_patient
from exaudit.notes.note import CodedNote, text_digest
from exaudit.observability.progress import Progress
from exaudit_trainer.task.gold import sparse_gold
from exaudit_trainer.terms.phrases.correction import train_correction
from exaudit_trainer.terms.phrases.counts import Counts, Pairs
from exaudit_trainer.terms.phrases.features import Features
from exaudit_trainer.terms.phrases.lexicon import read_lexicon
from exaudit_trainer.terms.phrases.scorer import Bags, PairScorer, train_scorer
from exaudit_trainer.terms.phrases.spelling import Spelling

FLOOR = -7.0
"""A pair with lower log-odds is not kept."""
FOLDS = 6
SCORER_NOTES = 1500
"""The scorer learns from this many notes at most, each against counts that leave out its fold."""
BAG_SIZE = 8
ALWAYS_SAMPLED_SCORE = 0.5
"""A wrong bag is always kept if its rough score reaches this. Below, its chance falls to `LEAST_CHANCE`."""
LEAST_CHANCE = 0.03
ALWAYS_SAMPLED_LOG_ODDS = -2.0
"""The same for the bags that the correction learns from."""
MIN_RIGHT_BAGS = 300
"""With fewer, a correction would learn chance, and the table has none."""
PAIRS_AT_ONCE = 200_000
STAGE = "learning phrases"


def learn_phrases(
    notes: Sequence[CodedNote], labels: Sequence[LabelInfo], tokenizer: Tokenizer, seed: int, progress: Progress
) -> PhraseTable | None:
    """Learn the phrase table. Return None if no phrase recurs with a label, so that there is nothing to learn from."""
    builder = _TableBuilder(notes, labels, tokenizer, progress)
    progress(STAGE, 0, FOLDS + 1)
    folds = np.array(partition_by_patient(notes, max(FOLDS, FOLDS * len(notes) // SCORER_NOTES), seed))
    random = np.random.default_rng(seed)
    held_out = []
    for fold in range(FOLDS):
        if 0 < np.count_nonzero(folds == fold) < len(notes):
            held_out.append(builder.hold_out(folds == fold, random))
        progress(STAGE, fold + 1, FOLDS + 1)
    table = None
    if any(fold.bags.gold.any() for fold in held_out):
        scorer = train_scorer(Bags.joined([fold.bags for fold in held_out]), seed)
        contexts = [bags for fold in held_out for bags in builder.contexts(fold, scorer, random)]
        held_out.clear()
        table, background = builder.table(scorer)
        if sum(bags.gold.sum() for bags in contexts) >= MIN_RIGHT_BAGS:
            correction = train_correction(Bags.joined(contexts), FLOOR, seed)
            table = replace(table, rescorer=Rescorer(background, correction, np.ones(len(labels), np.float32)))
    progress(STAGE, FOLDS + 1, FOLDS + 1)
    return table


@dataclass(frozen=True)
class _Fold:
    """What the other notes say of the held-out `rows`. Only the pairs whose phrases those have are kept."""

    rows: Ints
    bags: Bags
    labels: Ints
    phrases: Ints
    features: Floats
    background: Background


class _TableBuilder:
    def __init__(
        self, notes: Sequence[CodedNote], labels: Sequence[LabelInfo], tokenizer: Tokenizer, progress: Progress
    ) -> None:
        texts = [note.text for note in notes]
        # The key comes from the notes, so that the same corpus gives the same model, and two corpora share no hash.
        self._key = hashlib.blake2b(b"".join(map(text_digest, texts)), digest_size=32).digest()
        self._texts = texts
        self._tokenizer = tokenizer
        self._labels = [info.label for info in labels]
        self._gold = sparse_gold(notes, self._labels)
        self._lexicon = read_lexicon(texts, tokenizer, self._key, progress)
        self._spelling = Spelling(self._lexicon.stems, labels)

    def table(self, scorer: PairScorer) -> tuple[PhraseTable, Background]:
        """Score the pairs that all the notes give."""
        features = self._features(np.arange(self._gold.shape[0]))
        pairs = features.pairs
        chunks = _in_chunks(np.arange(len(pairs.labels)))
        log_odds = np.concatenate([scorer.log_odds(features.of(chunk)) for chunk in chunks])
        return self._table_of(pairs.labels, pairs.phrases, log_odds), features.background()

    def hold_out(self, held_out: Bools, random: np.random.Generator) -> _Fold:
        """Find pairs in the other notes, and make bags of those that each held-out note has."""
        rows = np.flatnonzero(held_out)
        features = self._features(np.flatnonzero(~held_out))
        pairs = features.pairs
        shape = (len(self._lexicon.hashes), len(self._labels))
        # The pairs are numbered from 1, since a sparse matrix would lose a 0.
        numbered = csr_array((np.arange(1, len(pairs.labels) + 1), (pairs.phrases, pairs.labels)), shape=shape)
        # This only decides which pairs are worth the scorer's time.
        rough_scores = pairs.strength * np.exp(3 * features.coverage)
        found = []
        for row in rows:
            present = numbered[self._lexicon.occurrences[[row]].indices].data - 1
            note_gold = self._gold[[row]].toarray()[0]
            found.append(_note_bags(present, note_gold, pairs, rough_scores, random))
        members, gold, weights = map(np.concatenate, zip(*found, strict=True))
        met = np.flatnonzero(self._lexicon.occurrences[rows].sum(axis=0)[pairs.phrases])
        of_met = np.concatenate([features.of(chunk) for chunk in _in_chunks(met)])
        bags = Bags(of_met[np.searchsorted(met, members)], gold, weights)
        return _Fold(rows, bags, pairs.labels[met], pairs.phrases[met], of_met, features.background())

    def contexts(self, fold: _Fold, scorer: PairScorer, random: np.random.Generator) -> Iterator[Bags]:
        """Score each held-out note as a new note would be, and yield its labels' best matches in their contexts."""
        table = self._table_of(fold.labels, fold.phrases, scorer.log_odds(fold.features))
        for row in fold.rows if len(table.hashes) else ():
            phrases = find_phrases(self._texts[row], self._tokenizer(self._texts[row]), self._key)
            labels, features = describe_matches(table.match(phrases), phrases.words, fold.background)
            gold = self._gold[[row]].toarray()[0, labels]
            odds = np.exp(features[:, 0, 0] + FLOOR - ALWAYS_SAMPLED_LOG_ODDS)
            kept, weights = _sample(gold, odds, random)
            yield Bags(features[kept], gold[kept], weights)

    def _table_of(self, labels: Ints, phrases: Ints, log_odds: Floats) -> PhraseTable:
        """Keep the pairs that are above the floor."""
        weights = log_odds - np.float32(FLOOR)
        kept = weights > 0
        distinct, positions = np.unique(phrases[kept], return_inverse=True)
        matrix = csr_array((weights[kept], (positions, labels[kept])), shape=(len(distinct), len(self._labels)))
        return PhraseTable(self._key, self._lexicon.hashes[distinct], matrix)

    def _features(self, rows: Ints) -> Features:
        return Features(Counts(self._lexicon, self._gold, rows), self._spelling)


def _in_chunks(pairs: Ints) -> list[Ints]:
    return np.array_split(pairs, 1 + len(pairs) // PAIRS_AT_ONCE)


def _note_bags(
    present: Ints, gold: Bools, pairs: Pairs, rough_scores: Floats, random: np.random.Generator
) -> tuple[Ints, Bools, Floats]:
    """Bag each label's best pairs among those `present` in one note. Return the bags' pairs, gold and weights."""
    present = present[np.lexsort((-rough_scores[present], pairs.labels[present]))]
    labels, firsts, sizes = np.unique(pairs.labels[present], return_index=True, return_counts=True)
    members = present[firsts[:, None] + np.minimum(np.arange(BAG_SIZE), sizes[:, None] - 1)]
    kept, weights = _sample(gold[labels], (rough_scores[members[:, 0]] / ALWAYS_SAMPLED_SCORE) ** 3, random)
    return members[kept], gold[labels][kept], weights


def _sample(gold: Bools, chance_if_wrong: Floats, random: np.random.Generator) -> tuple[Bools, Floats]:
    """Keep only some of the many plainly wrong bags. Return which are kept, and how many each of those stands for."""
    chance = np.where(gold, 1, chance_if_wrong.clip(LEAST_CHANCE, 1))
    kept = random.random(len(gold)) < chance
    return kept, (1 / chance[kept]).astype(np.float32)
