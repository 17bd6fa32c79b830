"""The routes that look up codes."""

from typing import Annotated

from fastapi import APIRouter, Query

from exaudit.access.rights import Right
from exaudit.console.dependencies import Console, needs
from exaudit.messages import LabelInfo

router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE)])


@router.get("/labels")
def search_labels(console: Console, words: Annotated[str, Query(max_length=200)]) -> list[LabelInfo]:
    return console.model.search_labels(words)
