"""Opening what users have: gzipped or not, in UTF-8 or a Unicode encoding with a byte-order mark."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from exaudit.errors import InvalidInput

STANDARD_INPUT = Path("-")

_GZIP_MAGIC = b"\x1f\x8b"
_MARKED_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Line ends are left as they are, since offsets count them. Bytes that are not UTF-8 become lone surrogates."""
    name = display_name(path)
    try:
        with ExitStack() as stack:
            source = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
            stream: io.BufferedReader[Any] = io.BufferedReader(source)
            if stream.peek(2).startswith(_GZIP_MAGIC):
                stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))
            start = stream.peek(4)
            encoding = next((found for mark, found in _MARKED_ENCODINGS.items() if start.startswith(mark)), "utf-8-sig")
            yield io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape", newline="")
    except FileNotFoundError:
        raise InvalidInput("FILE_NOT_FOUND", f"{name} does not exist; check the path.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError):
        raise InvalidInput("FILE_DAMAGED", f"{name} is cut short or damaged; copy or export it again.") from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InvalidInput("FILE_UNREADABLE", f"{name} cannot be read ({error.strerror}); check the path.") from None


def check_decoded(text: str) -> None:
    try:
        text.encode()
        readable = "\0" not in text
    except UnicodeEncodeError:
        readable = False
    if not readable:
        raise InvalidInput(
            "BAD_ENCODING", "This has NUL characters or bytes that are not UTF-8; save it as UTF-8 text."
        )
