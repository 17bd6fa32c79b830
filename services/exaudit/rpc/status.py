"""Errors to gRPC statuses and back."""

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from exaudit.errors import ExauditError, error_for

DOMAIN = "exaudit"
# Details travel as metadata, twice over; past 8 kB a client may see a complaint about their size in place of them.
_MAX_MESSAGE_CHARACTERS = 500


def to_status(error: ExauditError) -> grpc.Status:
    status = status_pb2.Status(
        code=grpc.StatusCode[error.status].value[0], message=error.message[:_MAX_MESSAGE_CHARACTERS]
    )
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain=DOMAIN))
    converted: grpc.Status = rpc_status.to_status(status)
    return converted


def from_rpc_error(error: grpc.RpcError, address: str) -> ExauditError:
    code, status, info = error.code(), rpc_status.from_call(error), error_details_pb2.ErrorInfo()
    if status and any(detail.Unpack(info) for detail in status.details):
        return error_for(code.name, info.reason, status.message)
    # The transport failed the call before a handler saw it.
    reason, message = {
        grpc.StatusCode.UNAVAILABLE: (
            "SERVER_UNREACHABLE",
            f"No exaudit service answers at {address}; start `exaudit serve`, or check the address.",
        ),
        grpc.StatusCode.DEADLINE_EXCEEDED: ("TIMEOUT", f"{address} did not answer in time; allow longer, or retry."),
        grpc.StatusCode.UNIMPLEMENTED: ("NOT_SERVED", f"{address} does not run that service; check its --role."),
    }.get(code, (code.name, f"The call to {address} failed with {code.name}: {error.details()}"))
    return error_for(code.name, reason, message)
