"""The access trail: who was shown which precedents, by id only. It is patient data, and is kept apart from the log."""

import errno
import json
import os
import secrets
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import JSON, Column, MetaData, Table, insert

from exaudit.access.rights import Caller, Right
from exaudit.errors import Unavailable
from exaudit.messages import Note
from exaudit.observability.call import current_call
from exaudit.precedents.store import Precedent
from exaudit.release.folder import ModelFolder
from exaudit.settings import Settings
from exaudit.storage.database import BIG_INTEGER, Schema
from exaudit.storage.files import make_private_folder, open_private

FORMAT = 1
SCHEMA = Schema(MetaData(), newest_format=FORMAT, writers_take_turns=False)
_ENTRIES = Table("entries", SCHEMA.tables, Column("number", BIG_INTEGER, primary_key=True), Column("entry", JSON))
_INSERT = insert(_ENTRIES)


def open_trail(folder: ModelFolder, settings: Settings) -> "Trail":
    """Open the trail in EXAUDIT_TRAIL_DIR, or else wherever the folder keeps its state."""
    if settings.trail_dir or not folder.has_database:
        return FileTrail(settings.trail_dir or folder.trail)
    return DatabaseTrail(folder)


class Trail(ABC):
    def disclose(self, caller: Caller, audited: Note, precedents: Sequence[Precedent]) -> bool:
        """Say whether `caller` may see the precedents. If so, the entry is on disk before this returns."""
        if Right.EXEMPLARS not in caller.rights:
            return False
        now = datetime.now(UTC)
        entry = {
            "format": FORMAT,
            "time": now.isoformat(timespec="milliseconds"),
            "request_id": current_call().request_id,
            "caller": caller.name,
            "end_user": caller.end_user,
            "audited": _ids(audited),
            "shown": [{"precedent": shown.number, **_ids(shown.note)} for shown in precedents if shown.note],
        }
        if caller.subject:
            entry["subject"] = caller.subject
        self._store(entry, now)
        return True

    @abstractmethod
    def check(self) -> None:
        """Raise if an entry could not be written now."""

    @abstractmethod
    def _store(self, entry: dict[str, object], time: datetime) -> None: ...


class DatabaseTrail(Trail):
    def __init__(self, folder: ModelFolder) -> None:
        self._database = (folder.state / "trail").database(SCHEMA)
        with folder.lock("starting-the-trail", wait=10):
            if not self._database.exists():
                with self._database.creating():
                    pass

    def check(self) -> None:
        """Do nothing, since a health check reads the release from the same database."""

    def _store(self, entry: dict[str, object], time: datetime) -> None:
        with self._database.writing() as connection:
            connection.execute(_INSERT, {"entry": entry})


class FileTrail(Trail):
    """Each process appends to a file of its own for each day, so replicas can share the folder."""

    def __init__(self, folder: Path) -> None:
        make_private_folder(folder)
        self._folder = folder
        self._writer_id = secrets.token_hex(4)
        self._lock = threading.Lock()

    def check(self) -> None:
        if not os.access(self._folder, os.W_OK) or not shutil.disk_usage(self._folder).free:
            raise _unwritable("its folder is missing, read-only or full")

    def _store(self, entry: dict[str, object], time: datetime) -> None:
        path = self._folder / f"{time:%Y-%m-%d}-{self._writer_id}.jsonl"
        try:
            self._append(path, json.dumps(entry).encode() + b"\n")
        except OSError as error:
            raise _unwritable(str(error.strerror)) from error

    def _append(self, path: Path, line: bytes) -> None:
        with open(path, "ab", buffering=0, opener=open_private) as file:
            with self._lock:
                size = file.seek(0, os.SEEK_END)
                if file.write(line) < len(line):
                    file.truncate(size)  # half a line would spoil the next
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync(file.fileno())


def _unwritable(cause: str) -> Unavailable:
    return Unavailable(
        "TRAIL_FAILED",
        f"The access trail cannot be written ({cause}), so no precedent is shown; check EXAUDIT_TRAIL_DIR.",
    )


def _ids(note: Note) -> dict[str, str]:
    return {"note_id": note.note_id, "patient_id": note.patient_id}
