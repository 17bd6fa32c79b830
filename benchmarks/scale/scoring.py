"""Time scoring beside plain PyTorch, which makes a dense decomposition of the same model."""

import numpy as np
import torch
from torch.nn import functional

from benchmarks.bundle_weights import convolution_of, graph_weights
from benchmarks.scale.measuring import report, time_in_turns
from benchmarks.scale.sizes import Workload
from exaudit.messages import Note, ScoreRequest
from exaudit.model.blade import Blade
from exaudit.model.bundle import HEAD, TOKEN_BIAS, TOKEN_WEIGHTS
from exaudit.model.scoring import score
from exaudit.model.tokenized_note import TokenizedNote
from exaudit.model.vocabulary import padded
from exaudit.settings import Settings
from tests.support.plain_blade import plain_coverage

NOTES = 200
PLAIN_NOTES = 20


@torch.inference_mode()
def measure(workload: Workload) -> None:
    settings = Settings()
    torch.set_num_threads(settings.threads)
    notes = workload.notes("scored", NOTES)
    bundle = workload.bundle()
    model = Blade(bundle, settings)
    convolution = convolution_of(bundle)
    global_weights, global_bias = graph_weights(bundle, HEAD)
    token_weights = torch.from_numpy(bundle.array(TOKEN_WEIGHTS).T.copy())
    token_bias = torch.from_numpy(bundle.array(TOKEN_BIAS))

    def plain_logits(note: Note) -> torch.Tensor:
        tokens = model.tokenizer(note.text)
        ids = padded(bundle.vocabulary.encode(tokens.words))
        pooled, coverage = plain_coverage(convolution, torch.from_numpy(ids))
        scores = functional.linear(coverage, token_weights, token_bias)
        for term in model.sparse_terms:
            added = term.score(TokenizedNote(note.text, tokens))
            scores[added.tokens, added.labels] += torch.from_numpy(added.values)
        return functional.linear(pooled, global_weights, global_bias) + scores.amax(dim=0)

    def our_reply(note: Note) -> object:
        return score(model, ScoreRequest(note=note, top_k=workload.size.codes))

    ours, plain = time_in_turns((our_reply, notes), (plain_logits, notes[:PLAIN_NOTES]))
    # The plain way reads no assertions, so its logits are compared with ours before any is withheld.
    scored_note = model.score_words(notes[0].text)
    difference = np.abs(plain_logits(notes[0]).numpy() - scored_note.logits).max()
    report(
        f"Score, {workload.size.labels:,} labels",
        f"exaudit {ours}",
        f"PyTorch {plain}",
        f"{plain.median / ours.median:.1f} times as fast",
        f"{len(set(scored_note.tokens.words)):,} distinct tokens in the first note",
        f"its logits differ by {difference:.0e}",
    )
