import gc
import io
import logging
import os
import secrets
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings as hypothesis_settings
from qdrant_client import QdrantClient

from exaudit import cli
from exaudit.corpora.generated import write_corpus
from exaudit.index.qdrant import server
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from tests.support import copy_folder, copy_with_few_precedents, train_tiny
from tests.support.processes import Postgres, Redis
from tests.support.qdrant_stand_in import QdrantStandIn

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis_settings.load_profile("seeded")

# A developer's own settings must not point the tests at their services.
for name in Settings.model_fields:
    os.environ.pop(f"EXAUDIT_{name.upper()}", None)
# The models are tiny, and two test processes share the cores.
os.environ["EXAUDIT_THREADS"] = "1"

WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "sklearn", "gensim"]))
import exaudit.cli
exaudit.cli.main()
"""
SLOW_FIXTURES = {"shared_folder", "browser", "postgres", "redis_server", "stand_in", "qdrant_server"}


def pytest_collection_modifyitems(items):
    """Mark as slow each test whose fixtures train the shared model, or start a browser or a server.

    Files with a slow test then go first, so that no worker is left with a long one at the end.
    """
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        uses_a_server = parameters.get("any_store") == "server" or parameters.get("any_state") == "postgres"
        if uses_a_server or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow_files)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from searching the imported libraries and the collected tests again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(cli.OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


def made_once(tmp_path_factory, name, make):
    """Return a path that `make` has filled. The first worker to need it makes it, and the others wait for that."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    with FileLock(root / f"{name}.lock"):
        if not (root / name).exists():
            unfinished = tmp_path_factory.mktemp(f"unfinished-{name}") / name
            make(unfinished)
            unfinished.rename(root / name)
    return root / name


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_corpus(folder, seed=1, count=240)
    return folder


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """For a test of how training runs, to which it does not matter how well the model learns."""
    folder = tmp_path_factory.mktemp("small-corpus")
    write_corpus(folder, seed=1, count=50)
    return folder


@pytest.fixture(scope="session")
def shared_folder(corpus, tmp_path_factory):
    """A trained model folder that tests copy and never change."""
    return made_once(tmp_path_factory, "trained", lambda path: train_tiny(corpus, path))


@pytest.fixture(scope="session")
def shared_book_folder(tmp_path_factory):
    """A model of the installed code book alone, made where the trainer's libraries cannot be imported.

    What the command printed lies beside it, in `printed.txt`.
    """

    def make(path):
        command = [sys.executable, "-c", WITHOUT_TORCH, "train", "--book", "icd10cm", "--out", path / "model"]
        path.mkdir()
        (path / "printed.txt").write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)

    return made_once(tmp_path_factory, "book", make) / "model"


@pytest.fixture(scope="session")
def _shared_small_folder(shared_folder, tmp_path_factory):
    return copy_with_few_precedents(shared_folder, tmp_path_factory.mktemp("small") / "model")


@pytest.fixture(scope="session")
def _trained_twice(corpus, shared_folder, tmp_path_factory):
    def train_again(path):
        train_tiny(corpus, copy_folder(shared_folder, path), seed=1)

    folder = made_once(tmp_path_factory, "twice", train_again)
    (second_version,) = set(ModelFolder(folder).model_versions()) - set(ModelFolder(shared_folder).model_versions())
    return folder, second_version


@pytest.fixture(scope="session")
def _small_trained_twice(_trained_twice, tmp_path_factory):
    folder, second_version = _trained_twice
    return copy_with_few_precedents(folder, tmp_path_factory.mktemp("small-twice") / "model"), second_version


@pytest.fixture
def folder(shared_folder, tmp_path):
    """A model folder of the test's own, with an embedded index."""
    return copy_folder(shared_folder, tmp_path / "model")


@pytest.fixture
def two_models(_trained_twice, tmp_path):
    """A model folder, and the version of its second model, which is not released."""
    folder, second_version = _trained_twice
    return copy_folder(folder, tmp_path / "model"), second_version


@pytest.fixture
def small_folder(_shared_small_folder, tmp_path):
    """Like `folder`, with so few precedents that an index is quick to build, and quick to search in the stand-in."""
    return copy_folder(_shared_small_folder, tmp_path / "model")


@pytest.fixture
def small_two_models(_small_trained_twice, tmp_path):
    """Like `two_models`, with the precedents of `small_folder`."""
    folder, second_version = _small_trained_twice
    return copy_folder(folder, tmp_path / "model"), second_version


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    """The settings of an empty PostgreSQL database."""
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def any_state(request):
    """The settings for each place that a folder's state can be in, in turn."""
    return request.getfixturevalue("database") if request.param == "postgres" else {}


@pytest.fixture
def stand_in():
    qdrant = QdrantStandIn(api_key=secrets.token_hex(8))
    yield qdrant
    qdrant.stop()


@pytest.fixture
def qdrant_server(request):
    """Settings for the server at EXAUDIT_TEST_QDRANT_URL, or else for the stand-in."""
    if not (url := os.environ.get("EXAUDIT_TEST_QDRANT_URL")):
        yield request.getfixturevalue("stand_in").settings
        return
    found = {
        "qdrant_url": url,
        "qdrant_grpc_port": os.environ.get("EXAUDIT_TEST_QDRANT_GRPC_PORT", 6334),
        "qdrant_api_key": os.environ.get("EXAUDIT_TEST_QDRANT_API_KEY"),
        "qdrant_alias": f"exaudit-test-{secrets.token_hex(4)}",
    }
    yield found
    client = server.connect(Settings(**found))
    for collection in client.get_collections().collections:
        if collection.name.startswith(found["qdrant_alias"]):
            client.delete_collection(collection.name)
    client.close()


@pytest.fixture(params=["edge", "local mode", "server"])
def any_store(request, monkeypatch):
    """Settings for each store in turn."""
    if request.param == "edge":
        return Settings(threads=1)
    if request.param == "server":
        return Settings(threads=1, **request.getfixturevalue("qdrant_server"))
    local = QdrantClient(":memory:")
    monkeypatch.setattr(local, "close", lambda: None)
    monkeypatch.setattr(server, "connect", lambda settings: local)
    return Settings(threads=1, qdrant_url="http://local-mode.invalid")


@pytest.fixture
def corpora():
    if not (path := os.environ.get("EXAUDIT_CORPORA")):
        pytest.skip("EXAUDIT_CORPORA does not name a folder of real corpora")
    return Path(path)


@dataclass
class Outcome:
    """A command's exit code, standard output and standard error."""

    code: int
    out: str
    err: str

    def refused(self, *words):
        """Assert that the command refused its input: it exited with 2, and printed one error that has the words."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert self.code == 2, self
        assert len(errors) == 1, self
        assert all(word in errors[0] for word in words), errors[0]
        return True


@pytest.fixture
def run(monkeypatch, capsys):
    """The `exaudit` command, in this process."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["exaudit", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    # A command changes the umask and the log handlers of the whole process.
    mask = os.umask(0o022)
    handlers = logging.root.handlers[:]
    yield run
    logging.root.handlers = handlers
    os.umask(mask)
