"""The tables that hold the review queues and their decisions."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    delete,
    select,
    text,
)

from exaudit.release.folder import ModelFolder
from exaudit.storage.database import BIG_INTEGER, AnyText, Database, Schema, in_batches, leave_for_scrubbing

_SQLITE_TRIGGERS = (
    """CREATE TRIGGER decisions_never_change BEFORE UPDATE ON decisions
    BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END""",
    """CREATE TRIGGER decisions_stay BEFORE DELETE ON decisions
    WHEN EXISTS (SELECT 1 FROM entries WHERE entry = OLD.entry)
    BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END""",
    # An earlier release, which may open the file after a rollback, relies on these two to erase a note.
    """CREATE TRIGGER entry_goes AFTER DELETE ON entries BEGIN
        DELETE FROM texts WHERE entry = OLD.entry;
        DELETE FROM predictions WHERE entry = OLD.entry;
        DELETE FROM decisions WHERE entry = OLD.entry;
    END""",
    "CREATE TRIGGER queue_goes AFTER DELETE ON queues BEGIN DELETE FROM entries WHERE queue = OLD.queue; END",
)
_POSTGRES_TRIGGERS = (
    """CREATE FUNCTION keep_decision() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
        IF TG_OP = 'UPDATE' OR EXISTS (SELECT 1 FROM entries WHERE entry = OLD.entry) THEN
            RAISE 'decisions are append-only';
        END IF;
        RETURN OLD;
    END $$""",
    "CREATE TRIGGER decisions_stay BEFORE UPDATE OR DELETE ON decisions FOR EACH ROW EXECUTE FUNCTION keep_decision()",
)
SCHEMA = Schema(MetaData(), newest_format=1, triggers={"sqlite": _SQLITE_TRIGGERS, "postgresql": _POSTGRES_TRIGGERS})

QUEUES = Table(
    "queues",
    SCHEMA.tables,
    Column("queue", BIG_INTEGER, primary_key=True),
    Column("name", AnyText, nullable=False),
    Column("of_suspects", Integer, nullable=False),
    Column("who", AnyText, nullable=False),
    Column("created", AnyText, nullable=False),
    Column("is_loaded", Integer, nullable=False, server_default="0"),
    Column("archived_by", AnyText, nullable=False, server_default=""),
    Column("second_coding_share", Double, nullable=False, server_default="0"),
    sqlite_autoincrement=True,
)
ENTRIES = Table(
    "entries",
    SCHEMA.tables,
    Column("entry", BIG_INTEGER, primary_key=True),
    Column("queue", BIG_INTEGER, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("note_id", AnyText, nullable=False),
    Column("patient_id", AnyText, nullable=False),
    Column("encounter_id", AnyText, nullable=False),
    # A JSON list of the codes that the note came with.
    Column("assigned", AnyText, nullable=False),
    # These four sum up the entry's predictions and decisions. The first two are null until the model has read it.
    Column("doubt", Double),
    Column("to_decide", Integer),
    Column("state", AnyText, nullable=False, server_default="open"),
    Column("is_indexed", Integer, nullable=False, server_default="0"),
    Column("service_date", AnyText, nullable=False, server_default=""),
    # A JSON object of the note's other columns, such as its coder and its place in a sample.
    Column("other_columns", AnyText, nullable=False, server_default="{}"),
    # Whether the index has an earlier coding of the note. It matters only while `is_indexed` is 0.
    Column("was_sent", Integer, nullable=False, server_default="0"),
    Column("assignee", AnyText, nullable=False, server_default=""),
    Column("reserved_by", AnyText, nullable=False, server_default=""),
    Column("reserved_until", AnyText, nullable=False, server_default=""),
    # The rest belong to second coding, and `second_coding.py` explains them.
    Column("round", AnyText, nullable=False, server_default="first"),
    Column("first_entry", BIG_INTEGER),
    Column("is_drawn", Integer, nullable=False, server_default="0"),
    Column("is_provisional", Integer, nullable=False, server_default="0"),
    Column("dispute", AnyText),
    Index("entries_by_first_entry", "first_entry"),
    Index("entries_by_assignee", "queue", "assignee"),
    Index("entries_by_doubt", "queue", "state", text("doubt DESC"), "entry"),
    Index("entries_by_state", "queue", "state", "entry"),
    Index("entries_by_digest", "digest"),
    Index("entries_unread", "entry", sqlite_where=text("doubt IS NULL"), postgresql_where=text("doubt IS NULL")),
    sqlite_autoincrement=True,
)
TEXTS = Table(
    "texts",
    SCHEMA.tables,
    Column("entry", BIG_INTEGER, primary_key=True, autoincrement=False),
    Column("text", AnyText, nullable=False),
)
PREDICTIONS = Table(
    "predictions",
    SCHEMA.tables,
    Column("prediction", BIG_INTEGER, primary_key=True),
    Column("entry", BIG_INTEGER, nullable=False),
    Column("time", AnyText, nullable=False),
    # JSON, with the model's version.
    Column("content", AnyText, nullable=False),
    Index("predictions_by_entry", "entry"),
)
DECISIONS = Table(
    "decisions",
    SCHEMA.tables,
    Column("decision", BIG_INTEGER, primary_key=True),
    Column("entry", BIG_INTEGER, nullable=False),
    *(Column(name, AnyText, nullable=False) for name in ("action", "label", "reason", "who", "time", "model_version")),
    # The words that the person gave as the code's evidence, in code points, or null.
    Column("evidence_start", Integer),
    Column("evidence_end", Integer),
    Index("decisions_by_entry", "entry"),
    sqlite_autoincrement=True,
)
ASSIGNMENTS = Table(
    "assignments",
    SCHEMA.tables,
    Column("assignment", BIG_INTEGER, primary_key=True),
    Column("entry", BIG_INTEGER, nullable=False),
    *(Column(name, AnyText, nullable=False) for name in ("action", "person", "who", "time")),
    Index("assignments_by_entry", "entry"),
)
"""Each time that a lead, `who`, gave an entry to `person` or took it back from them."""
PEOPLE = Table("people", SCHEMA.tables, Column("name", AnyText, primary_key=True))
"""Everyone who has opened the queues, and so can be given notes."""
FORGOTTEN_WHILE_LOADING = Table(
    "forgotten_while_loading",
    SCHEMA.tables,
    Column("queue", BIG_INTEGER, nullable=False),
    Column("signed_id", AnyText, nullable=False),
)
"""The ids that were forgotten while a queue's later notes were still to be read. They go once it is loaded."""


def open_reviews(folder: ModelFolder) -> Database:
    """Return the folder's review database, which is created on first use."""
    database = folder.reviews_file.database(SCHEMA)
    with folder.lock("starting-reviews", wait=10):
        if not database.exists():
            with database.creating():
                pass
    database.upgrade()
    return database


def delete_entries(connection: Connection, which: ColumnElement[bool]) -> list[tuple[str, str]]:
    """Delete entries with all that belongs to them. Return each one's note id and patient id."""
    found = connection.execute(select(ENTRIES.c.entry, ENTRIES.c.note_id, ENTRIES.c.patient_id).where(which)).all()
    for batch in in_batches([row.entry for row in found]):
        leave_for_scrubbing(connection)
        for table in (ENTRIES, TEXTS, PREDICTIONS, DECISIONS, ASSIGNMENTS):
            connection.execute(delete(table).where(table.c.entry.in_(batch)))
    return [(row.note_id, row.patient_id) for row in found]


def now(shifted_by: timedelta = timedelta(0)) -> str:
    """Return the time as the database stores it: ISO 8601 in UTC, to the millisecond. Such times sort as text."""
    return (datetime.now(UTC) + shifted_by).isoformat(timespec="milliseconds")
