"""What reviewing needs to know of the released model, without loading its network."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache

from exaudit.audit.bill_edits import BillChecker
from exaudit.book.opening import open_book
from exaudit.book.spelling import book_key
from exaudit.calibration.stored import Calibration, read_calibration
from exaudit.messages import Bill, Edit, LabelInfo
from exaudit.model.bundle import Bundle
from exaudit.notes.claims.packed import packed_bill
from exaudit.notes.note import CodedNote, service_date
from exaudit.release.folder import ModelFolder
from exaudit.release.retired import retired_codes
from exaudit.review.book_search import BookSearch
from exaudit.review.label_pages import LabelPage, page_of
from exaudit.review.label_search import LabelSearch


@dataclass(frozen=True)
class FoundLabels:
    """The fields' names are those of the JSON reply."""

    matches: Sequence[LabelInfo]
    model_labels: int
    book_release: str = ""
    """The release that was searched beside the model's labels, if a book applies."""


class CodeLookUp:
    """Looks codes up for one model, in the book that its bills are checked against."""

    def __init__(self, folder: ModelFolder, bundle: Bundle, book_name: str | None) -> None:
        self._folder = folder
        self._bundle = bundle
        self._book = open_book(book_name) if book_name else bundle.book
        self._searching = threading.Lock()

    def search(self, typed: str, day: date | None = None) -> FoundLabels:
        retired = list(retired_codes(self._folder))
        # Each keystroke is a call, and without the lock the first few would all prepare the book.
        with self._searching:
            search = self._search
            if isinstance(search, LabelSearch):
                return FoundLabels(search.find(typed, retired), len(self._bundle.labels))
            release = search.release_for(day)
            matches = search.find(typed, retired, day)
        return FoundLabels(matches, len(self._bundle.labels), release.name if release else "")

    def page(self, label: str, day: date | None = None) -> LabelPage:
        if not self._book:
            return LabelPage(has_book=False)
        # A label means a code of the book here exactly when it does on a bill.
        keys = list(BillChecker(self._book, self._bundle).check([label], day).labels)
        if not keys:
            return LabelPage(problem=f"{label} is not an ICD-10 code, so the book says nothing of it.")
        return page_of(self._book, label if book_key(label) == keys[0] else keys[0], day)

    def edits(self, note: CodedNote, codes: Sequence[str]) -> tuple[Edit, ...]:
        """Return the book's edits on the codes that a queued note would be billed with."""
        if not self._book:
            return ()
        coded = replace(note, labels=tuple(codes))
        bill = packed_bill(coded) or Bill(coded.labels)
        return BillChecker(self._book, self._bundle).check(bill.codes, service_date(note), bill).edits

    @cached_property
    def _search(self) -> LabelSearch | BookSearch:
        if self._book:
            return BookSearch(self._bundle.own_labels, self._book)
        return LabelSearch(self._bundle.labels, self._bundle.codes)


class ReleasedModel:
    """Follows the release at every call. A bundle never changes, so its labels are read only once."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self._bundle_of = lru_cache(maxsize=2)(folder.bundle)
        self._look_up_of = lru_cache(maxsize=1)(CodeLookUp)

    def bundle(self) -> Bundle:
        return self._bundle_of(self._folder.release().model_version)

    def calibration(self) -> Calibration:
        index_id = self._folder.release().index_id
        return read_calibration(self._folder.indexes / index_id) if index_id else Calibration()

    def look_up(self, book_name: str | None) -> CodeLookUp:
        """Return the look-up that uses the book of that name, or with no name the model's own."""
        return self._look_up_of(self._folder, self.bundle(), book_name)
