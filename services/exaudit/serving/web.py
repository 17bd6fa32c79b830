"""The HTTP listener of the console, on a thread of its own."""

import ssl
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI

from exaudit.access.authenticator import Authenticator
from exaudit.access.capacity import Gate
from exaudit.access.gated_engine import GatedEngine
from exaudit.access.session_store import SessionStore
from exaudit.access.sessions import Sessions
from exaudit.access.trail import Trail
from exaudit.admin.service import Admin
from exaudit.console.app import make_app
from exaudit.console.dependencies import ConsoleServices
from exaudit.console.uploads import drop_old_uploads
from exaudit.engine import Engine
from exaudit.errors import WrongState
from exaudit.review.released_model import ReleasedModel
from exaudit.review.service import ReviewService
from exaudit.serving.http_protocol import protocol_for
from exaudit.serving.listener import Listener
from exaudit.serving.options import Listen
from exaudit.serving.services import COMPUTING_PLACES
from exaudit.settings import Settings

if TYPE_CHECKING:
    from exaudit.access.oidc.code_flow import CodeFlow

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Web:
    def __init__(
        self, engine: Engine, trail: Trail, authenticator: Authenticator, listen: Listen, max_connections: int
    ) -> None:
        settings = engine.settings
        self._services = _console_services(engine, trail, authenticator)
        hosts = [*_LOOPBACK_NAMES, listen.host, *settings.http_hosts.replace(",", " ").split()]
        self._socket = _bind(listen, max_connections, settings.idle_seconds)
        self._server = uvicorn.Server(_uvicorn_config(make_app(self._services, hosts), self._socket, settings))
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), name="console")
        scheme = "https" if settings.tls_cert else "http"
        port = self._socket.getsockname()[1]
        self.url = f"{scheme}://{listen.address(port)}"

    def start(self) -> None:
        # A console that was killed leaves its uploads behind. Another replica's are locked, and stay.
        drop_old_uploads(self._services.folder)
        self._services.reviews.start()
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._services.reviews.stop()
        self._thread.join()

    def close(self) -> None:
        self._socket.close()


def _console_services(engine: Engine, trail: Trail, authenticator: Authenticator) -> ConsoleServices:
    gate = Gate("console", engine.settings.concurrency or COMPUTING_PLACES, engine.settings.queue_size)
    gated = GatedEngine(engine, gate, trail)
    model = ReleasedModel(engine.folder)
    admin = Admin(engine)
    return ConsoleServices(
        folder=engine.folder,
        engine=gated,
        model=model,
        reviews=ReviewService(gated, model, admin.add_notes),
        admin=admin,
        sessions=Sessions(authenticator, SessionStore(engine.folder), engine.settings.session_idle_seconds),
        code_flow=_code_flow(authenticator, engine.settings),
    )


def _code_flow(authenticator: Authenticator, settings: Settings) -> "CodeFlow | None":
    if authenticator.tokens is None or not settings.oidc_client_id:
        return None
    from exaudit.access.oidc.code_flow import CodeFlow  # without a provider, its libraries need not be in memory

    return CodeFlow(authenticator.tokens, settings)


def _uvicorn_config(app: FastAPI, listener: Listener, settings: Settings) -> uvicorn.Config:
    async def drop_idle() -> None:
        listener.drop_idle()

    return uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        loop="asyncio",  # uvloop, if it is installed, would not accept through the listener
        http=protocol_for(listener),
        callback_notify=drop_idle,
        timeout_notify=0,  # uvicorn then calls it every second
        timeout_graceful_shutdown=settings.drain_seconds,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        ssl_ca_certs=settings.tls_client_ca and str(settings.tls_client_ca),
        ssl_cert_reqs=ssl.CERT_REQUIRED if settings.tls_client_ca else ssl.CERT_NONE,
    )


def _bind(listen: Listen, max_connections: int, idle_seconds: float) -> Listener:
    """Listen on the first of the console's ports that is free."""
    for port in listen.http_ports:
        with suppress(OSError):
            return Listener(listen.host, port, max_connections, idle_seconds)
    raise WrongState("PORT_IN_USE", f"Cannot listen on {listen.address(port)}; choose another --http-port or --host.")
