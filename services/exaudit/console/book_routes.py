"""The routes that look up codes. A service date is a patient's, so it comes in a body and never in an address."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, StringConstraints

from exaudit.access.rights import Right
from exaudit.console.dependencies import Console, needs
from exaudit.messages import LabelInfo, Note
from exaudit.notes.note import MAX_ID_CHARACTERS, service_date
from exaudit.review.label_pages import LabelPage
from exaudit.review.released_model import CodeLookUp

MAX_SEARCH_CHARACTERS = 200
router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE)])


def _look_up(console: Console) -> CodeLookUp:
    return console.model.look_up(console.engine.engine.settings.book)


_LookUp = Annotated[CodeLookUp, Depends(_look_up)]


class _Dated(BaseModel):
    service_date: str = ""

    @property
    def day(self) -> date | None:
        return service_date(Note("", service_date=self.service_date))


class SearchBody(_Dated):
    words: Annotated[str, StringConstraints(max_length=MAX_SEARCH_CHARACTERS)]


class CodeBody(_Dated):
    label: Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARACTERS)]


@router.get("/labels")
def search_labels(
    look_up: _LookUp, words: Annotated[str, Query(max_length=MAX_SEARCH_CHARACTERS)]
) -> Sequence[LabelInfo]:
    return look_up.search(words).matches


@router.post("/labels")
def search_labels_of_a_date(body: SearchBody, look_up: _LookUp) -> dict[str, Any]:
    return asdict(look_up.search(body.words, body.day))


@router.post("/book/code")
def show_code(body: CodeBody, look_up: _LookUp) -> LabelPage:
    return look_up.page(body.label, body.day)
