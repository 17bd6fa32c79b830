"""One server process."""

import ipaddress
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Self

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from exaudit.access.authenticator import Authenticator
from exaudit.access.keys import Keys
from exaudit.access.trail import Trail, open_trail
from exaudit.admin.jobs.worker import Worker
from exaudit.admin.service import Admin
from exaudit.engine import Engine
from exaudit.errors import DeadlineExceeded, InvalidInput, Overloaded, Unavailable, WrongState
from exaudit.observability.logs import fields
from exaudit.release.folder import ModelFolder
from exaudit.rpc.guard import Guard
from exaudit.rpc.labels import start_series_at_zero
from exaudit.rpc.streams import StreamSlots
from exaudit.rpc.transport import MAX_REQUEST_BYTES, server_credentials
from exaudit.serving.health import Health
from exaudit.serving.monitoring import Monitoring
from exaudit.serving.open_files import connection_limits
from exaudit.serving.options import Listen, Role
from exaudit.serving.remote_inference import RemoteInference
from exaudit.serving.services import Service, audit_service, index_service, inference_service
from exaudit.settings import Settings

if TYPE_CHECKING:
    from exaudit.serving.web import Web

SPARE_THREADS = 8
"""These are for health checks and refusals, which must find a thread when every other is taken."""
BACKLOG = 1024
"""How many calls grpcio may hold before a thread has looked at them. Its own queue has no bound."""
HANDSHAKE_SECONDS = 10
_log = logging.getLogger(__name__)


