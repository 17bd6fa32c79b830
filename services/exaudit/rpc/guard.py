"""What surrounds every handler but health: the request id, the caller's rights, metrics, the log line, and errors.

grpcio would send an uncaught exception's text to the caller and to the log, so none is let through.
"""

import logging
import re
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from exaudit.access.authenticator import Authenticator
from exaudit.access.callers import ANONYMOUS
from exaudit.errors import (
    Cancelled,
    Damaged,
    ExauditError,
    InvalidInput,
    Overloaded,
    Unavailable,
    WrongState,
)
from exaudit.observability import metrics
from exaudit.observability.call import CURRENT_CALL, Call
from exaudit.observability.logs import error_for_caller, fields
from exaudit.rpc import auth
from exaudit.rpc.labels import code_label, rpc_labels
from exaudit.rpc.status import to_status
from exaudit.rpc.streams import StreamSlots
from exaudit.rpc.transport import REQUEST_ID_HEADER

_UNGUARDED = "/grpc.health.v1.Health/"
_REQUEST_ID = re.compile(r"[0-9a-fA-F-]{16,36}")
"""A caller's own id is logged, so it is taken only in a shape that could not be words."""
_HANDLER_MAKERS = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}
"""They are listed by whether the requests stream, and whether the replies do."""
_log = logging.getLogger(__name__)


class Guard(grpc.ServerInterceptor):
    def __init__(self, authenticator: Authenticator, streams: StreamSlots) -> None:
        self._authenticator = authenticator
        self._streams = streams

    def intercept_service(self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        if handler is None or details.method.startswith(_UNGUARDED):
            return handler
        guarded = _GuardedHandler(handler, details, self._authenticator, self._streams)
        make_handler: Any = _HANDLER_MAKERS[handler.request_streaming, handler.response_streaming]
        return make_handler(guarded.reply_stream if handler.response_streaming else guarded.reply_once)


class _GuardedHandler:
    """Runs the handler of one call. It takes and gives bytes, so that parsing and serialising are guarded too."""

    def __init__(
        self, handler: Any, details: grpc.HandlerCallDetails, authenticator: Authenticator, streams: StreamSlots
    ) -> None:
        self._handler = handler
        self._method = details.method
        self._headers = _text_headers(details)
        self._authenticator = authenticator
        self._streams = streams
        self._labels = rpc_labels(details.method, handler.request_streaming, handler.response_streaming)

    def reply_once(self, received: Any, context: grpc.ServicerContext) -> bytes:
        with self._guarding(context):
            return self._serialise(self._answer(received, context))

    def reply_stream(self, received: Any, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._guarding(context), self._streams.take(_slot_holder(context), context.cancel) as stream:
            if self._handler.request_streaming:
                received = stream.receive(received)
            yield from stream.send(map(self._serialise, self._answer(received, context)))

    def _answer(self, received: Any, context: grpc.ServicerContext) -> Any:
        handler = self._handler
        request = self._parse_stream(received, context) if handler.request_streaming else self._parse(received)
        if isinstance(request, ExauditError):
            raise request
        behaviour = handler.unary_unary or handler.unary_stream or handler.stream_stream or handler.stream_unary
        return behaviour(request, context)

    def _parse(self, content: bytes) -> Any:
        """Return the request, or an error in its place if it does not parse.

        Left to grpcio, text that is not UTF-8 would be an INTERNAL error, and would end a whole stream.
        """
        metrics.RPC_RECEIVED.labels(*self._labels).inc()
        try:
            return self._handler.request_deserializer(content)
        except DecodeError:
            return InvalidInput("BAD_MESSAGE", "The message does not parse; check its type, and send text as UTF-8.")

    def _parse_stream(self, contents: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[Any]:
        for content in contents:
            # While a stream is open, its key may be revoked or its token may expire.
            auth.identify(self._authenticator, self._headers, context)
            yield self._parse(content)

    def _serialise(self, reply: Any) -> bytes:
        metrics.RPC_SENT.labels(*self._labels).inc()
        return bytes(self._handler.response_serializer(reply))

    @contextmanager
    def _guarding(self, context: grpc.ServicerContext) -> Iterator[None]:
        """Check the caller's rights before the block. After it, count and log the call, and send any error."""
        call = _begin_call(self._headers, context)
        started = time.perf_counter()
        metrics.RPC_STARTED.labels(*self._labels).inc()
        code = "CANCELLED"  # it stays so if grpcio closes a stream's generator, which raises no Exception
        caller_name = ""
        error = None
        try:
            caller = auth.identify(self._authenticator, self._headers, context)
            auth.CALLER.set(caller)
            caller_name = caller.name
            auth.authorise(caller, self._method)
            yield
            code = "OK"
        except Exception as raised:
            has_left = isinstance(raised, grpc.RpcError) and not call.is_active()
            error = Cancelled("CANCELLED", "The caller has left.") if has_left else error_for_caller(raised)
            code = error.status
        finally:
            _count_and_log(self._labels, code, time.perf_counter() - started, caller_name, error)
        if error:
            context.abort_with_status(to_status(error, call.request_id))


def _slot_holder(context: grpc.ServicerContext) -> str:
    """Name the caller among whom the streams are shared. Callers with no name are told apart by their connections."""
    name = auth.CALLER.get().name
    return context.peer() if name == ANONYMOUS else name


def _text_headers(details: grpc.HandlerCallDetails) -> dict[str, str]:
    return {key: value for key, value in details.invocation_metadata if isinstance(value, str)}


def _begin_call(headers: Mapping[str, str], context: grpc.ServicerContext) -> Call:
    """Give the call its id and make it the current one. grpcio runs each call in a context that ends with it."""
    offered = headers.get(REQUEST_ID_HEADER, "")
    request_id = offered if _REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
    call = Call(request_id, time.monotonic() + context.time_remaining(), context.is_active)
    CURRENT_CALL.set(call)
    context.set_trailing_metadata(((REQUEST_ID_HEADER, request_id),))
    return call


def _count_and_log(labels: tuple[str, ...], code: str, seconds: float, caller: str, error: ExauditError | None) -> None:
    metrics.RPC_HANDLED.labels(*labels, code_label(code)).inc()
    metrics.RPC_SECONDS.labels(*labels).observe(seconds)
    line = {"method": labels[-1], "code": code, "milliseconds": round(1000 * seconds, 1), "caller": caller}
    if isinstance(error, Damaged | Unavailable | WrongState):
        _log.warning("%s", error.message, extra=fields(**line, reason=error.reason))
    else:
        # Other messages may repeat a value of the request. Refusals are left to the metrics: they come in floods.
        level = logging.DEBUG if isinstance(error, Overloaded) else logging.INFO
        _log.log(level, "Call handled", extra=fields(**line, reason=error.reason if error else ""))
