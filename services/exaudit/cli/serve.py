"""`exaudit serve`."""

import signal
import threading
from contextlib import closing
from typing import Annotated

import typer

from exaudit.cli.arguments import Device, Folder
from exaudit.cli.terminal import err


def serve(
    folder: Folder,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The gRPC port; 0 picks a free one.")] = 50051,
    device: Device = None,
) -> None:
    """Run the gRPC services."""
    from exaudit.audit.engine import Engine
    from exaudit.index.folder import ModelFolder
    from exaudit.rpc.server import Server
    from exaudit.settings import read_settings

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with closing(Engine(ModelFolder.existing(folder), read_settings(device=device))) as engine:
        server = Server(engine, host, port)
        err.print(f"Serving on {server.address}")
        stop.wait()
        server.stop()
