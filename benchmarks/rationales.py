"""Compare variants of InfoCal with logistic regression on one label, with 95% intervals and processor times."""

import argparse
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from exaudit.cli.terminal import print_table
from exaudit.model.arrays import Floats, Ints
from exaudit.model.base import Model
from exaudit.model.bundle_writer import write_bundle
from exaudit.model.loading import load_model
from exaudit.notes.corpus import read_corpus, read_test
from exaudit.notes.note import CodedNote
from exaudit.observability.progress import no_progress
from exaudit.settings import read_settings
from exaudit_trainer.binary.options import BinaryOptions
from exaudit_trainer.binary.training import BinaryTraining
from exaudit_trainer.common.devices import prepare_torch
from exaudit_trainer.common.metrics import ratio
from exaudit_trainer.evaluation.binary_comparison import auc_draws
from exaudit_trainer.evaluation.bootstrap import Draws, Interval, resample
from exaudit_trainer.evaluation.explanations import Explanation
from exaudit_trainer.rivals.bag_of_words import train_bag_of_words
from exaudit_trainer.task.presets import find_preset
from exaudit_trainer.task.task import Choices, make_task

VARIANTS = {
    "infocal": BinaryOptions(),
    "no-guider": BinaryOptions(guider=False),
    "language-model": BinaryOptions(language_model=True),
    "no-guider-language-model": BinaryOptions(guider=False, language_model=True),
}
COLUMNS = ["method", "AUC", "over logistic", "words kept", "marked, over random", "training, s", "a note, ms"]


def explain(model: Model, notes: Sequence[CodedNote], label: str) -> tuple[Floats, list[Explanation]]:
    """Return each note's logit and its rationale."""
    logits = []
    rationales = []
    for note in notes:
        scored_note = model.score_text(note.text)
        assert scored_note.rationale is not None, "InfoCal always chooses a rationale"
        logits.append(scored_note.logits)
        rationales.append(Explanation(note, label, scored_note.tokens.spans, scored_note.rationale))
    return np.concatenate(logits), rationales


def marked_draws(rationales: Sequence[Explanation], weights: Ints) -> Draws:
    """Return, for each resample, how many times likelier people were to mark a kept word than a random one."""
    marked = [(rationale.chosen & rationale.marked).sum() for rationale in rationales]
    by_chance = [rationale.chosen.sum() * rationale.marked.mean() for rationale in rationales]
    return ratio(weights @ marked, weights @ by_chance)


def with_interval(draws: Draws, digits: int = 3) -> str:
    interval = Interval.of(draws)
    return f"{interval.value:.{digits}f} ({interval.low:.{digits}f} to {interval.high:.{digits}f})"


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("label")
    parser.add_argument("--keep-share", type=float, default=BinaryOptions.keep_share)
    parser.add_argument("--encoder", help="Train InfoCal over this encoder, in place of word2vec.")
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="May be repeated. The default is all.")
    parser.add_argument("--dev", action="store_true", help="Measure on dev, and leave the test notes unread.")
    return parser.parse_args()


def main() -> None:
    arguments = read_arguments()
    settings = read_settings()
    prepare_torch(settings)
    corpus = read_corpus(arguments.data, seed=0)
    task = make_task(corpus, Choices(find_preset("default"), label=arguments.label))
    notes = corpus.dev if arguments.dev else read_test(arguments.data)
    gold = task.gold(notes)[:, 0]
    weights = resample(notes, seed=0)

    logistic = train_bag_of_words("logistic", task, settings.threads)
    logistic_aucs = auc_draws(gold, logistic.predict(notes).logits[:, 0], weights)
    rows: list[list[object]] = [["logistic", with_interval(logistic_aucs), "", "", "", "", ""]]
    for name in arguments.variant or VARIANTS:
        options = replace(VARIANTS[name], keep_share=arguments.keep_share, encoder=arguments.encoder)
        with tempfile.TemporaryDirectory() as work:
            started = time.process_time()
            trained = BinaryTraining(task, "infocal", options, settings, no_progress).run(Path(work), resume=False)
            training_seconds = time.process_time() - started
            model = load_model(write_bundle(Path(work), trained.content), settings)
            started = time.process_time()
            logits, rationales = explain(model, notes, arguments.label)
            note_seconds = (time.process_time() - started) / len(notes)
        aucs = auc_draws(gold, logits, weights)
        kept_share = float(np.concatenate([rationale.chosen for rationale in rationales]).mean())
        has_marks = any(rationale.marked.any() for rationale in rationales)
        marked = with_interval(marked_draws(rationales, weights), digits=2) if has_marks else ""
        figures = [with_interval(aucs), with_interval(aucs - logistic_aucs), kept_share, marked]
        rows.append([name, *figures, round(training_seconds), f"{1000 * note_seconds:.1f}"])
    print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
