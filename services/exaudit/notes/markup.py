"""The words of an HTML or RTF document. Nothing that a document links to is ever loaded."""

import re
from typing import Any

from exaudit.errors import InvalidInput
from exaudit.notes.files import known_charset
from exaudit.notes.note import MAX_CHARACTERS, too_long

MAX_MARKUP_CHARACTERS = 8_000_000
MAX_HTML_DEPTH = 500
HTML_START = re.compile(r"(?i)\s*<(!doctype html|html)")

_UNSEEN = frozenset({"head", "script", "style", "template"})
_CELLS = frozenset({"td", "th"})
_BLOCKS = frozenset(
    "address article aside blockquote br caption dd div dl dt fieldset figcaption footer h1 h2 h3 h4 h5 h6 header hr "  # noqa: SIM905
    "legend li main ol option p pre section table tr ul".split()
)


def text_if_markup(cell: str) -> str | None:
    """The words of a table's cell that holds a whole RTF or HTML document."""
    if cell.startswith("{\\rtf"):
        return rtf_text(cell)
    return html_text(cell) if HTML_START.match(cell) else None


def html_text(markup: str) -> str:
    from lxml import etree

    _check_size(markup)
    parser = etree.HTMLParser(target=_Words(), encoding="utf-8", huge_tree=True, no_network=True)
    return str(etree.fromstring(markup.encode(errors="replace"), parser)) if markup.strip() else ""


class _Words:
    """A parser's target: a line for each block, and a tab between cells, so that neighbours never run together."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._open: list[str] = []
        self._size = 0

    def start(self, tag: str, attributes: Any) -> None:
        self._open.append(tag := tag.rpartition(":")[2])
        if len(self._open) > MAX_HTML_DEPTH:
            raise InvalidInput("BAD_MARKUP", f"The HTML is nested over {MAX_HTML_DEPTH} deep; send it as plain text.")
        self._part(tag)

    def end(self, tag: str) -> None:
        if self._open:
            self._part(self._open.pop())

    def data(self, text: str) -> None:
        if _UNSEEN.isdisjoint(self._open):
            self._pieces.append(text if "pre" in self._open else re.sub(r"[ \t\r\n\f]+", " ", text))
            self._size += len(self._pieces[-1].strip())
            if self._size > MAX_CHARACTERS:
                raise too_long()

    def close(self) -> str:
        rows = (line.split("\t") for line in "".join(self._pieces).splitlines())
        lines = ("\t".join(filter(None, map(str.strip, cells))) for cells in rows)
        return "\n".join(filter(None, lines))

    def _part(self, tag: str) -> None:
        if tag in _BLOCKS or tag in _CELLS:
            self._pieces.append("\t" if tag in _CELLS else "\n")


def rtf_text(markup: str) -> str:
    from striprtf.striprtf import rtf_to_text

    _check_size(markup)
    if not markup.lstrip().startswith("{\\rtf"):
        raise InvalidInput("BAD_MARKUP", "The document is not RTF, though it is called so; correct its type.")
    page = re.search(r"\\ansicpg(\d{1,5})", markup[:1000])
    try:
        text: str = rtf_to_text(markup, encoding=(page and known_charset(f"cp{page[1]}")) or "cp1252")
        # RTF spells a character beyond 16 bits as two halves.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except (ValueError, LookupError, TypeError, OverflowError):
        raise InvalidInput("BAD_MARKUP", "The RTF is damaged; export it again, or send it as plain text.") from None


def _check_size(markup: str) -> None:
    if len(markup) > MAX_MARKUP_CHARACTERS:
        raise InvalidInput(
            "NOTE_TOO_LONG",
            f"The markup is over {MAX_MARKUP_CHARACTERS:,} characters; remove its images, or send text.",
        )
