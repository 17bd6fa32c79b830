import pytest

from exaudit.messages import Provenance
from exaudit.notes.note import CodedNote
from exaudit.release.folder import ModelFolder
from tests.support import copy_folder
from tests.support.keyword_model import make_keyword_model


@pytest.fixture(scope="package")
def _shared_keywords(tmp_path_factory):
    return make_keyword_model(tmp_path_factory.mktemp("keywords") / "model")


@pytest.fixture
def keywords(_shared_keywords, tmp_path):
    """A keyword model's folder of the test's own, with an embedded index."""
    return copy_folder(_shared_keywords, tmp_path / "keywords")


@pytest.fixture
def two_pages(keywords):
    """The same folder, with enough precedents that a build has more than one task."""
    notes = [CodedNote(f"The patient has {'a ' * day}fever.", f"day-{day}", labels=("R50.9",)) for day in range(70)]
    ModelFolder(keywords).precedents.record(notes, Provenance.TRAINED)
    return keywords
