"""Uploaded files: keeping one for the length of its request, and reading its notes."""

from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Query, Request

from exaudit.console.dependencies import Console
from exaudit.console.reading_choices import ChosenReading
from exaudit.console.wording import without_flags
from exaudit.errors import InvalidInput
from exaudit.language.tokens import Tokenizer
from exaudit.notes.files import file_stem, file_suffix
from exaudit.notes.formats import format_of_suffix
from exaudit.notes.note import MAX_DOCUMENTS, CodedNote, text_digest
from exaudit.notes.options import BadNote, Reading
from exaudit.notes.packed_encounters import packed_encounter, packed_encounters
from exaudit.notes.reader import read_notes
from exaudit.precedents.store import Precedents
from exaudit.release.folder import ModelFolder
from exaudit.storage.files import require_room
from exaudit.storage.scratch import remove_abandoned, scratch_folder

MAX_PROBLEMS = 20
_CHECKED_AT_ONCE = 256


@dataclass
class Upload:
    name: str
    """The person's own name for the file, which messages use in place of `path`."""
    path: Path
    reading: Reading
    problems: list[str] = field(default_factory=list)
    left_out: int = 0

    def notes(self) -> Iterator[CodedNote]:
        """Yield the file's good notes, and report the bad ones. A file with no good note is refused."""
        return self._at_least_one(self._good_notes())

    def encounters(self, precedents: Precedents) -> Iterator[CodedNote]:
        """Yield each encounter's good notes as one."""
        return self._at_least_one(self._good_encounters(precedents))

    def only_note(self) -> CodedNote:
        """Return the file's one note, or the notes of its one encounter packed into one."""
        parts: list[CodedNote] = []
        for note in islice(self.notes(), MAX_DOCUMENTS + 1):
            if parts and not _share_an_encounter(parts[0], note):
                raise InvalidInput("TOO_MANY_NOTES", f"{self.name} holds several notes; load it as a queue.")
            parts.append(note)
        return parts[0] if len(parts) == 1 else packed_encounter(parts)

    def leave_out(self, message: str) -> None:
        self.left_out += 1
        self._report(message)

    def _at_least_one(self, notes: Iterable[CodedNote]) -> Iterator[CodedNote]:
        has_notes = False
        for note in notes:
            has_notes = True
            yield note
        if not has_notes:
            why = self.problems[0] if self.problems else f"{self.name} holds no notes; check it."
            raise InvalidInput("NO_NOTES", why)

    def _good_notes(self) -> Iterator[CodedNote]:
        try:
            for note in read_notes(self.path, replace(self.reading, notify=self._report)):
                if isinstance(note, BadNote):
                    self.leave_out(note.as_error().message)
                elif not Tokenizer().has_words(note.text):
                    self.leave_out(f"{note.source}: The note has no words.")
                elif note.source == str(self.path):  # the whole file is one note, which is named after it
                    yield replace(note, note_id=file_stem(Path(self.name)))
                else:
                    yield note
        except InvalidInput as error:
            raise InvalidInput(error.reason, self._in_own_words(error.message)) from None

    def _good_encounters(self, precedents: Precedents) -> Iterator[CodedNote]:
        for encounter in packed_encounters(self._not_forgotten(precedents)):
            if isinstance(encounter, BadNote):
                self.leave_out(encounter.as_error().message)
            else:
                yield encounter

    def _not_forgotten(self, precedents: Precedents) -> Iterator[CodedNote]:
        """Leave out the forgotten notes. A queue knows one by its whole text, and would miss it inside an encounter."""
        notes = self._good_notes()
        while batch := list(islice(notes, _CHECKED_AT_ONCE)):
            digests = [text_digest(note.text) for note in batch]
            forgotten = precedents.forgotten_among(digests)
            for note, digest in zip(batch, digests, strict=True):
                if digest in forgotten:
                    self.leave_out(f"{note.source}: The note was forgotten, and stays so.")
                else:
                    yield note

    def _report(self, message: str) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(self._in_own_words(message))

    def _in_own_words(self, message: str) -> str:
        return without_flags(message).replace(str(self.path), self.name)


def _share_an_encounter(first: CodedNote, other: CodedNote) -> bool:
    return bool(first.encounter_id) and (first.patient_id, first.encounter_id) == (other.patient_id, other.encounter_id)


async def _receive(
    request: Request, console: Console, name: Annotated[str, Query(max_length=200)], reading: ChosenReading
) -> AsyncIterator[Upload]:
    """Save the request's body as a file, for as long as the request lasts."""
    folder = console.folder
    with scratch_folder(folder.scratch, folder.upload_prefix) as directory:
        path = directory / f"upload{_known_suffix(name)}"
        with path.open("wb") as file:
            async for chunk in request.stream():
                require_room(directory, needed=len(chunk))
                file.write(chunk)
        yield Upload(name, path, reading)


Uploaded = Annotated[Upload, Depends(_receive, scope="function")]


def drop_old_uploads(folder: ModelFolder) -> None:
    remove_abandoned(folder.scratch, folder.upload_prefix)


def _known_suffix(name: str) -> str:
    """Return the end of a file's name if it tells the format. Nothing else of the caller's name reaches the disk."""
    suffix = file_suffix(Path(name))
    compression = ".gz" if name.lower().endswith(".gz") else ""
    return (suffix if format_of_suffix(suffix) else "") + compression
