"""What a model folder holds. Nothing here opens a store, so it works while a server has the index."""

from exaudit.errors import Damaged, NotFound
from exaudit.index.folder import ModelFolder
from exaudit.index.index import LEDGER, MANIFEST, IndexManifest
from exaudit.index.ledger import Ledger
from exaudit.index.store import index_mismatch
from exaudit.messages import IndexStatus, ModelSummary, Status


def list_models(folder: ModelFolder) -> list[ModelSummary]:
    """Oldest first."""
    try:
        released = folder.release().model_version
    except (NotFound, Damaged):  # this list is how one finds the model to activate
        released = None
    summaries = [_summarise(folder, version, version == released) for version in folder.model_versions()]
    return sorted(summaries, key=lambda summary: summary.created)


def _summarise(folder: ModelFolder, version: str, released: bool) -> ModelSummary:
    try:
        bundle = folder.bundle(version)
        bundle.verify()
        return ModelSummary(
            model_version=version,
            released=released,
            created=f"{bundle.manifest.created:%Y-%m-%dT%H:%M:%SZ}",
            preset=bundle.settings.preset,
            label_count=len(bundle.labels),
            exemplar_dimensions=bundle.settings.exemplar_dimensions,
        )
    except Damaged:
        return ModelSummary(model_version=version, released=released, damaged=True)


def index_status(folder: ModelFolder) -> IndexStatus:
    release = folder.release()
    path = folder.indexes / release.index_id
    manifest, ledger = IndexManifest.read(path / MANIFEST), Ledger(path / LEDGER)
    if manifest.model_version != release.model_version:
        raise index_mismatch(f"Index {release.index_id}", release.model_version)
    counts = ledger.counts()
    return IndexStatus(
        index_id=release.index_id,
        model_version=manifest.model_version,
        created=f"{manifest.created:%Y-%m-%dT%H:%M:%SZ}",
        store=f"server collection {manifest.collection}" if manifest.collection else "embedded",
        dimensions=manifest.dimensions,
        key_dimensions=manifest.key_dimensions,
        notes=counts.notes,
        exemplars=counts.exemplars,
        true_positives=counts.statuses[Status.TRUE_POSITIVE],
        false_negatives=counts.statuses[Status.FALSE_NEGATIVE],
        false_positives=counts.statuses[Status.FALSE_POSITIVE],
        pending_changes=folder.precedents.count_changes(ledger.sequence()),
    )
