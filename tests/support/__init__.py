"""Helpers that several test files share."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from exaudit.admin.moving import move_state
from exaudit.messages import Provenance
from exaudit.notes.corpus import read_corpus
from exaudit.observability.progress import no_progress
from exaudit.release.folder import ModelFolder
from exaudit.release.releases import Releases
from exaudit.settings import Settings
from exaudit_trainer.task.presets import PRESETS
from exaudit_trainer.task.task import Choices, make_task

ROOT = Path(__file__).parents[2]
EXAUDIT = [sys.executable, "-m", "exaudit"]
FEW_PRECEDENTS = 30
TINY = replace(
    PRESETS["default"],
    filters={1: 64, 3: 16, 4: 8, 5: 8},
    embedding_size=24,
    dropout=0.1,
    learning_rate=3e-2,
    base_epochs=10,
    fine_tune_epochs=5,
    least_phrase_gain=-1,
)


def train_tiny(data, out, settings=None, resume=False, folds=None, **choices):
    """Train a tiny multi-BLADE model into the folder `out`, with its index. Other keywords are `Choices`."""
    from exaudit_trainer.blade.pipeline import train_blade  # the helpers' own processes would wait for PyTorch

    choices = Choices(**{"preset": TINY} | choices)
    task = make_task(read_corpus(data, choices.seed), choices)
    return train_blade(task, out, settings or Settings(threads=1), resume, folds=folds)


def opened_with(path, **settings):
    """Return a trained folder's `ModelFolder` and settings. If those name a database, its state is moved there."""
    settings = Settings(threads=1, **settings)
    if settings.database_url:
        move_state(path, settings, remove_files=True, progress=no_progress)
    return ModelFolder(path, settings), settings


def write_jsonl(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def snapshot(folder):
    """Return a digest of each file in a folder, but for shards, which change when they are opened, and locks."""
    files = (path for path in folder.rglob("*") if path.is_file() and "shard" not in path.parts)
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files if path.suffix != ".lock"}


def copy_folder(source, target):
    """Copy a model folder. A shard's files are mostly holes, which `cp` keeps and `shutil` fills."""
    if sys.platform == "linux":
        subprocess.run(["cp", "-a", "--sparse=always", source, target], check=True)
    else:
        shutil.copytree(source, target)
    return target


def copy_with_few_precedents(source, target):
    """Make a folder with the same models and the same one released, but only the first few of the precedents."""
    original = ModelFolder(source)
    copy = ModelFolder(target)
    copy.make()
    shutil.copytree(original.bundles, copy.bundles, dirs_exist_ok=True)
    kept = original.precedents.fetch(sorted(original.precedents.numbers())[:FEW_PRECEDENTS])
    copy.precedents.record([precedent.note for precedent in kept], Provenance.TRAINED)
    released = original.release().model_version
    for version in sorted(original.model_versions(), key=lambda version: version != released):
        Releases(copy, Settings(threads=1)).add_model(version)
    return target


def program(name):
    """Return a program's path. If it is missing, skip the test, or fail it in CI, which installs them all."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=60):
    """Call `condition` until it gives a true value, and return that value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def environment(settings):
    """Return the environment variables that give these settings."""
    return {f"EXAUDIT_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def shown_ids(result):
    """Return the ids of the precedents that an audit shows."""
    return {neighbor.note_id for label in result.labels for neighbor in label.neighbors}


def shell_environment():
    """Return the environment variables, with this interpreter's `exaudit` and `python3` first on the PATH."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
