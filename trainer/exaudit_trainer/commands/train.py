"""`exaudit train`: from a corpus to a bundle, precedents and an index."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from exaudit.book.opening import open_book
from exaudit.corpora.sources import gather_corpus
from exaudit.errors import InvalidInput
from exaudit.release.folder import ModelFolder
from exaudit.release.splits import Splits
from exaudit.settings import Settings
from exaudit_trainer.commands.request import ShowProgress, TrainingRequest, refuse_unused_flags
from exaudit_trainer.task.book import CompiledBook
from exaudit_trainer.task.task import make_task

if TYPE_CHECKING:
    from exaudit_trainer.common.publishing import TrainingSummary as TrainingSummary


def train(
    request: TrainingRequest,
    out: Path,
    settings: Settings,
    show_progress: ShowProgress,
    method: str = "multi-blade",
    folds: int | None = None,
    resume: bool = False,
    book: str | None = None,
    book_words: Sequence[Path] = (),
) -> "TrainingSummary":
    """Train one model into the model folder `out`."""
    refuse_unused_flags([method], folds=folds, book=book, fine_tune_epochs=request.fine_tune_epochs)
    # Only here does multi-BLADE take an encoder. In `compare`, the flag is for the one-label methods alone.
    options = (replace(request, encoder=None) if method == "multi-blade" else request).binary_options([method])
    choices = request.choices()
    if book and (choices.label or not choices.preset.phrases):
        raise InvalidInput("BAD_ARGUMENTS", "--book needs the default preset and every code; drop --preset or --label.")
    opened_book = open_book(book) if book else None
    folder = ModelFolder(out, settings)
    folder.check_usable()
    splits = Splits(folder, request.seed)
    corpus = gather_corpus(request.data, request.with_corrections, folder, splits, request.reading, request.top_labels)
    task = make_task(corpus, choices)
    if opened_book:
        task = task.with_book(CompiledBook.of(opened_book, task.language, book_words))

    # Imported last, so that a mistake above is reported without waiting for torch.
    from exaudit_trainer.binary.training import BinaryTraining, train_binary
    from exaudit_trainer.blade.pipeline import train_blade
    from exaudit_trainer.common.encoder import FrozenEncoder

    with show_progress() as progress:
        if method == "multi-blade":
            encoder = None if request.encoder is None else FrozenEncoder.load(request.encoder, settings, progress)
            trained = train_blade(task, out, settings, resume, progress, folds=folds, encoder=encoder)
        else:
            trained = train_binary(BinaryTraining(task, method, options, settings, progress), out, settings, resume)
    splits.remember({"train": corpus.train, "dev": corpus.dev, "test": corpus.left_out})
    return trained
