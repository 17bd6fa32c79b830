"""Who is making a gRPC call, and which right each method needs."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

import grpc

from exaudit.access.authenticator import Authenticator
from exaudit.access.callers import name_without_key, require
from exaudit.access.rights import Caller, Right
from exaudit.errors import PermissionDenied

_INDEX_METHODS = "StartJob GetJob WatchJob ListJobs CancelJob AddNotes ForgetNotes GetIndex ListModels"
RULES: dict[str, Right | None] = {
    "/exaudit.v1.InferenceService/Score": Right.SCORE,
    "/exaudit.v1.InferenceService/ScoreStream": Right.SCORE,
    "/exaudit.v1.InferenceService/GetModel": Right.SCORE,
    "/exaudit.v1.InferenceService/ListLabels": Right.SCORE,
    "/exaudit.v1.AuditService/Audit": Right.SCORE,
    "/exaudit.v1.AuditService/AuditStream": Right.SCORE,
    **{f"/exaudit.v1.IndexService/{method}": Right.ADMIN for method in _INDEX_METHODS.split()},
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": None,
}
"""The right that each method needs, or None if any right will do. A method that is not here is refused."""

CALLER: ContextVar[Caller] = ContextVar("caller")
"""The caller of the call that this thread is serving."""


def identify(authenticator: Authenticator, headers: Mapping[str, str], context: grpc.ServicerContext) -> Caller:
    """Find the caller by its key or token. Where none is required, its client certificate names it, if it has one."""
    names: Any = context.auth_context().get("x509_common_name", ())
    common_names = [name.decode(errors="replace") for name in names]
    return authenticator.identify(headers, name_without_key(common_names))


def authorise(caller: Caller, method: str) -> None:
    """Raise unless the caller has the right that the method needs."""
    if method not in RULES:
        raise PermissionDenied("RIGHT_MISSING", "No rule allows this method.")
    if needed := RULES[method]:
        require(caller, needed)
