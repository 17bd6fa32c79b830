"""Those whom the identity provider vouches for: their names, and the rights that their groups give."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from exaudit.access.rights import Caller, Right
from exaudit.errors import InvalidInput, PermissionDenied
from exaudit.settings import Settings

MAX_NAME_CHARACTERS = 64
_TAG_DIGITS = 8
_NAME_CLAIMS = ("name", "preferred_username", "email", "client_id", "sub")


@dataclass(frozen=True)
class Person:
    """A person, or a program that has an account at the provider."""

    issuer: str
    subject: str
    name: str
    """The provider's name for them and a tag made from the subject, as in `Name [3fa2c1d0]`.

    The tag tells namesakes apart. No key's name has a space, and no end user's `display_name` ends in a square bracket.
    """
    groups: tuple[str, ...]
    """Only those that give a right."""


class People:
    def __init__(self, settings: Settings) -> None:
        self._groups_claim = settings.oidc_groups_claim
        self._rights_by_group = _read_group_rights(settings.oidc_group_rights)

    def from_claims(self, claims: Mapping[str, Any]) -> Person:
        """Return the person whom a verified token describes."""
        issuer = claims["iss"]
        subject = claims["sub"]
        tag = hashlib.sha256(f"{issuer} {subject}".encode(errors="replace")).hexdigest()[:_TAG_DIGITS]
        groups = tuple(group for group in self._rights_by_group if group in self._groups_in(claims))
        return Person(issuer, subject, f"{_name_in(claims)} [{tag}]", groups)

    def as_caller(self, person: Person) -> Caller:
        """Give a person the rights of all their groups, and refuse one who has none."""
        rights = frozenset(right for group in person.groups for right in self._rights_by_group.get(group, ()))
        if not rights:
            raise PermissionDenied(
                "RIGHT_MISSING",
                "This account is in no group that may use exaudit; "
                "ask the operator to add it to one that EXAUDIT_OIDC_GROUP_RIGHTS names.",
            )
        return Caller(person.name, rights, subject=person.subject)

    def has_name_and_groups(self, claims: Mapping[str, Any]) -> bool:
        return "name" in claims and bool(self._groups_in(claims))

    def _groups_in(self, claims: Mapping[str, Any]) -> list[object]:
        """Find the groups under the claim's whole name, or else along it as a path such as `realm_access.roles`."""
        path = [self._groups_claim] if self._groups_claim in claims else self._groups_claim.split(".")
        found: object = claims
        for name in path:
            found = found.get(name) if isinstance(found, Mapping) else None
        if isinstance(found, str):
            return [found]
        return found if isinstance(found, list) else []


def _name_in(claims: Mapping[str, Any]) -> str:
    """Return the best name among the claims, on one line and with no invisible characters."""
    for claim in _NAME_CLAIMS:
        value = claims.get(claim)
        if isinstance(value, str):
            visible = "".join(character if character.isprintable() else " " for character in value)
            if words := visible.split():
                return " ".join(words)[:MAX_NAME_CHARACTERS]
    return "Unnamed"


def _read_group_rights(text: str | None) -> dict[str, set[Right]]:
    """Read `GROUP=RIGHT,RIGHT;GROUP=RIGHT`. A group's name may have commas and equals signs, as in LDAP."""
    if text is None:
        return {f"exaudit-{right}": {right} for right in Right}
    rights_by_group: dict[str, set[Right]] = {}
    for rule in filter(str.strip, text.split(";")):
        group, _, listed = rule.rpartition("=")
        names = {name.strip() for name in listed.split(",")}
        if not group.strip() or not names <= set(Right):
            raise InvalidInput(
                "BAD_SETTING",
                f'EXAUDIT_OIDC_GROUP_RIGHTS has "{rule.strip()}"; write GROUP=RIGHT,RIGHT;GROUP=RIGHT, '
                f"with rights from {', '.join(Right)}.",
            )
        rights_by_group.setdefault(group.strip(), set()).update(map(Right, names))
    return rights_by_group
