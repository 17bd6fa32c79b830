"""Opening what a command works on: a model folder or a running service, and any workers."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from exaudit.errors import InvalidInput

if TYPE_CHECKING:
    from exaudit.admin.service import Admin
    from exaudit.batches.portable import PortableModel
    from exaudit.batches.workers import Workers
    from exaudit.engine import Engine
    from exaudit.release.folder import ModelFolder
    from exaudit.rpc.admin_client import AdminClient
    from exaudit.rpc.client import Client
    from exaudit.rpc.connection import Connection

TIMEOUT_SECONDS = 120


def open_engine(folder: Path, device: str | None = None, may_copy_index: bool = False) -> "Engine":
    from exaudit.engine import Engine
    from exaudit.release.folder import ModelFolder
    from exaudit.settings import read_settings

    settings = read_settings(device=device)
    return Engine(ModelFolder.existing(folder, settings), settings, may_copy_index=may_copy_index)


def open_folder(folder: Path) -> "ModelFolder":
    from exaudit.release.folder import ModelFolder
    from exaudit.settings import read_settings

    return ModelFolder.existing(folder, read_settings())


def open_client(address: str) -> "Client":
    from exaudit.rpc.client import Client

    return Client(_connect(address))


def open_admin(target: Path | str) -> "Admin | AdminClient":
    """Open a folder's `Admin`, or a client with the same methods if the target is a service's address."""
    if isinstance(target, Path):
        from exaudit.admin.service import Admin

        return Admin(open_engine(target))

    from exaudit.rpc.admin_client import AdminClient

    return AdminClient(_connect(target))


def open_portable(target: Path | str, device: str | None, model_version: str) -> "PortableModel":
    """Return the folder's model, or the service, in a form that workers can be sent."""
    from exaudit.batches.portable import FolderLocation, PortableModel, ServiceLocation
    from exaudit.settings import read_settings

    if isinstance(target, str):
        return PortableModel(ServiceLocation(target, read_settings().end_user, TIMEOUT_SECONDS))
    with closing(open_engine(target, device)) as engine:
        return PortableModel(FolderLocation.of(engine, model_version))


@contextmanager
def open_workers(count: int, ray: str | None, device: str | None = None) -> Iterator["Workers | None"]:
    """Yield the workers that `--workers` or `--ray` asks for, or None if this process is to do the work."""
    if count == 1 and ray is None:
        yield None
        return
    from exaudit.batches.processes import Processes
    from exaudit.batches.ray_data import RayCluster
    from exaudit.release.shard_copy import remove_abandoned_copies
    from exaudit.settings import read_settings

    settings = read_settings(device=device)
    if ray is not None and count > 1:
        raise InvalidInput("BAD_ARGUMENTS", "--ray uses all of the cluster's free CPUs; leave out --workers.")
    if ray is not None and settings.device != "cpu":
        raise InvalidInput("BAD_ARGUMENTS", "--ray runs on the cluster's CPUs; use the device cpu, or --workers.")
    try:
        with closing(Processes(count, settings.threads) if ray is None else RayCluster(ray)) as workers:
            yield workers
    finally:
        remove_abandoned_copies()  # those of workers that died


def _connect(address: str) -> "Connection":
    from exaudit.rpc.connection import Connection
    from exaudit.settings import read_settings

    return Connection(address, read_settings(), TIMEOUT_SECONDS)
