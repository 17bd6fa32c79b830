"""Finding the caller from a request's headers: by an API key, or by a token of the identity provider."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from exaudit.access.callers import ANONYMOUS, bearer_of, end_user_of
from exaudit.access.keys import Keys
from exaudit.access.rights import Caller, Right
from exaudit.errors import InvalidInput, Unauthenticated
from exaudit.settings import Settings

if TYPE_CHECKING:
    from exaudit.access.oidc.tokens import Tokens


class Authenticator:
    def __init__(self, keys: Keys, settings: Settings) -> None:
        self.keys = keys
        self.tokens = _open_tokens(settings)
        """None unless the settings name an identity provider."""

    def is_required(self) -> bool:
        """Say whether callers must prove who they are, as they must once there is a provider or a key."""
        return self.tokens is not None or self.keys.are_required()

    def identify(self, headers: Mapping[str, str], name_without_keys: str = ANONYMOUS) -> Caller:
        """Return the caller whose key or token is in the headers. Where none is required, anyone has every right."""
        if self.is_required():
            caller = self._holder_of(bearer_of(headers))
        else:
            caller = Caller(name_without_keys, frozenset(Right))
        return replace(caller, end_user=end_user_of(headers))

    def _holder_of(self, secret: str) -> Caller:
        if self.tokens is None:
            return self.keys.identify(secret)
        if not secret:
            raise Unauthenticated(
                "KEY_MISSING",
                "This service needs an API key or a token; set EXAUDIT_API_KEY, or send `authorization: Bearer TOKEN`.",
            )
        is_token = "." in secret  # a key has no dot
        return self.tokens.identify(secret) if is_token else self.keys.identify(secret)


def _open_tokens(settings: Settings) -> "Tokens | None":
    names_this_service = bool(settings.oidc_client_id or settings.oidc_audience)
    if not settings.oidc_issuer:
        if names_this_service or settings.oidc_group_rights:
            raise InvalidInput(
                "BAD_SETTING", "Sign-in is only partly set up; set EXAUDIT_OIDC_ISSUER, or unset every EXAUDIT_OIDC_*."
            )
        return None
    if not names_this_service:
        raise InvalidInput(
            "BAD_SETTING",
            "EXAUDIT_OIDC_ISSUER needs EXAUDIT_OIDC_CLIENT_ID for the console, or EXAUDIT_OIDC_AUDIENCE for tokens.",
        )
    from exaudit.access.oidc.tokens import Tokens  # without a provider, its libraries need not be in memory

    return Tokens(settings)
