"""Who is calling, as the headers of a gRPC or HTTP request say."""

from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from exaudit.access.rights import Caller, Right
from exaudit.errors import InvalidInput, PermissionDenied
from exaudit.notes.note import MAX_ID_CHARACTERS

KEY_HEADER = "authorization"
END_USER_HEADER = "exaudit-end-user"
ANONYMOUS = "anonymous"
"""The caller's name while the service has no keys and no identity provider."""


def name_without_key(common_names: Sequence[str]) -> str:
    """Name a caller where keys are not in use: by the common names of its client certificate, if it has one."""
    return f"certificate:{','.join(common_names)}" if common_names else ANONYMOUS


def bearer_of(headers: Mapping[str, str]) -> str:
    """Return the key or token that the headers present, or nothing."""
    scheme, _, secret = headers.get(KEY_HEADER, "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def end_user_of(headers: Mapping[str, str]) -> str:
    end_user = unquote(headers.get(END_USER_HEADER, ""))
    if len(end_user) > MAX_ID_CHARACTERS:
        raise InvalidInput("ID_TOO_LONG", f"{END_USER_HEADER} is over {MAX_ID_CHARACTERS} characters; shorten it.")
    return end_user


def display_name(caller: Caller) -> str:
    """Name the person for the record of their work, saying whose word it is that they are that person."""
    if not caller.end_user:
        return caller.name
    vouched = "unverified" if caller.name == ANONYMOUS else f"by {caller.name}"
    return f"{caller.end_user} ({vouched})"


def require(caller: Caller, right: Right) -> None:
    if right not in caller.rights:
        holder = "a group" if caller.subject else "a key"
        raise PermissionDenied("RIGHT_MISSING", f'This call needs {holder} with the right "{right}"; ask the operator.')
