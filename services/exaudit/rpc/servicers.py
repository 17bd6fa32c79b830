"""The handlers. Each converts a message, calls a plain function, and converts back."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import grpc

from exaudit.audit.engine import Engine
from exaudit.errors import ExauditError, InvalidInput
from exaudit.messages import AuditRequest, ScoreRequest
from exaudit.model.scoring import describe
from exaudit.notes.note import MAX_ID_CHARACTERS
from exaudit.rpc.convert import from_message, to_message
from exaudit.rpc.paging import page_of
from exaudit.v1 import audit_pb2, audit_pb2_grpc, common_pb2, inference_pb2, inference_pb2_grpc

_StreamReply = TypeVar("_StreamReply", inference_pb2.ScoreStreamResponse, audit_pb2.AuditStreamResponse)


class InferenceServicer(inference_pb2_grpc.InferenceServiceServicer):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def Score(self, request: inference_pb2.ScoreRequest, context: grpc.ServicerContext) -> inference_pb2.ScoreResponse:
        return to_message(inference_pb2.ScoreResponse, self._engine.score(from_message(ScoreRequest, request)))

    def ScoreStream(
        self, requests: Iterable[inference_pb2.ScoreStreamRequest | ExauditError], context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.ScoreStreamResponse]:
        return _each_alone(requests, self.Score, inference_pb2.ScoreStreamResponse, context)

    def GetModel(
        self, request: inference_pb2.GetModelRequest, context: grpc.ServicerContext
    ) -> inference_pb2.GetModelResponse:
        return to_message(inference_pb2.GetModelResponse, describe(self._engine.models.get(request.model_version)))

    def ListLabels(
        self, request: inference_pb2.ListLabelsRequest, context: grpc.ServicerContext
    ) -> inference_pb2.ListLabelsResponse:
        version, _, position = request.page_token.rpartition(":")
        bundle = self._engine.folder.bundle(version or request.model_version)
        labels, following = page_of(bundle.labels, request.page_size, position)
        return inference_pb2.ListLabelsResponse(
            labels=[to_message(inference_pb2.LabelInfo, label) for label in labels],
            next_page_token=following and f"{bundle.model_version}:{following}",
        )


class AuditServicer(audit_pb2_grpc.AuditServiceServicer):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def Audit(self, request: audit_pb2.AuditRequest, context: grpc.ServicerContext) -> audit_pb2.AuditResponse:
        return to_message(audit_pb2.AuditResponse, self._engine.audit(from_message(AuditRequest, request)))

    def AuditStream(
        self, requests: Iterable[audit_pb2.AuditStreamRequest | ExauditError], context: grpc.ServicerContext
    ) -> Iterator[audit_pb2.AuditStreamResponse]:
        return _each_alone(requests, self.Audit, audit_pb2.AuditStreamResponse, context)


def _each_alone(
    requests: Iterable[Any], answer: Callable[..., Any], reply: type[_StreamReply], context: grpc.ServicerContext
) -> Iterator[_StreamReply]:
    """A bad note gets an error in its place. A fault of the service ends the stream, since every note would meet it."""
    for item in requests:
        if isinstance(item, ExauditError):
            yield reply(error=note_error(item))
            continue
        try:
            yield reply(result=answer(item.request, context))
        except InvalidInput as error:
            yield reply(error=note_error(error, item.request.note.note_id[:MAX_ID_CHARACTERS]))


def note_error(error: ExauditError, note_id: str = "") -> common_pb2.NoteError:
    return common_pb2.NoteError(note_id=note_id, status=error.status, reason=error.reason, message=error.message)
