"""Opening what users have: gzipped or not, in whatever encoding, within limits."""

import codecs
import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from exaudit.errors import InvalidInput
from exaudit.notes.note import MAX_CHARACTERS
from exaudit.notes.options import Reading

STANDARD_INPUT = Path("-")
MAX_RECORD_CHARACTERS = 16 * MAX_CHARACTERS
"""A row or a line: the longest note with every character escaped twice over, and room for its other fields."""
MAX_EXPANSION, FREE_BYTES = 200, 8 * 2**20
"""Past its first bytes, packed data may grow by this factor. Notes grow by less than 20."""

_HEAD_BYTES = 2**16
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CHARSETS = re.compile(r"ascii|utf-(8|16|32).*|iso8859.*|cp\d+|mac-.*|koi8.*|shift_jis|euc_.*|gb.*|big5.*")
_UNDECODED, _DECODED = re.compile("[\udc80-\udcff]"), re.compile("[^\x00-\x7f\udc80-\udcff]")


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def file_kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def file_stem(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def check_expansion(name: str, unpacked: int, packed: int) -> None:
    if unpacked > FREE_BYTES + MAX_EXPANSION * packed:
        raise InvalidInput(
            "FILE_TOO_LARGE",
            f"{name} unpacks to over {MAX_EXPANSION} times its size; if it is sound, give it unpacked.",
        )


def known_charset(name: str) -> str | None:
    """Python also has codecs that are no character set, and some of them are slow."""
    try:
        found = codecs.lookup(name).name
    except (LookupError, ValueError):
        return None
    return found if _CHARSETS.fullmatch(found) else None


def marked_encoding(start: bytes) -> str | None:
    """From a byte-order mark, or from the NUL that UTF-16 puts beside each Latin letter."""
    if found := next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None):
        return found
    if re.match(rb"([^\0]\0){4}", start):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(\0[^\0]){4}", start) else None


def check_decoded(text: str) -> None:
    if not text.isascii() and _UNDECODED.search(text):
        raise InvalidInput(
            "BAD_ENCODING", "Some bytes do not fit the file's encoding; save it as UTF-8, or give --encoding."
        )


class Source:
    """An open file, whose beginning can be looked at before it is read, also when it is a pipe."""

    def __init__(self, path: Path, stream: Any, reading: Reading) -> None:
        self.path, self.name, self.notify = path, display_name(path), reading.notify
        packed = _Counted(stream)
        self.is_gzip = packed.head.startswith(b"\x1f\x8b")
        raw = _Counted(gzip.GzipFile(fileobj=io.BufferedReader(packed)), packed, self.name) if self.is_gzip else packed
        self.head = raw.head
        if reading.encoding and not known_charset(reading.encoding):
            raise InvalidInput("BAD_OPTION", "--encoding must name a character set, such as utf-8 or windows-1250.")
        stated = marked_encoding(self.head) or reading.encoding
        self._may_be_windows = not stated
        self._warned = False
        self.start = self.head.decode(stated or "utf-8", errors="replace")
        # Unpacking runs a block ahead of parsing, so that a bomb is refused before its first bytes are worked through.
        buffered = io.BufferedReader(_Blocks(raw) if self.is_gzip else raw)
        # Line ends stay as they are, since offsets count them.
        self._text = io.TextIOWrapper(buffered, stated or "utf-8", "surrogateescape", newline="")

    def read(self, characters: int) -> str:
        return self._mend(self._text.read(characters))

    def lines(self) -> Iterator[str]:
        number = 0
        while line := self._text.readline(MAX_RECORD_CHARACTERS):
            number += 1
            if len(line) == MAX_RECORD_CHARACTERS:
                # Finding its end could mean unpacking any amount of data, so the file ends here.
                raise InvalidInput(
                    "RECORD_TOO_LONG",
                    f"{self.name}, line {number} is over {MAX_RECORD_CHARACTERS:,} characters; "
                    "put one note on each line.",
                )
            yield self._mend(line).lstrip("\ufeff")

    def _mend(self, text: str) -> str:
        """Bytes that are not UTF-8 are Windows-1252, unless the file has shown that it is UTF-8."""
        if text.isascii() or not self._may_be_windows:
            return text
        if not self._warned and _DECODED.search(text) and not _UNDECODED.search(text):
            self._may_be_windows = False
        if not _UNDECODED.search(text) or len(_DECODED.findall(text)) > len(_UNDECODED.findall(text)):
            return text
        if not self._warned:
            self.notify(f"{self.name} is read as Windows-1252; if that is wrong, give --encoding.")
            self._warned = True
        return text.encode(errors="surrogateescape").decode("cp1252", errors="surrogateescape")


class _Counted(io.RawIOBase):
    def __init__(self, stream: Any, packed: "_Counted | None" = None, name: str = "") -> None:
        self._stream, self._packed, self._name = stream, packed, name
        self.head: bytes = stream.read(_HEAD_BYTES)
        self._unread, self.count = io.BytesIO(self.head), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._unread.readinto(buffer) or self._stream.readinto(buffer)
        self.count += size
        if self._packed:
            check_expansion(self._name, self.count, self._packed.count)
        return size


class _Blocks(io.RawIOBase):
    def __init__(self, stream: io.RawIOBase) -> None:
        self._stream, self._block = io.BufferedReader(stream), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._block.readinto(buffer):
            return size
        self._block = io.BytesIO(self._stream.read(4 * FREE_BYTES))
        return self._block.readinto(buffer)


@contextmanager
def open_source(path: Path, reading: Reading) -> Iterator[Source]:
    name = display_name(path)
    try:
        with ExitStack() as stack:
            yield Source(
                path, sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb")), reading
            )
    except FileNotFoundError:
        raise InvalidInput("FILE_NOT_FOUND", f"{name} does not exist; check the path.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError):
        raise damaged_file(name) from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InvalidInput("FILE_UNREADABLE", f"{name} cannot be read ({error.strerror}); check the path.") from None


def damaged_file(name: str) -> InvalidInput:
    return InvalidInput("FILE_DAMAGED", f"{name} is cut short or damaged; copy or export it again.")


def check_zip(name: str, archive: zipfile.ZipFile, max_bytes: int) -> None:
    """A member is never read past the size that the archive declares for it."""
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    if unpacked > max_bytes:
        raise InvalidInput("FILE_TOO_LARGE", f"{name} unpacks to over the limit of {max_bytes:,} bytes; split it.")
    check_expansion(name, unpacked, sum(member.compress_size for member in members))
