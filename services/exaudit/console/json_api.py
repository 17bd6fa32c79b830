"""`POST /v1/score` and `/v1/audit`: the gRPC messages as JSON, under the same rights."""

import codecs
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request
from fastapi.responses import JSONResponse
from google.protobuf import json_format
from google.protobuf.message import Message

from exaudit.console.dependencies import Console, Scorer
from exaudit.errors import InvalidInput
from exaudit.messages import AuditRequest, Result, ScoreRequest
from exaudit.rpc.convert import from_message, to_fields, to_message
from exaudit.v1 import audit_pb2, inference_pb2

_Message = TypeVar("_Message", bound=Message)
METHOD_BY_PATH = {
    "/v1/score": inference_pb2.DESCRIPTOR.services_by_name["InferenceService"].methods_by_name["Score"],
    "/v1/audit": audit_pb2.DESCRIPTOR.services_by_name["AuditService"].methods_by_name["Audit"],
}
"""The gRPC method that each route stands for."""
router = APIRouter()


async def _body(request: Request) -> bytes:
    return await request.body()


RawBody = Annotated[bytes, Depends(_body)]


@router.post("/v1/score")
def score(caller: Scorer, content: RawBody, console: Console) -> JSONResponse:
    request = from_message(ScoreRequest, _parse(content, inference_pb2.ScoreRequest()))
    result = console.engine.score(request)
    return JSONResponse(to_fields(to_message(inference_pb2.ScoreResponse, result)))


@router.post("/v1/audit")
def audit(caller: Scorer, content: RawBody, console: Console) -> JSONResponse:
    request = from_message(AuditRequest, _parse(content, audit_pb2.AuditRequest()))
    return JSONResponse(audit_fields(console.engine.audit(request, caller)))


def audit_fields(result: Result) -> dict[str, Any]:
    return to_fields(to_message(audit_pb2.AuditResponse, result))


def _parse(content: bytes, message: _Message) -> _Message:
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        if not content.lstrip().startswith(b"{"):
            raise json_format.ParseError
        return json_format.Parse(content, message)
    except (json_format.ParseError, UnicodeError, RecursionError) as error:
        # The parser's own words may quote the note, so only a name of ours is taken from them.
        names = [field.name for field in message.DESCRIPTOR.fields]
        at_fault = [name for name in names if str(error).startswith(f"Failed to parse {name} field")]
        fix = f"check the type and the values of {at_fault[0]}" if at_fault else f"its fields are {', '.join(names)}"
        expected = f'{message.DESCRIPTOR.name} as JSON, such as {{"note": {{"text": "..."}}}}'
        raise InvalidInput("BAD_MESSAGE", f"The body must be {expected}; {fix}.") from None
