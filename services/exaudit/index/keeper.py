"""Changes to the indexes and the release.

An index is built beside the live one, caught up, verified and closed, and only then does the release name it. A
crash at any point leaves the old release or the new, and running the change again goes on from its checkpoint.
"""

from contextlib import closing, suppress

from exaudit.errors import Damaged, ExauditError, NotFound, WrongState
from exaudit.index import build
from exaudit.index.folder import ModelFolder, Release, index_number
from exaudit.index.index import Index, destroy_index, server_store
from exaudit.model.blade import Blade
from exaudit.progress import Progress, no_progress
from exaudit.settings import Settings

_LOCK = "indexing"


class Keeper:
    def __init__(self, folder: ModelFolder, settings: Settings, progress: Progress = no_progress) -> None:
        self._folder, self._settings, self._progress = folder, settings, progress

    def admit(self, model_version: str) -> Release:
        """Index a newly trained model. The folder's first becomes the release; a later one waits to be activated."""
        with self._folder.lock(_LOCK, wait=-1):
            if not self._folder.release_file.exists():
                return self._swap(Release(model_version=model_version, index_id=self._prepare(model_version)))
            release = self._folder.release()
            index_id = self._prepare(model_version, live=release)
            if model_version == release.model_version:
                return self._swap(release.model_copy(update={"index_id": index_id}))
            return release

    def rebuild(self) -> Release:
        with self._folder.lock(_LOCK):
            release = self._folder.release()
            return self._swap(release.model_copy(update={"index_id": self._prepare(release.model_version, release)}))

    def activate(self, model_version: str) -> Release:
        with self._folder.lock(_LOCK):
            try:
                release = self._folder.release()
            except (NotFound, Damaged):  # activating is also how a lost release is made again
                return self._swap(Release(model_version=model_version, index_id=self._prepare(model_version)))
            if model_version == release.model_version:
                return release
            return self._change_model(release, model_version, (*release.earlier_models, release.model_version))

    def rollback(self) -> Release:
        with self._folder.lock(_LOCK):
            release = self._folder.release()
            if not release.earlier_models:
                raise WrongState(
                    "NOTHING_TO_ROLL_BACK", "No model was released before this one; use `exaudit model activate`."
                )
            return self._change_model(release, release.earlier_models[-1], release.earlier_models[:-1])

    def _change_model(self, release: Release, model_version: str, earlier: tuple[str, ...]) -> Release:
        index_id = self._prepare(model_version, release)
        return self._swap(Release(model_version=model_version, index_id=index_id, earlier_models=earlier))

    def _prepare(self, model_version: str, live: Release | None = None) -> str:
        """The id of a current, verified index of the model, other than the live one."""
        model = Blade(self._folder.bundle(model_version), self._settings)
        if index_id := self._reusable_index(model_version, live):
            # What is derived can be made again, so damage only costs the head start.
            with suppress(Damaged), closing(self._open(index_id, model_version)) as index:
                return self._complete(index, model)
        projection = build.learn_projection(model, self._folder.precedents, self._progress)
        path = self._folder.indexes / self._folder.new_index_id(after=live.index_id if live else None)
        try:
            index = Index.create(path, model, projection, self._settings)
        except BaseException:
            self._discard(path.name)
            raise
        with closing(index):
            return self._complete(index, model)

    def _reusable_index(self, model_version: str, live: Release | None) -> str | None:
        newer_than = index_number(live.index_id) if live and live.model_version == model_version else 0
        newest = self._folder.newest_index(model_version, self._settings)
        return newest if newest and index_number(newest) > newer_than else None

    def _open(self, index_id: str, model_version: str) -> Index:
        return Index.open(self._folder.indexes / index_id, model_version, self._settings)

    def _complete(self, index: Index, model: Blade) -> str:
        build.catch_up(index, model, self._folder.precedents, self._progress)
        self._progress("verifying", 0, 1)
        build.verify(index, model, self._folder.precedents)
        self._progress("verifying", 1, 1)
        return index.id

    def _swap(self, release: Release) -> Release:
        release.write(self._folder.release_file)
        self._tidy(release)
        return release

    def _tidy(self, release: Release) -> None:
        """Move the alias, and keep one index for each model. Whatever fails here is tried again at the next change."""
        manifests = self._folder.index_manifests()
        live = manifests.get(release.index_id)
        if live and live.collection:
            with suppress(ExauditError), closing(server_store(live.collection, self._settings)) as server:
                server.point_alias(self._settings.qdrant_alias)
        kept = {manifest.model_version: index_id for index_id, manifest in manifests.items() if manifest}
        kept[release.model_version] = release.index_id
        for index_id in manifests.keys() - kept.values():
            self._discard(index_id)

    def _discard(self, index_id: str) -> None:
        with suppress(ExauditError, OSError):
            destroy_index(self._folder.indexes / index_id, self._folder.index_manifests().get(index_id), self._settings)
