"""The routes that sign a person in and out.

The identity provider sends the browser back to the page itself, which passes the code on. So no route has to take a
request from another site, and every cookie can be strict.
"""

import secrets
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Body, Request, Response

from exaudit.access.callers import display_name
from exaudit.console.dependencies import SESSION_COOKIE, Console, identify, session_token
from exaudit.errors import PermissionDenied, Unauthenticated, WrongState

if TYPE_CHECKING:
    from exaudit.access.oidc.code_flow import CodeFlow

SIGN_IN_COOKIE = "exaudit_sign_in"
SIGN_IN_SECONDS = 600
router = APIRouter(prefix="/api")

PageAddress = Annotated[str, Body(pattern=r"^https?://[!-~]+$", max_length=2000)]
"""Where the browser has the console. The provider refuses an address that was not registered with it."""


@router.get("/session")
def describe_session(request: Request, console: Console) -> dict[str, Any]:
    authenticator = console.sessions.authenticator
    ways_in = {
        "needs_key": authenticator.is_required(),
        "has_keys": authenticator.keys.are_required(),
        "has_provider": console.code_flow is not None,
    }
    try:
        caller = identify(request)
    except (Unauthenticated, PermissionDenied):
        return ways_in | {"name": "", "rights": [], "seconds_left": None}
    seconds_left = console.sessions.seconds_left(session_token(request))
    return ways_in | {"name": caller.name, "rights": sorted(caller.rights), "seconds_left": seconds_left}


@router.post("/session")
def sign_in(
    key: Annotated[str, Body(embed=True, max_length=200)], request: Request, response: Response, console: Console
) -> None:
    _set_cookie(request, response, SESSION_COOKIE, console.sessions.start(key.strip()))


@router.delete("/session")
def sign_out(request: Request, response: Response, console: Console) -> None:
    with suppress(Unauthenticated, PermissionDenied):
        console.reviews.reservations.release_all(display_name(identify(request)))
    console.sessions.end(session_token(request))
    response.delete_cookie(SESSION_COOKIE)


@router.get("/sign-in")
def check_provider(console: Console) -> None:
    _code_flow(console).check()


@router.post("/sign-in")
def begin_sign_in(
    page: PageAddress,
    request: Request,
    response: Response,
    console: Console,
    ask_again: Annotated[bool, Body()] = False,
) -> dict[str, str]:
    secret = secrets.token_urlsafe(32)
    address = _code_flow(console).begin(secret, page, ask_again)
    _set_cookie(request, response, SIGN_IN_COOKIE, secret, SIGN_IN_SECONDS)
    return {"address": address}


@router.post("/sign-in/finish")
def finish_sign_in(
    page: PageAddress,
    state: Annotated[str, Body(max_length=200)],
    code: Annotated[str, Body(max_length=8000)],
    request: Request,
    response: Response,
    console: Console,
) -> None:
    person = _code_flow(console).finish(request.cookies.get(SIGN_IN_COOKIE, ""), page, state, code)
    _set_cookie(request, response, SESSION_COOKIE, console.sessions.start_for(person))
    response.delete_cookie(SIGN_IN_COOKIE)


def _code_flow(console: Console) -> "CodeFlow":
    if console.code_flow is None:
        raise WrongState(
            "NO_PROVIDER", "This console has no identity provider; set EXAUDIT_OIDC_ISSUER and EXAUDIT_OIDC_CLIENT_ID."
        )
    return console.code_flow


def _set_cookie(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> None:
    is_encrypted = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="strict", secure=is_encrypted)
