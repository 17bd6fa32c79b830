"""The gRPC server, with health and reflection."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from exaudit.audit.engine import Engine
from exaudit.errors import WrongState
from exaudit.messages import AuditRequest, Note
from exaudit.rpc.guard import Guard
from exaudit.rpc.servicers import AuditServicer, InferenceServicer
from exaudit.v1 import audit_pb2_grpc, inference_pb2_grpc

SERVICES = ("exaudit.v1.InferenceService", "exaudit.v1.AuditService")
_OPTIONS = {"grpc.so_reuseport": 0, "grpc.max_receive_message_length": 8 * 2**20}


class Server:
    def __init__(self, engine: Engine, host: str, port: int) -> None:
        engine.audit(AuditRequest(note=Note("warm up")))
        self._server = grpc.server(ThreadPoolExecutor(16), interceptors=[Guard()], options=list(_OPTIONS.items()))
        inference_pb2_grpc.add_InferenceServiceServicer_to_server(InferenceServicer(engine), self._server)
        audit_pb2_grpc.add_AuditServiceServicer_to_server(AuditServicer(engine), self._server)
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        for service in SERVICES:
            self._health.set(service, health_pb2.HealthCheckResponse.SERVING)
        reflection.enable_server_reflection((*SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME), self._server)
        host = f"[{host}]" if ":" in host else host
        try:
            self.address = f"{host}:{self._server.add_insecure_port(f'{host}:{port}')}"
        except RuntimeError:
            raise WrongState("PORT_IN_USE", f"Cannot listen on {host}:{port}; choose another --port.") from None
        self._server.start()

    def stop(self) -> None:
        self._health.enter_graceful_shutdown()
        self._server.stop(grace=20).wait()
