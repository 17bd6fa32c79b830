"""A real OpenID provider on loopback, which can be stopped, and whose signing key can be changed."""

import secrets
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import flask
import httpx
import oidc_provider_mock
from authlib.jose import RSAKey as ProvidersKey
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server

from tests.support import free_port

AUDIENCE = "https://exaudit.test"
GROUP_RIGHTS = "coders=score,exemplars,review; CN=Leads,OU=Coding=score,review,lead"
PAGE = "http://127.0.0.1/"
ACCOUNTS = {
    "coder-1": {"name": "Test Coder", "groups": ["coders", "staff"]},
    "coder-2": {"name": "Test Coder", "groups": ["coders"]},
    "visitor": {"name": "Test Visitor", "groups": ["staff"]},
}


class Provider:
    """oidc-provider-mock, with a registered client. It ignores PKCE, so the check of the verifier is added here."""

    def __init__(self):
        self.port = free_port()
        self.issuer = f"http://127.0.0.1:{self.port}"
        self.paths_asked = []
        self._challenges = set()
        self._app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        self._app.before_request(self._watch)
        with self._app.test_request_context():
            self._app.preprocess_request()
            self._storage = flask.g.oidc_provider_mock_storage
        self.start()
        for subject, claims in ACCOUNTS.items():
            self.set_account(subject, claims)

    def start(self):
        self._server = make_server("127.0.0.1", self.port, self._app, threaded=True)
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))
        self._thread.start()

    def stop(self):
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()

    def _watch(self):
        request = flask.request
        self.paths_asked.append(request.path)
        if request.args.get("code_challenge_method") == "S256":
            self._challenges.add(request.args["code_challenge"])
        challenge = create_s256_code_challenge(request.form.get("code_verifier", "")) if request.form else None
        if request.path == "/oauth2/token" and challenge not in self._challenges:
            return {"error": "invalid_grant"}, 400
        return None

    def register(self, *pages):
        """Register a console, and return its settings."""
        client = self._call("POST", "/oauth2/clients", json={"redirect_uris": [PAGE, *pages]}).json()
        return {
            "oidc_issuer": self.issuer,
            "oidc_client_id": client["client_id"],
            "oidc_client_secret": client["client_secret"],
            "oidc_audience": AUDIENCE,
            "oidc_group_rights": GROUP_RIGHTS,
        }

    def set_account(self, subject, claims):
        self._call("PUT", f"/users/{subject}", json=claims).raise_for_status()

    def answer(self, address, subject):
        """Sign in on the provider's page, and return what the console's page would then post."""
        back = self._call("POST", address, data={"sub": subject}).headers["location"]
        return {"page": PAGE, **dict(parse_qsl(urlsplit(back).query))}

    def token(self, subject="coder-1", key=None, **changes):
        """Sign an access token with the provider's key. Its own are opaque. A claim that is None is left out."""
        own_key = RSAKey.import_key(self._storage.jwk.as_dict(is_private=True))
        usual = {"iss": self.issuer, "aud": AUDIENCE, "sub": subject, "exp": int(time.time()) + 600}
        claims = {name: value for name, value in (usual | ACCOUNTS[subject] | changes).items() if value is not None}
        return jwt.encode({"alg": "RS256", "kid": own_key.kid}, claims, key or own_key)

    def change_key(self):
        self._storage.jwk = ProvidersKey.generate_key(is_private=True, options={"kid": secrets.token_hex(4)})

    def _call(self, method, path, **options):
        with httpx.Client(base_url=self.issuer, trust_env=False) as client:
            return client.request(method, path, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


def begin_sign_in(client):
    return client.post("/api/sign-in", json={"page": PAGE}).raise_for_status().json()["address"]


def sign_in_as(client, provider, subject):
    return client.post("/api/sign-in/finish", json=provider.answer(begin_sign_in(client), subject))
