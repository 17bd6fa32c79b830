"""`POST /v1/score` and `/v1/audit`: the gRPC messages as JSON, under the same rights."""

from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request
from fastapi.responses import JSONResponse
from google.protobuf import json_format
from google.protobuf.message import Message

from exaudit.console.dependencies import AtDesk
from exaudit.console.sessions import Scorer
from exaudit.errors import InvalidInput
from exaudit.messages import AuditRequest, Result, ScoreRequest
from exaudit.rpc.convert import from_message, to_fields, to_message
from exaudit.v1 import audit_pb2, inference_pb2

_Message = TypeVar("_Message", bound=Message)
router = APIRouter()


async def _body(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_body)]


@router.post("/v1/score")
def score(caller: Scorer, content: Content, desk: AtDesk) -> JSONResponse:
    result = desk.score(from_message(ScoreRequest, _parse(content, inference_pb2.ScoreRequest())))
    return JSONResponse(to_fields(to_message(inference_pb2.ScoreResponse, result)))


@router.post("/v1/audit")
def audit(caller: Scorer, content: Content, desk: AtDesk) -> JSONResponse:
    request = from_message(AuditRequest, _parse(content, audit_pb2.AuditRequest()))
    return JSONResponse(audit_fields(desk.audit(request, caller)))


def audit_fields(result: Result) -> dict[str, Any]:
    return to_fields(to_message(audit_pb2.AuditResponse, result))


def _parse(content: bytes, message: _Message) -> _Message:
    try:
        return json_format.Parse(content, message)
    except (json_format.ParseError, UnicodeError, RecursionError):
        # The parser's own words may quote the note.
        names = ", ".join(field.name for field in message.DESCRIPTOR.fields)
        raise InvalidInput(
            "BAD_MESSAGE",
            f'The body is not a {message.DESCRIPTOR.name} in JSON, such as {{"note": {{"text": "..."}}}}; '
            f"check the types of its fields, and that it has only these: {names}.",
        ) from None
