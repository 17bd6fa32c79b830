"""Turning a trained network into a bundle's content, and checking that the two agree."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from exaudit.errors import ExauditError
from exaudit.messages import LabelInfo
from exaudit.model import bundle
from exaudit.model.arrays import Floats
from exaudit.model.blade import Blade
from exaudit.model.bundle import ModelSettings
from exaudit.model.bundle_writer import BundleContent
from exaudit.model.tokenized_note import TokenizedNote
from exaudit.model.vocabulary import Vocabulary, padded
from exaudit_trainer.blade import graphs
from exaudit_trainer.blade.encoder_network import EncoderBlade, encoded_note, word_ids
from exaudit_trainer.blade.network import MultiBlade

TOLERANCE = 1e-3


def network_content(
    model: MultiBlade, settings: ModelSettings, vocabulary: Vocabulary, labels: list[LabelInfo]
) -> BundleContent:
    """Make the content of a bundle that has the network and no other term."""
    embeddings = _array(model.embeddings)
    weights = [_array(weight) for weight in model.weights]
    bias = _array(model.bias)
    token_weights, token_bias = map(_array, model.local_head.difference())
    parts = {
        bundle.POOL: graphs.pool_graph(embeddings, weights, bias),
        bundle.WINDOWS: graphs.windows_graph(embeddings, weights, bias),
        bundle.HEAD: graphs.head_graph(*map(_array, model.global_head.difference())),
    }
    return BundleContent(settings, vocabulary, labels, parts, token_weights.T, token_bias)


@torch.no_grad()
def check_export(model: MultiBlade, exported: Blade, texts: Iterable[str]) -> None:
    """Raise unless the exported model gives the pooled vector, the logits and the exemplar that PyTorch gives."""
    model.eval()
    weight, bias = model.local_head.difference()
    for text in texts:
        scored_note = exported.score_words(text)
        own_count = len(bias)
        ids = exported.bundle.vocabulary.encode(scored_note.tokens.words)
        tokenized = TokenizedNote(text, scored_note.tokens, exported.reader.read(text))
        vectors = exported.network.vectors(tokenized)
        exported_pool = exported.network.pool(ids, vectors)
        note = encoded_note(ids, vectors) if isinstance(model, EncoderBlade) else torch.from_numpy(padded(ids))
        note = note.to(weight.device)
        pooled = model.pool([note])[0][0]
        # Two windows may tie to within rounding. So the export's windows must give the module's maxima, and the
        # token scores are then compared for those windows.
        starts = torch.from_numpy(exported_pool.starts).to(weight.device)
        scores = model.token_scores(note, pooled, starts, weight.T.contiguous(), bias)
        for term in exported.sparse_terms:
            added = term.score(tokenized).between(0, own_count)
            scores[added.tokens, added.labels] += torch.from_numpy(added.values).to(scores)
        focus = scored_note.focus_tokens[:1]
        _compare("pooled vector", exported_pool.values, pooled)
        _compare("winning windows", exported_pool.values, _outputs_at(model, note, starts).relu())
        _compare("logits", scored_note.logits[:own_count], model.global_head(pooled) + scores.amax(dim=0))
        _compare("exemplar", scored_note.exemplars(focus)[0], model.exemplar(note, pooled, int(focus[0])))


def _outputs_at(model: MultiBlade, note: Tensor, starts: Tensor) -> Tensor:
    """Return each filter's output on the window that begins at its entry of `starts`."""
    if not isinstance(model, EncoderBlade):
        return _word_outputs_at(model, note, starts, first=0)
    count = len(model.encoder_bias)
    of_words = _word_outputs_at(model, word_ids(note), starts, first=count)
    return torch.cat([model.encoder_outputs_at(note, starts[:count]), of_words])


def _word_outputs_at(model: MultiBlade, ids: Tensor, starts: Tensor, first: int) -> Tensor:
    """Do the same for the filters that read word embeddings. The `first` before them have one entry each."""
    filters = model.entry_filter[first:]
    words = ids[starts[filters] + model.entry_offset[first:]]
    products = (model.embeddings[words] * torch.cat([weight.flatten(0, 1) for weight in model.weights])).sum(dim=1)
    return model.bias.index_add(0, filters - first, products)


def _compare(what: str, exported: Floats, expected: Tensor) -> None:
    if not np.allclose(exported, _array(expected), rtol=TOLERANCE, atol=TOLERANCE):
        raise export_mismatch(what)


def export_mismatch(what: str) -> ExauditError:
    return ExauditError(
        "EXPORT_MISMATCH",
        f"ONNX Runtime and PyTorch disagree on the {what}, so the model was not kept; "
        "install the versions in constraints.txt and repeat the command with --resume.",
    )


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
