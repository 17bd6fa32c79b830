"""Sessions: a person signs in once, and their browser sends a token from then on."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace

from exaudit.access.authenticator import Authenticator
from exaudit.access.callers import ANONYMOUS, KEY_HEADER
from exaudit.access.keys import hash_secret
from exaudit.access.people import Person
from exaudit.access.rights import Caller
from exaudit.access.session_store import Session, SessionStore
from exaudit.errors import Unauthenticated

SESSION_SECONDS = 12 * 3600
BACKGROUND_HEADER = "exaudit-background"
"""Marks a request that no person asked for, which does not put off the idle time-out."""
_WRITES_PER_IDLE_PERIOD = 60
"""Activity is stored no more often than this, so that most requests only read."""


class Sessions:
    """Rights are looked up for each call, so revoking a key, or changing what a group may do, reaches its sessions."""

    def __init__(self, authenticator: Authenticator, store: SessionStore, idle_seconds: float) -> None:
        self.authenticator = authenticator
        self._store = store
        self._idle_seconds = idle_seconds

    def start(self, secret: str) -> str:
        """Check a key, and return the token of a new session for it."""
        caller = self.authenticator.keys.identify(secret)
        return self._start(caller.name, key_sha256=hash_secret(secret))

    def start_for(self, person: Person) -> str:
        """Return the token of a new session for a person whom the provider has vouched for."""
        self._as_caller(person)  # one who has no right is refused before anything is stored
        person = self._store.with_lasting_name(person)
        return self._start(person.name, person=person)

    def end(self, token: str) -> None:
        self._store.remove(hash_secret(token))

    def identify(self, token: str, headers: Mapping[str, str], name_without_keys: str = ANONYMOUS) -> Caller:
        """Say who is calling. A key or token in the headers comes before the session.

        Someone with a session acts only for themselves, whatever end user the headers name.
        """
        if not token or KEY_HEADER in headers or not self.authenticator.is_required():
            return self._with_lasting_name(self.authenticator.identify(headers, name_without_keys))
        session = self._store.find(hash_secret(token))
        now = time.time()
        if session is None or self._end_of(session) <= now:
            raise _ended()
        caller = self._holder_of(session)
        is_due = now - session.last_active >= self._idle_seconds / _WRITES_PER_IDLE_PERIOD
        if is_due and BACKGROUND_HEADER not in headers:
            self._store.mark_active(session.token_sha256, now)
        return caller

    def seconds_left(self, token: str) -> float | None:
        """Say how long a session lasts if its person does nothing more, or None if there is no such session."""
        session = self._store.find(hash_secret(token)) if token else None
        return max(0, self._end_of(session) - time.time()) if session else None

    def _start(self, holder: str, key_sha256: str | None = None, person: Person | None = None) -> str:
        token = secrets.token_urlsafe(32)
        now = time.time()
        session = Session(
            token_sha256=hash_secret(token),
            holder=holder,
            key_sha256=key_sha256,
            person=person,
            started=now,
            last_active=now,
        )
        self._store.add(session, drop_before=now - SESSION_SECONDS)
        return token

    def _end_of(self, session: Session) -> float:
        return min(session.started + SESSION_SECONDS, session.last_active + self._idle_seconds)

    def _holder_of(self, session: Session) -> Caller:
        if session.person:
            return self._as_caller(session.person)
        return self.authenticator.keys.identify_by_hash(session.key_sha256 or "")

    def _as_caller(self, person: Person) -> Caller:
        tokens = self.authenticator.tokens
        if tokens is None or tokens.provider.issuer != person.issuer:
            raise _ended()
        return tokens.people.as_caller(person)

    def _with_lasting_name(self, caller: Caller) -> Caller:
        """Give the bearer of a token the name that they have in the console, which the token may not carry."""
        tokens = self.authenticator.tokens
        if tokens is None or not caller.subject:
            return caller
        name = self._store.first_name_of(tokens.provider.issuer, caller.subject)
        return replace(caller, name=name or caller.name)


def _ended() -> Unauthenticated:
    return Unauthenticated("SESSION_ENDED", "The session has ended; sign in again.")
