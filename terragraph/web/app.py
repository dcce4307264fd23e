"""The one application, for a user's own page and for a team server."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from terragraph.model.errors import LoginError, TerragraphError
from terragraph.server.accounts import SESSION_SECONDS
from terragraph.server.service import Service
from terragraph.sync.directory import ServerUser
from terragraph.web.guard import HEALTH_PATH, Guard
from terragraph.web.pages import admin, ask, concepts, files, memories, queues
from terragraph.web.sites import Site, fit_for_team, for_page, service_of, status_of
from terragraph.web.turns import Turns
from terragraph.web.visit import Page, Visit, local_path, templates

MAX_REQUEST_BYTES = 64_000_000
_MAX_SIGN_IN_BYTES = 10_000
_HEALTH_SECONDS = 3
_PAGES = (memories, ask, concepts, queues, files)


def build_app(site: Site, port: int, url: str | None = None) -> Starlette:
    pages, service, lifespan = _Pages(site, port, url), service_of(site), None
    static = StaticFiles(directory=os.path.join(os.path.dirname(__file__), "static"))
    routes: list[BaseRoute] = [Mount("/static", static)]
    for module in (*_PAGES, admin) if service else _PAGES:
        for route, page in module.ROUTES.items():
            method, path = route.split()
            routes.append(Route(path, pages.endpoint(page), methods=[method]))
    if service:
        from terragraph.web.api import Api

        api = Api(service, pages.turns)
        lifespan = api.lifespan
        routes += [
            *api.routes,
            Route("/sign-in", pages.sign_in, methods=["POST"], max_body_size=_MAX_SIGN_IN_BYTES),
            Route("/sign-out", partial(pages.sign_out, service), methods=["POST"]),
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
        self._is_secure = bool(url and url.startswith("https:"))
        # A browser sends a cookie to every port of a host, and sites on two ports must not clash.
        self._cookie = "terragraph" if url else f"terragraph-{port}"
        if self._is_secure:
            self._cookie = f"__Host-{self._cookie}"

    def endpoint(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            if (token := request.query_params.get("token")) and not service_of(self._site):
                return self._signed_in(self._site.start_session(token), request.url.path)
            session = request.cookies.get(self._cookie, "")
            user = await run_in_threadpool(self._site.user_of_session, session)
            async with request.form(max_part_size=MAX_REQUEST_BYTES) as form, self.turns.of(user):
                return await run_in_threadpool(self._answer, page, request, form, user)

        return respond

    def _answer(self, page: Page, request: Request, form: FormData, user: ServerUser) -> Response:
        request.state.url = self._url or str(request.base_url).rstrip("/")
        with self._site.memory(user) as handle:
            return page(Visit(request, form, user, handle, service_of(self._site)))

    async def sign_in(self, request: Request) -> Response:
        async with request.form() as form:
            session = await run_in_threadpool(
                self._site.start_session, str(form.get("token")).strip()
            )
            return self._signed_in(session, str(form.get("back")))

    def sign_out(self, service: Service, request: Request) -> Response:
        service.end_session(request.cookies.get(self._cookie, ""))
        response = RedirectResponse("/", 303)
        response.delete_cookie(self._cookie, secure=self._is_secure)
        return response

    def _signed_in(self, session: str, back: str) -> Response:
        response = RedirectResponse(local_path(back), 303)
        response.set_cookie(
            self._cookie, session, SESSION_SECONDS, secure=self._is_secure, httponly=True
        )
        return response

    def failure(self, request: Request, error: Exception) -> Response:
        is_team = bool(service_of(self._site))
        if isinstance(error, TerragraphError):
            error = fit_for_team(error) if is_team else error
            status, message = status_of(error), for_page(error)
        else:
            assert isinstance(error, HTTPException)
            status, message = error.status_code, f"{error.detail}."
        is_asking = is_team and isinstance(error, LoginError)
        back = f"{request.url.path}?{request.url.query}" if request.method == "GET" else "/"
        html = templates.get_template("sign_in.html" if is_asking else "error.html").render(
            message=message, back=back.rstrip("?"), is_retry=request.method == "POST"
        )
        return HTMLResponse(html, status)
