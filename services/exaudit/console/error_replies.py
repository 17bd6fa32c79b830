"""How an error becomes an HTTP reply."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from exaudit.errors import ExauditError, InvalidInput, NotFound

HTTP_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ABORTED": 409,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,  # only the log and the metrics see it, since the caller has left
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
OTHER_HTTP_STATUS = 500
_HEADERS_BY_STATUS = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}


def error_reply(error: ExauditError) -> JSONResponse:
    status = HTTP_STATUSES.get(error.status, OTHER_HTTP_STATUS)
    content = {"error": {"status": error.status, "reason": error.reason, "message": error.message}}
    return JSONResponse(content, status, _HEADERS_BY_STATUS.get(status))


async def raise_as_our_error(request: Request, error: Exception) -> Response:
    """Raise one of our errors in place of the framework's, whose own replies would repeat the input."""
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        raise InvalidInput("BAD_OPTION", f"{problem['loc'][-1]} is not valid: {problem['msg']}.")
    if isinstance(error, HTTPException) and error.status_code in (404, 405):
        raise NotFound("NO_ROUTE", "There is no such route; programs POST to /v1/score or /v1/audit.")
    raise InvalidInput("BAD_MESSAGE", "The request cannot be read; send JSON of at most 8 MiB.")
