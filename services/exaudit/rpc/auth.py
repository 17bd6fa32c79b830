"""Who is calling, and whether they may."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any
from urllib.parse import unquote

import grpc

from exaudit.access.keys import Keys
from exaudit.access.rights import Caller, Right
from exaudit.errors import InvalidInput, PermissionDenied
from exaudit.notes.note import MAX_ID_CHARACTERS
from exaudit.rpc.transport import END_USER_HEADER, KEY_HEADER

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
"""The right that each method needs, or None if any key will do. A method that is not here is refused."""

CALLER: ContextVar[Caller] = ContextVar("caller")


def identify(keys: Keys, headers: Mapping[str, str], context: grpc.ServicerContext) -> Caller:
    names: Any = context.auth_context().get("x509_common_name", ())
    certified = ",".join(name.decode(errors="replace") for name in names)
    return identify_by_headers(keys, headers, f"certificate:{certified}" if certified else "anonymous")


def identify_by_headers(keys: Keys, headers: Mapping[str, str], name_without_keys: str) -> Caller:
    end_user, caller = unquote(headers.get(END_USER_HEADER, "")), Caller(name_without_keys, frozenset(Right))
    if keys.are_required():
        scheme, _, secret = headers.get(KEY_HEADER, "").partition(" ")
        caller = keys.identify(secret.strip() if scheme.lower() == "bearer" else "")
    if len(end_user) > MAX_ID_CHARACTERS:
        raise InvalidInput("ID_TOO_LONG", f"{END_USER_HEADER} is over {MAX_ID_CHARACTERS} characters; shorten it.")
    return Caller(caller.name, caller.rights, end_user)


def authorise(caller: Caller, method: str) -> None:
    if method not in RULES:
        raise PermissionDenied("RIGHT_MISSING", "No rule allows this method.")
    if needed := RULES[method]:
        require(caller, needed)


def require(caller: Caller, right: Right) -> None:
    if right not in caller.rights:
        raise PermissionDenied("RIGHT_MISSING", f'This call needs a key with the right "{right}"; ask the operator.')
