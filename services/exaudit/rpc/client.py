"""Calls the services."""

import re
from collections.abc import Callable
from typing import TypeVar

import grpc
from google.protobuf.message import Message

from exaudit.errors import InvalidInput
from exaudit.messages import AuditRequest, Result, ScoreRequest
from exaudit.notes.requests import check_request
from exaudit.rpc.convert import from_message, to_message
from exaudit.rpc.status import from_rpc_error
from exaudit.v1 import audit_pb2, audit_pb2_grpc, inference_pb2, inference_pb2_grpc

_Reply = TypeVar("_Reply")
_OPTIONS = {
    "grpc.max_receive_message_length": 128 * 2**20,  # 1,000 labels with 12,400-number exemplars take 50 MB
    "grpc.enable_http_proxy": 0,  # notes must not pass through a proxy that happens to be set for the web
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.lb_policy_name": "round_robin",  # over the addresses of a headless service
}


class Client:
    def __init__(self, address: str, timeout: float) -> None:
        if not re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):\d{1,5}", address):
            raise InvalidInput("BAD_ADDRESS", "The server's address must be HOST:PORT, such as 127.0.0.1:50051.")
        self._address, self._timeout = address, timeout
        self._channel = grpc.insecure_channel(f"dns:///{address}", options=list(_OPTIONS.items()))
        self._inference = inference_pb2_grpc.InferenceServiceStub(self._channel)
        self._audit = audit_pb2_grpc.AuditServiceStub(self._channel)

    def score(self, request: ScoreRequest) -> Result:
        check_request(request)
        return from_message(Result, self.call(self._inference.Score, to_message(inference_pb2.ScoreRequest, request)))

    def audit(self, request: AuditRequest) -> Result:
        check_request(request)
        return from_message(Result, self.call(self._audit.Audit, to_message(audit_pb2.AuditRequest, request)))

    def call(self, method: Callable[..., _Reply], request: Message) -> _Reply:
        try:
            return method(request, timeout=self._timeout)
        except grpc.RpcError as error:
            raise from_rpc_error(error, self._address) from None

    def close(self) -> None:
        self._channel.close()
