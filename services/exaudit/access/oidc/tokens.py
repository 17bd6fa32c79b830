"""Checking the identity provider's signed tokens."""

from typing import Any

from joserfc import jwt
from joserfc.errors import BadSignatureError, ClaimError, ExpiredTokenError, InvalidKeyIdError, JoseError
from joserfc.jws import JWSRegistry

from exaudit.access.oidc.provider import Provider
from exaudit.access.people import People
from exaudit.access.rights import Caller
from exaudit.errors import Unauthenticated, Unavailable
from exaudit.settings import Settings

CLOCK_SKEW_SECONDS = 30
"""How far the provider's clock may be ahead. It gives a token no time past its expiry."""
_PUBLIC_KEY_ALGORITHMS = "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519"
# Providers add header fields of their own, and some put a chain of certificates there.
_REGISTRY = JWSRegistry(algorithms=_PUBLIC_KEY_ALGORITHMS.split(), strict_check_header=False)
_REGISTRY.max_header_length = 8192
_FAULT_BY_CLAIM = {
    "aud": "is for another audience; ask for one whose audience is this service's EXAUDIT_OIDC_AUDIENCE",
    "iss": "is from another issuer; get one from this service's EXAUDIT_OIDC_ISSUER",
    "iat": "is not valid yet; check the clocks of the provider and of this service",
    "nbf": "is not valid yet; check the clocks of the provider and of this service",
}


class Tokens:
    def __init__(self, settings: Settings) -> None:
        self.provider = Provider(settings)
        self.people = People(settings)
        self._audience = settings.oidc_audience or settings.oidc_client_id or ""

    def identify(self, bearer_token: str) -> Caller:
        claims = self.verify(bearer_token, self._audience).claims
        return self.people.as_caller(self.people.from_claims(claims))

    def verify(self, text: str, audience: str) -> jwt.Token:
        """Return a token whose signature, issuer, audience and times are good."""
        try:
            token = self._decode(text)
        except (BadSignatureError, InvalidKeyIdError):
            raise _refused("was not signed by the identity provider; get another from it") from None
        except (JoseError, ValueError, TypeError, RecursionError):
            raise _refused("is not a JWT that is signed with a public key; get one from the provider") from None
        self._check_claims(token.claims, audience)
        return token

    def _decode(self, text: str) -> jwt.Token:
        """Check the signature. If it fails, the provider may have changed its keys, so they are fetched again."""
        try:
            # The keys are asked for only once the token has parsed.
            return jwt.decode(text, lambda _: self.provider.cached().keys, registry=_REGISTRY)
        except InvalidKeyIdError:
            keys = self.provider.current().keys
        except BadSignatureError as bad_signature:
            try:
                keys = self.provider.current().keys
            except Unavailable:
                raise bad_signature from None
        return jwt.decode(text, keys, registry=_REGISTRY)

    def _check_claims(self, claims: dict[str, Any], audience: str) -> None:
        expected = jwt.JWTClaimsRegistry(
            leeway=CLOCK_SKEW_SECONDS,
            iss={"essential": True, "value": self.provider.issuer},
            aud={"essential": True, "value": audience},
            sub={"essential": True},
            exp={"essential": True},
        )
        try:
            expected.validate(claims)
            jwt.JWTClaimsRegistry().validate_exp(claims["exp"])
        except ExpiredTokenError:
            raise Unauthenticated("TOKEN_EXPIRED", "The token has expired; get another from the provider.") from None
        except ClaimError as error:
            incomplete = "lacks one of iss, aud, sub and exp; have the provider send them all"
            raise _refused(_FAULT_BY_CLAIM.get(error.claim, incomplete)) from None


def _refused(fault: str) -> Unauthenticated:
    return Unauthenticated("TOKEN_REFUSED", f"The token {fault}.")
