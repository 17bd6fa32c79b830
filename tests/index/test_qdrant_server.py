"""What is particular to an index on a Qdrant server."""

from contextlib import closing

import pytest
from qdrant_client import grpc as wire

from exaudit.corpora.generated import EXAMPLE
from exaudit.engine import Engine
from exaudit.errors import ExauditError
from exaudit.index.qdrant import server
from exaudit.index.stores import server_store
from exaudit.messages import AuditRequest, Note, ScoreRequest
from exaudit.release.folder import ModelFolder
from exaudit.release.releases import Releases
from exaudit.settings import Settings


def test_the_alias_follows_the_release_and_the_old_collection_goes(small_folder, qdrant_server):
    settings = Settings(**qdrant_server)
    folder = ModelFolder(small_folder)
    old, new = [f"{settings.qdrant_alias}_{Releases(folder, settings).rebuild().index_id}" for _ in range(2)]
    with closing(server.connect(settings)) as client:
        aliases = {alias.alias_name: alias.collection_name for alias in client.get_aliases().aliases}
        assert aliases[settings.qdrant_alias] == new
        assert not client.collection_exists(old)


def test_a_store_lists_the_collections_and_says_which_has_the_alias(qdrant_server):
    settings = Settings(**qdrant_server)
    first, second = [f"{settings.qdrant_alias}_{name}" for name in ("first", "second")]
    with closing(server_store(first, settings)) as store, closing(server_store(second, settings)) as other:
        store.create("model", 2, 1)
        other.create("model", 2, 1)
        assert {first, second} <= set(store.collections())
        assert store.aliased() is None
        other.point_alias()
        assert store.aliased() == second


def test_a_collection_is_made_with_the_cluster_settings(stand_in):
    settings = Settings(**stand_in.settings, qdrant_shards=6, qdrant_replicas=2)
    with closing(server_store("made", settings)) as store:
        store.create("model", 6200, 128)
    asked = stand_in.created["made"]
    assert asked.shard_number == 6
    assert asked.replication_factor == 2
    assert asked.write_consistency_factor == 1
    vectors = asked.vectors_config.params_map.map
    assert vectors["exemplar"].memory == wire.Memory.Cold
    assert asked.hnsw_config.m == 0
    assert vectors["key"].hnsw_config.m == 16


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda qdrant, name: qdrant.stop(), "QDRANT_UNAVAILABLE"),
        (lambda qdrant, name: setattr(qdrant, "api_key", "another"), "QDRANT_REFUSED"),
        (lambda qdrant, name: qdrant.local.delete_collection(name), "STORAGE_DAMAGED"),
        (lambda qdrant, name: qdrant.local.update_collection(name, metadata={"model_version": "x"}), "INDEX_MISMATCH"),
    ],
)
def test_a_fault_of_the_server_is_named_and_scoring_goes_on(small_folder, stand_in, fault, reason):
    settings = Settings(**stand_in.settings)
    small_folder = ModelFolder(small_folder)
    fault(stand_in, f"exaudit_{Releases(small_folder, settings).rebuild().index_id}")
    with closing(Engine(small_folder, settings)) as engine:
        with pytest.raises(ExauditError) as raised:
            engine.audit(AuditRequest(note=Note(EXAMPLE)))
        assert raised.value.reason == reason
        assert engine.score(ScoreRequest(note=Note(EXAMPLE))).labels
