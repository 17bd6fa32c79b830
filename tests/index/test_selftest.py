"""The index against brute force, with a trained model."""

from exaudit.release.folder import ModelFolder
from exaudit.release.live import Indexes
from exaudit.release.releases import Releases
from exaudit.release.selftest import selftest


def test_the_live_index_passes_its_selftest_in_every_store(small_folder, any_store, monkeypatch):
    monkeypatch.setattr("exaudit.index.selftest.QUERY_NOTES", 6)
    folder = ModelFolder(small_folder)
    Releases(folder, any_store).rebuild()
    agreement = selftest(folder, Indexes(folder, any_store), any_store)
    assert agreement.passed
    assert agreement.searches > 60