class Server:
    """Serves from entering a `with` block, and drains on leaving it."""

    def __init__(self, folder: ModelFolder, settings: Settings, role: Role, listen: Listen) -> None:
        self._folder = folder
        self._settings = settings
        self._role = role
        self._listen = listen
        self._authenticator = Authenticator(Keys(folder), settings)
        self._draining = threading.Event()
        self._worker: Worker | None = None
        self._web: Web | None = None

    def __enter__(self) -> Self:
        credentials = server_credentials(self._settings)
        self._check_exposure(encrypted=credentials is not None)
        self._check_role()
        self._limits = connection_limits()
        with ExitStack() as self._resources:
            services = self._make_services()
            self._health = Health(services, self._draining)
            for error in self._health.check_all():
                # A service that it needs may come up later. Anything else needs a person, who is here now.
                if not isinstance(error, Unavailable | DeadlineExceeded | Overloaded):
                    raise error
            self._server = self._make_grpc_server(services)
            self.address = self._bind(credentials)
            metrics_port = self._start_monitoring()
            self._resources = self._resources.pop_all()  # nothing failed, so they stay open until the end
        started = {"address": self.address, "role": self._role, "metrics_port": metrics_port}
        self._server.start()
        self._health.start()
        if self._worker:
            self._worker.start()
        if self._web:
            self._web.start()
            started["console"] = self._web.url
        _log.info("Serving", extra=fields(**started))
        return self

    def __exit__(self, *exception: object) -> None:
        _log.info("Draining")
        self._draining.set()
        self._health.stop()
        stopped = self._server.stop(grace=self._settings.drain_seconds)
        if self._web:
            self._web.stop()
        if self._worker:
            self._worker.stop()
        stopped.wait()
        self._health.join()
        self._resources.close()

    def _check_exposure(self, encrypted: bool) -> None:
        """Refuse to listen beyond loopback with no authentication, and warn of doing so with no encryption."""
        self._authenticator.keys.all()  # a damaged file of keys is reported now, and not at the first call
        if _is_loopback(self._listen.host):
            return
        knows_callers = self._authenticator.is_required() or self._settings.tls_client_ca
        if not (knows_callers or self._listen.allow_unauthenticated):
            raise WrongState(
                "UNAUTHENTICATED_LISTENER",
                "Beyond loopback, anyone could read patients' text; make a key with `exaudit keys create`, "
                "set EXAUDIT_OIDC_ISSUER or EXAUDIT_TLS_CLIENT_CA, or pass --allow-unauthenticated.",
            )
        if not encrypted:
            _log.warning("Notes and keys cross the network unencrypted; set EXAUDIT_TLS_CERT and EXAUDIT_TLS_KEY")

    def _check_role(self) -> None:
        if self._role not in (Role.ALL, Role.INFERENCE) and not self._settings.qdrant_url:
            raise InvalidInput(
                "BAD_SETTING", "Processes cannot share an embedded index; set EXAUDIT_QDRANT_URL, or use --role all."
            )
        if self._role == Role.AUDIT and not (self._settings.trail_dir or self._folder.has_database):
            raise InvalidInput(
                "BAD_SETTING", "The audit role only reads the model folder; set EXAUDIT_TRAIL_DIR for its access trail."
            )

    def _make_services(self) -> list[Service]:
        role = self._role
        settings = self._settings
        calls_inference = role in (Role.AUDIT, Role.CONSOLE)
        remote = self._resources.enter_context(closing(RemoteInference(settings))) if calls_inference else None
        engine = Engine(self._folder, settings, remote.score if remote else None)
        self._resources.callback(engine.close)
        services = []
        if role in (Role.ALL, Role.INFERENCE):
            services.append(inference_service(engine))
        if role == Role.ALL or calls_inference:
            trail = open_trail(self._folder, settings)
            services.append(audit_service(engine, trail, remote))
            if role != Role.AUDIT and self._listen.http_ports:
                self._web = self._resources.enter_context(closing(self._make_web(engine, trail)))
        if role in (Role.ALL, Role.WORKER):
            admin = Admin(engine)
            services.append(index_service(admin, self._draining))
            self._worker = Worker(engine, admin.queue)
        return services

    def _make_web(self, engine: Engine, trail: Trail) -> "Web":
        from exaudit.serving.web import Web  # the other roles need no web framework in memory

        return Web(engine, trail, self._authenticator, self._listen, self._limits.console)

    def _make_grpc_server(self, services: list[Service]) -> grpc.Server:
        threads = sum(service.threads for service in services) + self._settings.max_streams + SPARE_THREADS
        streams = StreamSlots(self._settings.max_streams, self._settings.idle_seconds)
        server = grpc.server(
            self._resources.enter_context(ThreadPoolExecutor(threads)),
            interceptors=[Guard(self._authenticator, streams)],
            options=list(_grpc_options(self._settings, self._limits.grpc).items()),
            maximum_concurrent_rpcs=threads + BACKLOG,
        )
        for service in services:
            service.add_to(server)
            start_series_at_zero(service.descriptor)
        health_pb2_grpc.add_HealthServicer_to_server(self._health.servicer, server)
        names = [service.descriptor.full_name for service in services]
        reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        return server

    def _bind(self, credentials: grpc.ServerCredentials | None) -> str:
        wanted = self._listen.address(self._listen.port)
        try:
            if credentials:
                port = self._server.add_secure_port(wanted, credentials)
            else:
                port = self._server.add_insecure_port(wanted)
        except RuntimeError:
            raise WrongState("PORT_IN_USE", f"Cannot listen on {wanted}; choose another --port or --host.") from None
        return self._listen.address(port)

    def _start_monitoring(self) -> int | None:
        if self._listen.metrics_port is None:
            return None
        monitoring = Monitoring(
            self._listen.host,
            self._listen.metrics_port,
            self._health.is_ready,
            self._limits.metrics,
            self._settings.idle_seconds,
        )
        return self._resources.enter_context(closing(monitoring)).port


def _grpc_options(settings: Settings, max_connections: int) -> dict[str, int]:
    idle_ms = 1000 * settings.idle_seconds
    return {
        "grpc.so_reuseport": 0,  # or a second server would share the port, with no error
        "grpc.max_receive_message_length": MAX_REQUEST_BYTES,
        "grpc.max_connection_age_ms": 300_000,  # so that callers find new replicas; calls under way may finish
        "grpc.max_allowed_incoming_connections": max_connections,
        "grpc.server_handshake_timeout_ms": min(idle_ms, 1000 * HANDSHAKE_SECONDS),
        # Pings end a connection whose caller is silent. The age limit ends one that is merely unused, and does so
        # quietly, whereas max_connection_idle_ms would make every Python client print an error.
        "grpc.keepalive_time_ms": idle_ms,
        "grpc.http2.max_pings_without_data": 0,
        # By default gRPC hangs up on a client that pings more often than every five minutes.
        "grpc.keepalive_permit_without_calls": 1,
        "grpc.http2.min_ping_interval_without_data_ms": 500,
    }


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
