"""Scoring and auditing through a running service."""

from exaudit.messages import AuditRequest, Result, ScoreRequest
from exaudit.notes.requests import check_request
from exaudit.rpc.connection import Connection
from exaudit.rpc.convert import from_message, to_message
from exaudit.v1 import audit_pb2, audit_pb2_grpc, inference_pb2, inference_pb2_grpc


class Client:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._inference = inference_pb2_grpc.InferenceServiceStub(connection.channel)
        self._audit = audit_pb2_grpc.AuditServiceStub(connection.channel)

    def score(self, request: ScoreRequest) -> Result:
        check_request(request)
        message = to_message(inference_pb2.ScoreRequest, request)
        return from_message(Result, self._connection.call(self._inference.Score, message))

    def audit(self, request: AuditRequest) -> Result:
        check_request(request)
        message = to_message(audit_pb2.AuditRequest, request)
        return from_message(Result, self._connection.call(self._audit.Audit, message))

    def check_model(self, model_version: str) -> None:
        """Raise unless the service can score with that model, which it then holds ready."""
        self._connection.call(self._inference.GetModel, inference_pb2.GetModelRequest(model_version=model_version))

    def close(self) -> None:
        self._connection.close()
