"""What the identity provider publishes: its endpoints and its signing keys.

They are fetched at first use, so a service starts while the provider is down. One thread asks at a time, and a failure
is remembered for a moment, so a silent provider cannot take up the threads that callers with API keys need.
"""

import logging
import math
import ssl
import threading
import time
from dataclasses import dataclass
from typing import Annotated, Any

import httpx2
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from pydantic import AfterValidator, BaseModel

from exaudit.errors import InvalidInput, Unavailable
from exaudit.settings import Settings, check_provider_url

TIMEOUT_SECONDS = 4
RETRY_SECONDS = 2
"""The least time between two fetches, whatever callers send."""
FRESH_SECONDS = 600
"""How long a key that the provider has withdrawn may still be trusted."""
STALE_SECONDS = 24 * 3600
"""How long the last keys are used while the provider cannot be asked."""
_log = logging.getLogger(__name__)

_Url = Annotated[str, AfterValidator(check_provider_url)]


class Metadata(BaseModel):
    """The fields of the discovery document that are used."""

    issuer: str
    jwks_uri: _Url
    authorization_endpoint: _Url | None = None
    token_endpoint: _Url | None = None
    userinfo_endpoint: _Url | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


@dataclass(frozen=True)
class Published:
    metadata: Metadata
    keys: KeySet
    fetched: float

    @property
    def age(self) -> float:
        return time.monotonic() - self.fetched


class Provider:
    def __init__(self, settings: Settings) -> None:
        assert settings.oidc_issuer
        self.issuer = settings.oidc_issuer
        self.http_options: dict[str, Any] = {
            "timeout": TIMEOUT_SECONDS,
            "verify": _authorities(settings),
            "trust_env": self.issuer.startswith("https:"),  # plain HTTP is on loopback, which needs no proxy
        }
        self._lock = threading.Lock()
        self._published: Published | None = None
        self._last_asked = -math.inf
        self._problem = ""

    def cached(self) -> Published:
        """Return what was published lately, or else what was published last if the provider is down."""
        known = self._published
        if known and known.age < FRESH_SECONDS:
            return known
        try:
            return self.current()
        except Unavailable:
            if known and known.age < STALE_SECONDS:
                return known
            raise

    def current(self) -> Published:
        """Return what is published now. Raise if the provider cannot be asked."""
        if self._lock.acquire(blocking=not self._problem):
            try:
                if time.monotonic() - self._last_asked >= RETRY_SECONDS:
                    self._refresh()
            finally:
                self._lock.release()
        if problem := self._problem:
            raise self.unavailable(problem)
        assert self._published
        return self._published

    def unavailable(self, problem: str) -> Unavailable:
        return Unavailable(
            "PROVIDER_UNAVAILABLE", f"The identity provider {self.issuer} {problem}. API keys still work."
        )

    def _refresh(self) -> None:
        try:
            self._published = self._fetch()
            self._problem = ""
        except _Unusable as error:
            self._problem = str(error)
            _log.warning("%s", self.unavailable(self._problem).message)
        self._last_asked = time.monotonic()

    def _fetch(self) -> Published:
        discovery = f"{self.issuer.rstrip('/')}/.well-known/openid-configuration"
        try:
            with httpx2.Client(**self.http_options) as client:
                metadata = Metadata.model_validate_json(client.get(discovery).raise_for_status().content)
                if metadata.issuer != self.issuer:
                    raise _Unusable(f"calls itself {metadata.issuer[:200]!r}; set EXAUDIT_OIDC_ISSUER to just that")
                keys = KeySet.import_key_set(client.get(metadata.jwks_uri).raise_for_status().json())
        except httpx2.HTTPError as error:
            raise _Unusable(describe_failure(error)) from None
        except (JoseError, ValueError, LookupError, TypeError):
            raise _Unusable("publishes no usable https endpoints and keys; check EXAUDIT_OIDC_ISSUER") from None
        return Published(metadata, keys, time.monotonic())


class _Unusable(Exception):
    """Its text goes on from the provider's name, and gives the cause and the fix."""


def describe_failure(error: httpx2.HTTPError) -> str:
    """Say why a request failed, in words that go on from the provider's name."""
    if isinstance(error, httpx2.HTTPStatusError):
        return f"answered with the status {error.response.status_code}; try again, or check EXAUDIT_OIDC_ISSUER"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "has a certificate that cannot be verified; name its authority in EXAUDIT_OIDC_CA"
    return "does not answer; try again, or ask the operator to check it"


def _authorities(settings: Settings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.oidc_ca)
    except ssl.SSLError:
        raise InvalidInput("BAD_SETTING", "EXAUDIT_OIDC_CA has no certificates; name a PEM file.") from None
