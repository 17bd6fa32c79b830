"""What surrounds every handler. grpcio would send an exception's text to the caller and the log, so none escapes."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from exaudit.errors import ExauditError, InvalidInput
from exaudit.rpc.status import to_status

_log = logging.getLogger(__name__)


class Guard(grpc.ServerInterceptor):
    def intercept_service(self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        if handler is None or not details.method.startswith("/exaudit."):
            return handler

        def unary(content: bytes, context: grpc.ServicerContext) -> Any:
            with _guarded(context):
                request = _parse(handler, content)
                if isinstance(request, ExauditError):
                    raise request
                return handler.unary_unary(request, context)

        def stream(contents: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[Any]:
            with _guarded(context):
                yield from handler.stream_stream((_parse(handler, content) for content in contents), context)

        if handler.request_streaming:
            return grpc.stream_stream_rpc_method_handler(stream, response_serializer=handler.response_serializer)
        return grpc.unary_unary_rpc_method_handler(unary, response_serializer=handler.response_serializer)


def _parse(handler: Any, content: bytes) -> Any:
    """Left to grpcio, text that is not UTF-8 would be an INTERNAL error, and would end a whole stream."""
    try:
        return handler.request_deserializer(content)
    except DecodeError:
        return InvalidInput("BAD_MESSAGE", "The message does not parse; check its type, and send text as UTF-8.")


@contextmanager
def _guarded(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except ExauditError as error:
        context.abort_with_status(to_status(error))
    except grpc.RpcError:
        raise  # the caller has left
    except Exception as error:
        _log.error("A handler raised %s", type(error).__name__)
        context.abort_with_status(to_status(ExauditError("INTERNAL", "The service failed; see its log.")))
