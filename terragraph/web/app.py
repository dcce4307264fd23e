"""The one application, for a user's own page and for a team server."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from terragraph.model.errors import LoginError, TerragraphError
from terragraph.server.service import Service
from terragraph.sync.directory import ServerUser
from terragraph.web.guard import HEALTH_PATH, Guard
from terragraph.web.pages import (
    activity,
    admin,
    ask,
    concepts,
    files,
    memories,
    moving,
    queues,
    teaching,
)
from terragraph.web.sign_in import Sessions, ask_to_sign_in, check_form_owner, with_owned_forms
from terragraph.web.sites import Site, fit_for_team, for_page, service_of, status_of
from terragraph.web.turns import Turns
from terragraph.web.visit import Page, Visit, templates

MAX_REQUEST_BYTES = 64_000_000
_HEALTH_SECONDS = 3
_PAGES = (memories, moving, ask, teaching, concepts, queues, files)


def build_app(site: Site, port: int, url: str | None = None) -> Starlette:
    pages, service, lifespan = _Pages(site, port, url), service_of(site), None
    static = StaticFiles(directory=os.path.join(os.path.dirname(__file__), "static"))
    routes: list[BaseRoute] = [Mount("/static", static)]
    for module in (*_PAGES, admin) if service else (*_PAGES, activity):
        for route, page in module.ROUTES.items():
            method, path = route.split()
            routes.append(Route(path, pages.endpoint(page), methods=[method]))
    if service:
        from terragraph.web.api import Api

        api = Api(service, pages.turns)
        lifespan = api.lifespan
        routes += [
            *api.routes,
            *pages.sessions.team_routes(),
            Route(HEALTH_PATH, partial(_health, service)),
        ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, url=url)],
        exception_handlers={TerragraphError: pages.failure, HTTPException: pages.failure},
        lifespan=lifespan,
        max_body_size=MAX_REQUEST_BYTES,
    )


async def _health(service: Service, request: Request) -> Response:
    """It waits neither for the database nor for the threads of the requests that do."""
    try:
        await asyncio.wait_for(asyncio.to_thread(service.machine.check_health), _HEALTH_SECONDS)
    except TimeoutError:
        return PlainTextResponse("The server's database or disk does not answer.", 503)
    except TerragraphError as error:
        return PlainTextResponse(str(fit_for_team(error)), 503)
    return PlainTextResponse("ok")


class _Pages:
    def __init__(self, site: Site, port: int, url: str | None) -> None:
        self.turns = Turns()
        self._site = site
        self._url = url
        self.sessions = Sessions(site, port, url)

    def endpoint(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            if (token := request.query_params.get("token")) and not service_of(self._site):
                return self.sessions.start(token, request.url.path)
            user = await run_in_threadpool(self.sessions.user_of, request)
            async with request.form(max_part_size=MAX_REQUEST_BYTES) as form, self.turns.of(user):
                return await run_in_threadpool(self._answer, page, request, form, user)

        return respond

    def _answer(self, page: Page, request: Request, form: FormData, user: ServerUser) -> Response:
        request.state.url = self._url or str(request.base_url).rstrip("/")
        check_form_owner(form, user)
        with self._site.memory(user) as handle:
            response = page(Visit(request, form, user, handle, service_of(self._site)))
        return with_owned_forms(response, user)

    def failure(self, request: Request, error: Exception) -> Response:
        is_team = bool(service_of(self._site))
        if is_team and isinstance(error, LoginError):
            return ask_to_sign_in(request, error)
        if isinstance(error, TerragraphError):
            error = fit_for_team(error) if is_team else error
            status, message = status_of(error), for_page(error)
        else:
            assert isinstance(error, HTTPException)
            status, message = error.status_code, f"{error.detail}."
            if status == HTTPStatus.METHOD_NOT_ALLOWED:
                message = "This address only takes a form, and nothing was changed."
        return HTMLResponse(templates.get_template("error.html").render(message=message), status)
