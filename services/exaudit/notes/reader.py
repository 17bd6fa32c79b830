"""The one way that every command reads notes: from a table, FHIR, a document, a folder of those, or standard input."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from exaudit.errors import InvalidInput
from exaudit.notes import columns
from exaudit.notes.claims.matching import ClaimMatcher
from exaudit.notes.export import Export
from exaudit.notes.files import STANDARD_INPUT, Source, file_stem, file_suffix, open_source
from exaudit.notes.formats import FORMATS, detect_format, format_of_suffix, read_rows, record_formats
from exaudit.notes.formats.base import Companions, DocumentFormat, Notes
from exaudit.notes.formats.documents import DocumentReader
from exaudit.notes.formats.fhir.bills import BILL_TYPES
from exaudit.notes.label_table import LabelTable
from exaudit.notes.note import CodedNote, check_note
from exaudit.notes.options import DEFAULT_READING, BadNote, Reading
from exaudit.notes.revisions import current_versions
from exaudit.notes.table_notes import TableNotes

DESCRIPTIONS_FILE = "labels.tsv"
_HIDDEN_PREFIXES = (".", "~$", "_")
_NAMED_WARNINGS = 5


def read_notes(path: Path, reading: Reading = DEFAULT_READING) -> Notes:
    """Stream the notes under `path`, in order. Only a fault of a whole named file is raised."""
    if not reading.claims:
        yield from read_unbilled_notes(path, reading)
        return
    matcher = ClaimMatcher(reading)
    for note in read_unbilled_notes(path, matcher.reading_of_notes()):
        yield matcher.apply(note) if isinstance(note, CodedNote) else note
    matcher.check_used()


def read_unbilled_notes(path: Path, reading: Reading) -> Notes:
    """Stream the notes as `read_notes` does, but do not give them the codes of `--claims`."""
    files = _visible_files(path, reading) if path.is_dir() else []
    with closing(Export(path, files)) as export:
        labels = _label_table(path, export, reading)
        if labels and reading.label_table:
            reading = labels.reading_of_notes()
        companions = Companions(export.find, BILL_TYPES if labels else ())
        notes = (
            _read_folder(path, files, reading, companions) if path.is_dir() else _read_file(path, reading, companions)
        )
        standing = current_versions(notes, reading.notify, reading.include_superseded)
        for note in _with_warnings_said(standing, reading.notify):
            if labels and isinstance(note, CodedNote) and (reading.label_table or note.fhir_references):
                note = labels.apply(note)
            yield note
    if labels and reading.label_table:
        labels.check_used()


def read_all(path: Path, reading: Reading = DEFAULT_READING) -> list[CodedNote]:
    """Read every note under `path`, or raise at the first bad one, for work that must not leave a note out."""
    notes = []
    for note in read_notes(path, reading):
        if isinstance(note, BadNote):
            raise note.as_error()
        notes.append(note)
    return notes


def _label_table(path: Path, export: Export, reading: Reading) -> LabelTable | None:
    """Return the codes of `--label-table`, or else those of the bulk export that the notes are in."""
    table = reading.label_table
    if not table:
        return LabelTable(path, export.bill_files, reading) if export.bill_files and not reading.claims else None
    if not table.is_dir():
        return LabelTable(table, [table], reading)
    bill_files = Export(table, _visible_files(table, DEFAULT_READING)).bill_files
    if not bill_files:
        raise InvalidInput("BAD_LABEL_TABLE", f"{table} has no file of {', '.join(BILL_TYPES)}; name the table itself.")
    return LabelTable(table, bill_files, reading)


def _with_warnings_said(notes: Notes, notify: Callable[[str], None]) -> Notes:
    """Pass on what could not be read of each note. A warning that many notes have is named for the first few."""
    counts: Counter[str] = Counter()
    for note in notes:
        for warning in note.warnings if isinstance(note, CodedNote) else ():
            counts[warning] += 1
            if counts[warning] <= _NAMED_WARNINGS:
                notify(f"{note.source}: {warning}")
        yield note
    for warning, count in counts.items():
        if count > _NAMED_WARNINGS:
            notify(f"{count - _NAMED_WARNINGS:,} more notes: {warning}")


def _read_folder(folder: Path, files: Sequence[Path], reading: Reading, companions: Companions) -> Notes:
    unread = Counter(file_suffix(file) or "no suffix" for file in files if not format_of_suffix(file_suffix(file)))
    if unread:
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in unread.most_common())
        reading.notify(f"{folder}: Files of these kinds are not read: {kinds}.")
    for file in files:
        if not format_of_suffix(file_suffix(file)):
            continue
        try:
            for note in _read_file(file, reading, companions, folder):
                # An export often comes with a manifest or a schema, which is no bad note.
                if isinstance(note, BadNote) and note.error.reason == "NOT_A_DOCUMENT" and note.source == str(file):
                    reading.notify(f"{note.as_error().message} It is skipped.")
                else:
                    yield note
        except InvalidInput as error:
            yield BadNote("", error)


def _visible_files(folder: Path, reading: Reading) -> list[Path]:
    """List the files of a folder and its subfolders, but for hidden ones and the tables about labels."""
    label_files = {(folder / DESCRIPTIONS_FILE).resolve()}
    label_files.update(table.resolve() for table in (reading.label_table, reading.claims) if table)
    return sorted(
        file
        for file in folder.rglob("*")
        if not any(part.startswith(_HIDDEN_PREFIXES) for part in file.relative_to(folder).parts)
        and not file.is_dir()
        and file.resolve() not in label_files
    )


def _read_file(path: Path, reading: Reading, companions: Companions, folder: Path | None = None) -> Notes:
    header = columns.notes_header(reading)
    record_readers = [(entry, entry.new_reader(FORMATS, companions)) for entry in record_formats()]
    table = TableNotes(reading, record_readers)
    is_empty = True
    with open_source(path, reading) as source:
        file_format = detect_format(source, header, reading)
        if isinstance(file_format, DocumentFormat):
            yield from _document_notes(source, file_format, _document_id(path, folder))
            return
        rows = read_rows(source, file_format, header, reading)
        for note in table.read(islice(rows, reading.most_rows)):
            is_empty = False
            yield note
    table.finish(source.name)
    for _, reader in record_readers:
        # A bulk export's folder has a file for each type of record, and most of them hold no notes.
        reader.finish(source.name, reading.notify, refuse_if_unread=is_empty and not folder)


def _document_id(path: Path, folder: Path | None) -> str:
    """Return the file's path in its folder, less its suffix. The name alone may recur in each patient's subfolder."""
    if path == STANDARD_INPUT:
        return ""
    return path.relative_to(folder or path.parent).with_name(file_stem(path)).as_posix()


def _document_notes(source: Source, document_format: DocumentFormat, note_id: str) -> Notes:
    documents = DocumentReader(FORMATS)
    if document_format.read_batch:
        yield from documents.read_batch(source, document_format)
        return
    try:
        note = replace(documents.read_file(source, document_format), note_id=note_id, source=source.name)
        check_note(note)
    except InvalidInput as error:
        if error.reason == "FILE_TOO_LARGE" and error.message.startswith(source.name):
            raise  # This is the whole file's fault, and its message names the file.
        yield BadNote(source.name, error)
    else:
        yield note
