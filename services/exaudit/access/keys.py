"""API keys. Only their hashes are stored; a key has 256 random bits, so a fast hash is enough."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Collection
from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel

from exaudit.access.rights import Caller, Right
from exaudit.errors import InvalidInput, NotFound, Unauthenticated
from exaudit.release.folder import ModelFolder
from exaudit.storage.records import Record


class Key(BaseModel):
    name: str
    rights: list[Right]
    created: datetime
    sha256: str
    revoked: bool = False
    expires: AwareDatetime | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= datetime.now(UTC)


class _KeyFile(Record):
    newest_format = 2

    keys: list[Key] = []  # noqa: RUF012 - pydantic copies it


class Keys:
    """A folder's keys. They are read for each call, so a new or revoked key counts at once."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self._place = folder.keys_file
        self._required = False

    def are_required(self) -> bool:
        """Say whether callers need a key, as they do from the first key on.

        Revoking them all, or losing the file, never opens a running service.
        """
        self._required = self._required or self._place.exists()
        return self._required

    def all(self) -> list[Key]:
        return _KeyFile.read(self._place).keys if self.are_required() else []

    def create(self, name: str, rights: Collection[Right], expires: datetime | None = None) -> str:
        """Make a key and return its secret, which cannot be had again."""
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}", name):
            raise InvalidInput(
                "BAD_KEY_NAME", "A key's name may have 64 letters, digits and any of . _ @ -; rename it."
            )
        if expires and expires <= datetime.now(UTC):
            raise InvalidInput("BAD_OPTION", f"{expires:%Y-%m-%d %H:%M %Z} has passed; choose a later expiry.")
        secret = f"exaudit_{secrets.token_urlsafe(32)}"
        with self._folder.lock("changing-keys", wait=10):
            keys = self.all()
            if any(key.name == name for key in keys):
                raise InvalidInput("BAD_KEY_NAME", f"There is, or was, a key named {name}; choose another name.")
            created = datetime.now(UTC).replace(microsecond=0)
            digest = hash_secret(secret)
            keys.append(Key(name=name, rights=sorted(set(rights)), created=created, sha256=digest, expires=expires))
            self._write(keys)
        return secret

    def revoke(self, name: str) -> None:
        with self._folder.lock("changing-keys", wait=10):
            keys = self.all()
            if not any(key.name == name for key in keys):
                raise NotFound("KEY_NOT_FOUND", "No key has that name; `exaudit keys list` shows them.")
            for key in keys:
                if key.name == name:
                    key.revoked = True
            self._write(keys)

    def identify(self, secret: str) -> Caller:
        if not secret:
            raise Unauthenticated(
                "KEY_MISSING",
                "This service needs an API key; set EXAUDIT_API_KEY, or send `authorization: Bearer KEY`.",
            )
        return self.identify_by_hash(hash_secret(secret))

    def identify_by_hash(self, digest: str) -> Caller:
        for key in self.all():
            if hmac.compare_digest(key.sha256, digest) and not key.revoked:
                if key.has_expired:
                    raise Unauthenticated("KEY_EXPIRED", "The API key has expired; ask the operator for another.")
                return Caller(key.name, frozenset(key.rights))
        raise Unauthenticated("KEY_REFUSED", "The API key is wrong or revoked; ask the operator for another.")

    def _write(self, keys: list[Key]) -> None:
        """Write format 1 if it can hold the keys. A release that knows only that one would overlook an expiry."""
        needs_format_2 = any(key.expires or Right.LEAD in key.rights for key in keys)
        _KeyFile(format=2 if needs_format_2 else 1, keys=keys).write(self._place)


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
