"""The routes of an audit queue: a claim's facts, and the compliance report."""

from fastapi import APIRouter

from exaudit.access.rights import Right
from exaudit.console.dependencies import needs

router = APIRouter(prefix="/api", dependencies=[needs(Right.SCORE), needs(Right.REVIEW)])
