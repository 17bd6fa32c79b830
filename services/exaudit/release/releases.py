"""Changes to the indexes and the release.

An index is built beside the live one, caught up, verified, calibrated and closed, and only then does the release name
it. A crash at any point leaves the old release or the new, and running the change again goes on from its checkpoint.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from exaudit.calibration.fitting import calibrate
from exaudit.errors import Damaged, NotFound, WrongState
from exaudit.index import build
from exaudit.index.index import Index
from exaudit.messages import Guarantee
from exaudit.model.coding import CodingModel
from exaudit.model.loading import load_coding_model, load_model
from exaudit.observability.progress import Progress, no_progress
from exaudit.release.cleanup import clean_up_indexes, discard_index
from exaudit.release.folder import INDEXING, ModelFolder, Release, index_number
from exaudit.release.live import Indexes, Models
from exaudit.settings import Settings
from exaudit.storage.places import WAIT_FOREVER

PUBLISHING = "publishing"
"""The stage reported just before a swap: the last moment at which a change can be stopped."""
LINKING = "linking keys"
"""The stage in which the search graph is built. It is one long call, which reports nothing until it ends."""

_JOBS_REMEMBERED = 100


class Releases:
    def __init__(
        self,
        folder: ModelFolder,
        settings: Settings,
        progress: Progress = no_progress,
        job_id: str = "",
        index_pages: build.IndexPages = build.index_pages_here,
    ) -> None:
        """With a `job_id`, a change that this job has made already is not made again.

        `index_pages` makes the exemplars of a new index.
        """
        self._folder = folder
        self._settings = settings
        self._progress = progress
        self._job_id = job_id
        self._index_pages = index_pages

    def add_model(self, model_version: str) -> Release:
        """Index a newly trained model. The folder's first becomes the release; a later one waits to be activated."""
        with self._folder.lock(INDEXING, wait=WAIT_FOREVER):
            if not self._folder.release_file.exists():
                return self._publish(model_version, live=None, earlier_models=())
            live = self._folder.release()
            if model_version == live.model_version:
                return self._publish(model_version, live, live.earlier_models)
            self._prepare_index(model_version, live)
            return live

    def rebuild(self) -> Release:
        """Release the same model with a new index."""
        return self._change_once_per_job(lambda live: self._publish(live.model_version, live, live.earlier_models))

    def activate(self, model_version: str) -> Release:
        """Release that model, and remember the present one for a rollback."""

        def change(live: Release) -> Release:
            if model_version == live.model_version:
                return live
            return self._publish(model_version, live, (*live.earlier_models, live.model_version))

        try:
            self._folder.release()
        except (NotFound, Damaged):  # activating is also how a lost release is made again
            with self._folder.lock(INDEXING):
                return self._publish(model_version, live=None, earlier_models=())
        return self._change_once_per_job(change)

    def rollback(self) -> Release:
        """Release the model that was released before the present one."""

        def change(live: Release) -> Release:
            if not live.earlier_models:
                raise WrongState(
                    "NOTHING_TO_ROLL_BACK", "There is no earlier release to go back to; use `exaudit model activate`."
                )
            return self._publish(live.earlier_models[-1], live, live.earlier_models[:-1])

        return self._change_once_per_job(change)

    @contextmanager
    def updating_live_index(self, live: Release, indexes: Indexes, models: Models) -> Iterator[None]:
        """Let the block change the precedents, then apply the changes to the live index, if there is one.

        The index is taken first, so that nothing changes if another process holds it. The caller holds `INDEXING`.
        """
        if not live.index_id:
            yield
            return
        with (
            indexes.use(live.index_id, live.model_version) as index,
            self._folder.telling_if_overtaken(index.id, self._settings),
        ):
            index.require_writable()
            model = models.with_exemplars(live.model_version)
            yield
            build.catch_up(index, model, self._folder.precedents, self._progress)

    def recalibrate(self, indexes: Indexes) -> Guarantee:
        """Bring the live index up to date, calibrate it again, and return its default guarantee."""
        precedents = self._folder.precedents
        with self._folder.lock(INDEXING):
            live = self._folder.release()
            with indexes.use(live.index_id, live.model_version) as index:
                model = load_coding_model(self._folder.bundle(live.model_version), self._settings)
                build.catch_up(index, model, precedents, self._progress)
                calibration = calibrate(index, model, precedents, self._progress)
                return calibration.guarantee(0, index.catalogue.sequence())

    def _change_once_per_job(self, change: Callable[[Release], Release]) -> Release:
        """Make the change, unless this job made it before a crash. Then only the cleaning up is left to do."""
        with self._folder.lock(INDEXING):
            live = self._folder.release()
            if self._job_id not in live.applied_jobs:
                return change(live)
            clean_up_indexes(self._folder, live, self._settings)
            return live

    def _publish(self, model_version: str, live: Release | None, earlier_models: tuple[str, ...]) -> Release:
        """Prepare an index of the model, and put the two in the place of the `live` release."""
        applied_jobs = live.applied_jobs if live else ()
        if self._job_id:
            applied_jobs = (*applied_jobs, self._job_id)
        release = Release(
            index_id=self._prepare_index(model_version, live),
            model_version=model_version,
            earlier_models=earlier_models,
            applied_jobs=applied_jobs[-_JOBS_REMEMBERED:],
        )
        self._progress(PUBLISHING, 0, 0)
        release.write(self._folder.release_file)
        clean_up_indexes(self._folder, release, self._settings)
        return release

    def _prepare_index(self, model_version: str, live: Release | None) -> str:
        """Return the id of a current, verified index of the model, or "" if the model has no exemplars.

        It is never the live index, which goes on serving meanwhile.
        """
        if not model_version:
            raise NotFound("MODEL_NOT_FOUND", "No model was named; `exaudit model list` shows the versions.")
        model = load_model(self._folder.bundle(model_version), self._settings)
        if not isinstance(model, CodingModel):
            return ""
        if index_id := self._reusable_index(model_version, live):
            # An index can be made again from the precedents, so damage only costs the head start.
            try:
                with closing(self._folder.open_index(index_id, model_version, self._settings)) as index:
                    self._finish_index(index, model)
                    return index.id
            except (Damaged, WrongState) as error:
                if isinstance(error, WrongState) and error.reason != "INDEX_OVERTAKEN":
                    raise
            discard_index(self._folder, index_id, self._settings)
        with closing(self._create_index(model, live)) as index:
            self._finish_index(index, model)
            return index.id

    def _reusable_index(self, model_version: str, live: Release | None) -> str | None:
        """Return the id of the model's newest index. For the released model, it must be newer than the live one."""
        newer_than = index_number(live.index_id) if live and live.model_version == model_version else 0
        newest = self._folder.newest_index(model_version, self._settings)
        return newest if newest and index_number(newest) > newer_than else None

    def _create_index(self, model: CodingModel, live: Release | None) -> Index:
        projection = build.learn_projection(model, self._folder.precedents, self._progress, self._index_pages)
        index_id = self._folder.new_index_id(after=live.index_id if live else None)
        try:
            return Index.create(self._folder.indexes / index_id, model, projection, self._settings)
        except BaseException:
            discard_index(self._folder, index_id, self._settings)
            raise

    def _finish_index(self, index: Index, model: CodingModel) -> None:
        """Fill the index from its checkpoint on, build its search graph, verify it and calibrate it."""
        precedents = self._folder.precedents
        build.catch_up(index, model, precedents, self._progress, self._index_pages)
        self._progress(LINKING, 0, 1)
        index.build_graph()
        self._progress(LINKING, 1, 1)
        self._progress("verifying", 0, 1)
        build.verify(index, model, precedents)
        self._progress("verifying", 1, 1)
        calibrate(index, model, precedents, self._progress)
