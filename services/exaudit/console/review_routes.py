"""The routes of reviewing."""

from fastapi import APIRouter

from exaudit.console import entry_routes, queue_routes, team_routes

router = APIRouter()
for routes in (entry_routes, queue_routes, team_routes):
    router.include_router(routes.router)
