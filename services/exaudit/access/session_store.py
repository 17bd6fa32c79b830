"""The sessions in a folder's state, which every console replica shares. Tokens and keys are there only as hashes."""

from dataclasses import asdict, dataclass, replace

from sqlalchemy import JSON, Column, Connection, Double, MetaData, Table, Text, delete, insert, select, update

from exaudit.access.people import Person
from exaudit.release.folder import ModelFolder
from exaudit.storage.database import AnyText, Schema

FILE = "sessions.sqlite"
MAX_SESSIONS_EACH = 100
"""How many sessions one key or person may have. A further one ends the oldest."""
SCHEMA = Schema(MetaData(), newest_format=1, fix="restore it, or delete it and restart, which signs everyone out")
_SESSIONS = Table(
    "sessions",
    SCHEMA.tables,
    Column("token_sha256", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("key_sha256", Text),
    Column("person", JSON(none_as_null=True)),
    Column("started", Double, nullable=False),
    Column("last_active", Double, nullable=False),
)
_NAMES = Table(
    "names",
    SCHEMA.tables,
    Column("issuer", Text, primary_key=True),
    Column("subject", AnyText, primary_key=True),
    Column("name", Text, nullable=False),
)
"""Each person's name as it was at their first sign-in. Their work is filed under it, so it must not change."""


@dataclass(frozen=True, kw_only=True)
class Session:
    """A session has either a key or a person. Its times are seconds since 1970."""

    token_sha256: str
    holder: str
    """The name of the key or the person."""
    key_sha256: str | None = None
    person: Person | None = None
    started: float
    last_active: float


class SessionStore:
    """Its database is made at the first sign-in."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self._database = (folder.state / FILE).database(SCHEMA)
        self._is_made = False

    def find(self, token_sha256: str) -> Session | None:
        if not self._exists():
            return None
        with self._database.reading() as connection:
            row = connection.execute(select(_SESSIONS).where(_SESSIONS.c.token_sha256 == token_sha256)).first()
        if row is None:
            return None
        fields = row._asdict()
        if person := row.person:
            fields["person"] = Person(person["issuer"], person["subject"], person["name"], tuple(person["groups"]))
        return Session(**fields)

    def add(self, session: Session, drop_before: float) -> None:
        """Store a session, and drop those that started before `drop_before`."""
        self._make()
        holders_newest = (
            select(_SESSIONS.c.token_sha256)
            .where(_SESSIONS.c.holder == session.holder)
            .order_by(_SESSIONS.c.started.desc())
        )
        with self._database.writing() as connection:
            connection.execute(delete(_SESSIONS).where(_SESSIONS.c.started < drop_before))
            connection.execute(insert(_SESSIONS).values(asdict(session)))
            surplus = holders_newest.offset(MAX_SESSIONS_EACH)
            connection.execute(delete(_SESSIONS).where(_SESSIONS.c.token_sha256.in_(surplus)))

    def mark_active(self, token_sha256: str, now: float) -> None:
        with self._database.writing() as connection:
            connection.execute(
                update(_SESSIONS).where(_SESSIONS.c.token_sha256 == token_sha256).values(last_active=now)
            )

    def remove(self, token_sha256: str) -> None:
        if self.find(token_sha256):
            with self._database.writing() as connection:
                connection.execute(delete(_SESSIONS).where(_SESSIONS.c.token_sha256 == token_sha256))

    def first_name_of(self, issuer: str, subject: str) -> str | None:
        """Return the name under which a person first signed in, if they ever did."""
        if not self._exists():
            return None
        with self._database.reading() as connection:
            return _stored_name(connection, issuer, subject)

    def with_lasting_name(self, person: Person) -> Person:
        """Return a person under the name of their first sign-in, which is stored if this is the first."""
        self._make()
        with self._database.writing() as connection:
            if name := _stored_name(connection, person.issuer, person.subject):
                return replace(person, name=name)
            connection.execute(insert(_NAMES).values(issuer=person.issuer, subject=person.subject, name=person.name))
        return person

    def _exists(self) -> bool:
        self._is_made = self._is_made or self._database.exists()
        return self._is_made

    def _make(self) -> None:
        if self._exists():
            return
        with self._folder.lock("starting-sessions", wait=10):
            if not self._exists():
                with self._database.creating():
                    pass


def _stored_name(connection: Connection, issuer: str, subject: str) -> str | None:
    query = select(_NAMES.c.name).where(_NAMES.c.issuer == issuer, _NAMES.c.subject == subject)
    name: str | None = connection.scalar(query)
    return name
