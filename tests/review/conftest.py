"""A team's queue, on a model that needs no training."""

from contextlib import closing

import pytest

from exaudit.engine import Engine
from tests.review.coding import review_service
from tests.support import copy_folder, opened_with
from tests.support.keyword_model import make_keyword_model


@pytest.fixture(scope="session")
def _keyword_folder(tmp_path_factory):
    return make_keyword_model(tmp_path_factory.mktemp("keywords") / "model")


@pytest.fixture
def shared(_keyword_folder, any_state, tmp_path):
    """A review service that several people use."""
    folder = copy_folder(_keyword_folder, tmp_path / "model")
    with closing(Engine(*opened_with(folder, **any_state))) as engine:
        yield review_service(engine)
