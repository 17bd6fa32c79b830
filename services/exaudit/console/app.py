"""The web application."""

import mimetypes
from collections.abc import Collection
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException

from exaudit.console import (
    book_routes,
    claim_routes,
    entry_routes,
    json_api,
    model_routes,
    queue_routes,
    session_routes,
    team_routes,
    upload_routes,
)
from exaudit.console.dependencies import ConsoleServices
from exaudit.console.error_replies import raise_as_our_error
from exaudit.console.guard import Guard
from exaudit.console.openapi import describe_api

STATIC = Path(__file__).with_name("static")
_ROUTES = (
    session_routes,
    json_api,
    model_routes,
    book_routes,
    upload_routes,
    queue_routes,
    entry_routes,
    team_routes,
    claim_routes,
)
mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and a browser would then refuse the modules


def make_app(services: ConsoleServices, hosts: Collection[str]) -> FastAPI:
    """Make the application. It answers only requests that name one of `hosts`."""
    # FastAPI's documentation pages load from another host, and its telemetry would record what requests hold.
    silent: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=silent)
    app.state.services = services
    app.add_middleware(Guard, hosts=hosts)
    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, raise_as_our_error)
    for routes in _ROUTES:
        app.include_router(routes.router)
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"))
    description = describe_api(json_api.METHOD_BY_PATH)
    app.add_api_route("/openapi.json", lambda: description)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app
