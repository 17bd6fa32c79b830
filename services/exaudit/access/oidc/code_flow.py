"""Signing a person in by the authorization code flow, with PKCE.

The state, the nonce and the code verifier all derive from one secret, which the browser keeps in a cookie. Nothing is
stored until the person is known, so any replica can finish a sign-in that another began.
"""

import hmac
from typing import Any

import httpx2
from authlib.integrations.httpx_client import OAuth2Client, OAuthError
from authlib.oidc.core import CodeIDToken
from joserfc.errors import JoseError

from exaudit.access.oidc.provider import Metadata, describe_failure
from exaudit.access.oidc.tokens import CLOCK_SKEW_SECONDS, Tokens
from exaudit.access.people import Person
from exaudit.errors import Unauthenticated
from exaudit.settings import Settings


class CodeFlow:
    def __init__(self, tokens: Tokens, settings: Settings) -> None:
        assert settings.oidc_client_id
        self._tokens = tokens
        self._provider = tokens.provider
        self._client_id = settings.oidc_client_id
        self._client_secret = settings.oidc_client_secret
        self._scopes = list(dict.fromkeys(["openid", *settings.oidc_scopes.split()]))

    def check(self) -> Metadata:
        """Return the provider's endpoints. Raise if nobody could sign in there now."""
        metadata = self._provider.current().metadata
        if not (metadata.authorization_endpoint and metadata.token_endpoint):
            raise self._provider.unavailable("offers no code flow; check EXAUDIT_OIDC_ISSUER")
        return metadata

    def begin(self, secret: str, redirect_uri: str, ask_again: bool) -> str:
        """Return the address of the provider's page. With `ask_again`, its own session does not spare the password."""
        metadata = self.check()
        options = {"prompt": "login"} if ask_again else {}
        with self._client(metadata, redirect_uri) as client:
            address, _ = client.create_authorization_url(
                str(metadata.authorization_endpoint),
                state=_derive(secret, "state"),
                code_verifier=_derive(secret, "verifier"),
                nonce=_derive(secret, "nonce"),
                **options,
            )
        return str(address)

    def finish(self, secret: str, redirect_uri: str, state: str, code: str) -> Person:
        """Exchange the code that the provider sent the browser back with for the person's verified claims."""
        if not secret or not hmac.compare_digest(state.encode(errors="replace"), _derive(secret, "state").encode()):
            raise _failed("This sign-in took too long, or was not begun in this browser; sign in again.")
        metadata = self._provider.cached().metadata
        try:
            with self._client(metadata, redirect_uri) as client:
                return self._tokens.people.from_claims(self._fetch_claims(client, metadata, secret, code))
        except OAuthError as error:
            if error.error in ("invalid_client", "unauthorized_client"):
                raise _failed(
                    "The identity provider refused this console; "
                    "ask the operator to check EXAUDIT_OIDC_CLIENT_ID and EXAUDIT_OIDC_CLIENT_SECRET."
                ) from None
            raise _failed("The identity provider refused the code, which may be used up; sign in again.") from None
        except httpx2.HTTPError as error:
            raise self._provider.unavailable(describe_failure(error)) from None
        except (ValueError, TypeError):
            raise self._provider.unavailable("gave an answer that cannot be read; try again") from None

    def _fetch_claims(self, client: OAuth2Client, metadata: Metadata, secret: str, code: str) -> dict[str, Any]:
        granted = client.fetch_token(
            metadata.token_endpoint,
            grant_type="authorization_code",
            code=code,
            code_verifier=_derive(secret, "verifier"),
        )
        claims = self._verify_id_token(granted, _derive(secret, "nonce"))
        if self._tokens.people.has_name_and_groups(claims) or not metadata.userinfo_endpoint:
            return claims
        # Some providers keep the ID token small, and give the rest only here.
        further = dict(client.get(metadata.userinfo_endpoint).raise_for_status().json())
        return further | claims if further.get("sub") == claims["sub"] else claims

    def _verify_id_token(self, granted: dict[str, Any], nonce: str) -> dict[str, Any]:
        if "id_token" not in granted:
            raise _failed("The identity provider sent no ID token; ask the operator to allow the scope openid.")
        token = self._tokens.verify(granted["id_token"], self._client_id)
        expected = {"nonce": nonce, "client_id": self._client_id, "access_token": granted.get("access_token")}
        try:
            CodeIDToken(token.claims, token.header, params=expected).validate(leeway=CLOCK_SKEW_SECONDS)
        except JoseError:
            raise _failed("The identity provider's answer belongs to another sign-in; sign in again.") from None
        return token.claims

    def _client(self, metadata: Metadata, redirect_uri: str) -> OAuth2Client:
        return OAuth2Client(
            self._client_id,
            self._client_secret.get_secret_value() if self._client_secret else None,
            token_endpoint_auth_method=self._authentication_method(metadata),
            scope=self._scopes,
            redirect_uri=redirect_uri,
            code_challenge_method="S256",
            leeway=0,  # the access token is used at once, however short its life
            **self._provider.http_options,
        )

    def _authentication_method(self, metadata: Metadata) -> str:
        if not self._client_secret:
            return "none"
        takes_basic = "client_secret_basic" in metadata.token_endpoint_auth_methods_supported
        return "client_secret_basic" if takes_basic else "client_secret_post"


def _derive(secret: str, purpose: str) -> str:
    return hmac.new(secret.encode(errors="replace"), purpose.encode(), "sha256").hexdigest()


def _failed(message: str) -> Unauthenticated:
    return Unauthenticated("SIGN_IN_FAILED", message)
