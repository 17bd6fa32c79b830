"""What a model folder holds. Nothing here opens an embedded store, so it works while a service has the index."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from exaudit.calibration.code_figures import HeldOutFigures, figures_by_code
from exaudit.calibration.stored import read_calibration
from exaudit.errors import Damaged, ExauditError, NotFound
from exaudit.index.catalogue import Catalogue, Counts
from exaudit.index.manifest import CATALOGUE, MANIFEST, IndexManifest
from exaudit.index.qdrant.store import GRAPH_FROM_POINTS, index_mismatch
from exaudit.index.stores import server_store
from exaudit.messages import Guarantee, IndexStatus, LabelCounts, ModelSummary, Status
from exaudit.model.bundle import Bundle
from exaudit.release.cleanup import collections_left_behind
from exaudit.release.folder import ModelFolder, Release
from exaudit.settings import Settings

COMMON_LABEL_NOTES = 10
"""A label is common if at least this many precedents carry it."""
MAX_ERROR_FREE_SHARE = 0.25
"""If more of the common labels than this have no error to show, the status warns of it."""


def list_models(folder: ModelFolder) -> list[ModelSummary]:
    """Summarise each model of the folder, oldest first."""
    try:
        released = folder.release().model_version
    except (NotFound, Damaged):  # this list is how one finds the model to activate
        released = None
    summaries = [_summarise(folder, version, version == released) for version in folder.model_versions()]
    return sorted(summaries, key=lambda summary: summary.created)


def _summarise(folder: ModelFolder, version: str, released: bool) -> ModelSummary:
    try:
        bundle = folder.bundle(version)
        _verify(bundle.path, files=tuple((file, _stamp(file)) for file in sorted(bundle.path.iterdir())))
        return ModelSummary(
            model_version=version,
            released=released,
            created=f"{bundle.manifest.created:%Y-%m-%dT%H:%M:%SZ}",
            preset=bundle.settings.preset,
            label_count=_count_labels(bundle.path),
            exemplar_dimensions=bundle.settings.exemplar_dimensions,
        )
    except Damaged:
        return ModelSummary(model_version=version, released=released, damaged=True)


def _stamp(file: Path) -> tuple[int, int]:
    found = file.stat()
    return found.st_ctime_ns, found.st_size


@lru_cache(maxsize=256)
def _verify(bundle_path: Path, files: Hashable) -> None:
    """Hash a bundle again only once its `files` have changed."""
    Bundle(bundle_path).verify()


@lru_cache(maxsize=256)
def _count_labels(bundle_path: Path) -> int:
    """Count a bundle's labels only once, since it never changes and a code book's take a second to list."""
    return len(Bundle(bundle_path).labels)


def index_status(folder: ModelFolder, settings: Settings) -> IndexStatus:
    """Count what the live index holds, and warn of whatever needs an administrator's attention."""
    release = folder.release()
    place = folder.live_index(release)
    manifest = IndexManifest.read(place / MANIFEST)
    catalogue = Catalogue(place / CATALOGUE)
    if manifest.model_version != release.model_version:
        raise index_mismatch(f"Index {release.index_id}", release.model_version)
    counts = catalogue.counts()
    guarantee = read_calibration(place).guarantee(0, catalogue.sequence())
    # The codes that only a code book has are listed once a precedent has them, coded or suggested.
    own = {info.label for info in folder.bundle(release.model_version).own_labels}
    listed = own.union(label for label, _ in counts.statuses)
    labels = tuple(_label_counts(label, counts) for label in counts.labels if label in listed)
    stored, server_warnings = _ask_server(folder, release, manifest, settings)
    return IndexStatus(
        index_id=release.index_id,
        model_version=manifest.model_version,
        created=f"{manifest.created:%Y-%m-%dT%H:%M:%SZ}",
        store=f"server collection {manifest.collection}" if manifest.collection else "embedded",
        dimensions=manifest.dimensions,
        key_dimensions=manifest.key_dimensions,
        notes=counts.notes,
        exemplars=counts.exemplars if stored is None else stored,
        true_positives=sum(label.true_positives for label in labels),
        false_negatives=sum(label.false_negatives for label in labels),
        false_positives=sum(label.false_positives for label in labels),
        pending_changes=folder.precedents.count_changes(catalogue.sequence()),
        labels=labels,
        guarantee=guarantee,
        warnings=(
            *server_warnings,
            *_label_warnings(labels),
            *_guarantee_warnings(guarantee),
            *_format_warnings(manifest, counts),
        ),
    )


def held_out_figures(folder: ModelFolder) -> HeldOutFigures:
    """Measure each code on the live index's held-out notes. A model with no index has none."""
    release = folder.release()
    if not release.index_id:
        return HeldOutFigures(notes=0, codes={})
    return figures_by_code(Catalogue(folder.live_index(release) / CATALOGUE).held_out_counts())


def _ask_server(
    folder: ModelFolder, release: Release, manifest: IndexManifest, settings: Settings
) -> tuple[int | None, list[str]]:
    """Return the Qdrant server's own count of the index's points, if it has one, and warnings about its collections."""
    if not (manifest.collection and manifest.suits(settings)):
        return None, []
    stored = None
    warnings = []
    try:
        if left := collections_left_behind(folder, release, settings):
            warnings.append(
                f"These collections are left behind, since another folder may use them: {', '.join(left)}. "
                "This folder neither changes nor deletes them."
            )
        with (
            folder.telling_if_overtaken(release.index_id, settings),
            closing(server_store(manifest.collection, settings)) as server,
        ):
            stored = server.count()
        folder.open_index(release.index_id, release.model_version, settings).close()
    except ExauditError as error:
        warnings.append(error.message)
    return stored, warnings


def _label_counts(label: str, counts: Counts) -> LabelCounts:
    true_positives = counts.statuses[label, Status.TRUE_POSITIVE]
    false_negatives = counts.statuses[label, Status.FALSE_NEGATIVE]
    false_positives = counts.statuses[label, Status.FALSE_POSITIVE]
    true_negatives = counts.notes - true_positives - false_negatives - false_positives
    return LabelCounts(label, true_positives, false_negatives, false_positives, true_negatives)


def _label_warnings(labels: Sequence[LabelCounts]) -> Iterator[str]:
    common = [label for label in labels if label.true_positives + label.false_negatives >= COMMON_LABEL_NOTES]
    commonest = common or labels
    error_free = sum(not (label.false_negatives or label.false_positives) for label in commonest)
    if error_free > MAX_ERROR_FREE_SHARE * len(commonest):
        yield (
            f"For {error_free:,} of the {len(commonest):,} commonest labels, the index has no error to show, "
            "so audits look surer than they are; train with --folds, or add coded notes."
        )


def _guarantee_warnings(guarantee: Guarantee) -> Iterator[str]:
    if guarantee.accept_from is None:
        yield str(guarantee)
    elif guarantee.stale:
        yield "The index has changed since it was calibrated; run `exaudit index calibrate`."


def _format_warnings(manifest: IndexManifest, counts: Counts) -> Iterator[str]:
    if manifest.format == 1 and counts.exemplars >= GRAPH_FROM_POINTS:
        yield "An index of format 1 is slower to search; upgrade any replicas, then run `exaudit index build`."
