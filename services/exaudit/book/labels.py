"""The book's codes as a model's labels, beside a site's own."""

from collections.abc import Sequence
from dataclasses import replace

from exaudit.book.book import Book
from exaudit.book.spelling import CATEGORY_LENGTH, FULL_LENGTH, System, book_key
from exaudit.messages import LabelInfo

ICD10_CM = "http://hl7.org/fhir/sid/icd-10-cm"
ICD10_PCS = "http://www.cms.gov/Medicare/Coding/ICD10"


def diagnosis_key(info: LabelInfo) -> str:
    """Return a label's key in the book, or "" if the label says that it is of another code system."""
    is_other_system = info.kind == "procedure" or info.system not in ("", ICD10_CM)
    return "" if is_other_system else book_key(info.code or info.label)


def with_book_codes(own: Sequence[LabelInfo], book: Book) -> list[LabelInfo]:
    """Return a site's own labels, and then every other diagnosis that is billable in some release of the book.

    An index knows a label by its position, so this order is part of the stored format.
    """
    descriptions = {code.code: code.description for release in book.releases_of() for code in release.billable_codes()}
    own_keys = set(map(diagnosis_key, own))
    own_names = {info.label for info in own}
    others = (
        LabelInfo(label=code, description=description, code=code, system=ICD10_CM, kind="diagnosis")
        for code, description in sorted(descriptions.items())
        if code.replace(".", "") not in own_keys and code not in own_names
    )
    return [*own, *others]


def with_procedures(labels: Sequence[LabelInfo], book: Book) -> list[LabelInfo]:
    """Return some labels, and then every other procedure that is billable in some release of the book."""
    releases = book.releases_of(System.PCS)
    descriptions = {code.code: code.description for release in releases for code in release.billable_codes()}
    taken = {(info.code or info.label).upper() for info in labels}
    others = (
        LabelInfo(label=code, description=description, code=code, system=ICD10_PCS, kind="procedure")
        for code, description in descriptions.items()
        if code not in taken
    )
    return [*labels, *others]


def described(info: LabelInfo, book: Book) -> LabelInfo:
    """Fill in what a site's label does not say of itself, if it is a code of the book."""
    key = diagnosis_key(info)
    found = next(filter(None, (release.find(key) for release in reversed(book.releases_of()))), None)
    if not key or found is None:
        return info
    description = info.description or found.description
    return replace(info, description=description, code=info.code or found.code, system=ICD10_CM, kind="diagnosis")


class BookLabels:
    """Finds the label that stands for a code of the book."""

    def __init__(self, labels: Sequence[LabelInfo], book: Book) -> None:
        self._labels = labels
        self._book = book
        self._numbers = {diagnosis_key(info): number for number, info in reversed(list(enumerate(labels)))}
        self._found: dict[str, int] = {}

    def number_of(self, code: str) -> int:
        """Return the label's number. It is the site's own label if the site writes the code shorter.

        Some sites leave out the 7th character, and older notes have codes that have since been divided.
        """
        if code not in self._found:
            key = book_key(code)
            shorter = (key[:length] for length in range(len(key) - 1, CATEGORY_LENGTH - 1, -1))
            spellings = [key, *(prefix for prefix in shorter if self._is_own(prefix) and self._stands_for(prefix, key))]
            self._found[code] = self._numbers[next(filter(self._is_own, spellings), key)]
        return self._found[code]

    def _is_own(self, key: str) -> bool:
        return key in self._numbers and self._labels[self._numbers[key]].training_frequency > 0

    def _stands_for(self, prefix: str, key: str) -> bool:
        lacks_only_the_seventh = len(key) == FULL_LENGTH and key[:-1].rstrip("X") == prefix.rstrip("X")
        return lacks_only_the_seventh or bool(self._book.billable_dates(prefix))
