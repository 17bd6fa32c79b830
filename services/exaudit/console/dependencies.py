"""What a route may ask for in its parameters: the services behind it, and a caller who has a given right."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Request

from exaudit.access.callers import ANONYMOUS, require
from exaudit.access.gated_engine import GatedEngine
from exaudit.access.rights import Caller, Right
from exaudit.access.sessions import Sessions
from exaudit.admin.service import Admin
from exaudit.release.folder import ModelFolder
from exaudit.review.released_model import ReleasedModel
from exaudit.review.service import ReviewService

if TYPE_CHECKING:
    from exaudit.access.oidc.code_flow import CodeFlow

SESSION_COOKIE = "exaudit_session"


@dataclass(frozen=True, kw_only=True)
class ConsoleServices:
    folder: ModelFolder
    engine: GatedEngine
    model: ReleasedModel
    reviews: ReviewService
    admin: Admin
    sessions: Sessions
    code_flow: "CodeFlow | None"
    """None unless people can sign in at an identity provider."""


def _services(request: Request) -> ConsoleServices:
    services: ConsoleServices = request.app.state.services
    return services


def session_token(request: Request) -> str:
    return request.cookies.get(SESSION_COOKIE, "")


def identify(request: Request) -> Caller:
    """Find the caller, once for each request. Where nobody signs in, the listener has named it by its certificate."""
    if not hasattr(request.state, "caller"):
        name = getattr(request.state, "name_without_key", ANONYMOUS)
        request.state.caller = _services(request).sessions.identify(session_token(request), request.headers, name)
    caller: Caller = request.state.caller
    return caller


def needs(right: Right) -> Any:
    """Make a dependency that gives the caller, and refuses one who lacks `right`."""

    def caller_with_right(request: Request) -> Caller:
        caller = identify(request)
        require(caller, right)
        return caller

    return Depends(caller_with_right)


Console = Annotated[ConsoleServices, Depends(_services)]
Scorer = Annotated[Caller, needs(Right.SCORE)]
Reviewer = Annotated[Caller, needs(Right.REVIEW)]
