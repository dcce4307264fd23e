"""Sign in and out, and keep each form with the user to whom it was shown."""

import re
from html import escape

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from terragraph.model.errors import ConflictError, LoginError
from terragraph.server.accounts import SESSION_SECONDS
from terragraph.server.service import Service
from terragraph.sync.directory import ServerUser
from terragraph.web.sites import Site
from terragraph.web.visit import local_path, templates

SIGN_IN_PATH = "/sign-in"
SHOWN_TO = "shown_to"
_MAX_SIGN_IN_BYTES = 10_000
# Users' text is escaped, so only a template can have written this.
_POSTED_FORM = re.compile(rb'<form\b[^>]*\bmethod="post"[^>]*>')
# Why the session has ended, by the action that ended it.
_FAREWELLS = {
    "revoke_token": "You revoked the token that you had signed in with. Sign in with another.",
    "set_user": "You disabled your own account. Another administrator can enable it.",
}


class Sessions:
    def __init__(self, site: Site, port: int, url: str | None) -> None:
        self._site = site
        self._is_secure = bool(url and url.startswith("https:"))
        # A browser sends a cookie to every port of a host, and sites on two ports must not clash.
        self._cookie = "terragraph" if url else f"terragraph-{port}"
        if self._is_secure:
            self._cookie = f"__Host-{self._cookie}"

    def team_routes(self) -> list[Route]:
        return [
            Route(SIGN_IN_PATH, _show_form),
            Route(SIGN_IN_PATH, self._sign_in, methods=["POST"], max_body_size=_MAX_SIGN_IN_BYTES),
            Route("/sign-out", self._sign_out, methods=["POST"]),
        ]

    def user_of(self, request: Request) -> ServerUser:
        return self._site.user_of_session(request.cookies.get(self._cookie, ""))

    def start(self, token: str, back: str) -> Response:
        response = RedirectResponse(local_path(back), 303)
        session = self._site.start_session(token)
        response.set_cookie(
            self._cookie, session, SESSION_SECONDS, secure=self._is_secure, httponly=True
        )
        return response

    async def _sign_in(self, request: Request) -> Response:
        async with request.form() as form:
            token = str(form.get("token")).strip()
            back = str(form.get("back") or request.query_params.get("back", ""))
        try:
            return await run_in_threadpool(self.start, token, back)
        except LoginError as error:
            return _form(str(error), back, 401, is_warning=True)

    def _sign_out(self, request: Request) -> Response:
        assert isinstance(self._site, Service)
        self._site.end_session(request.cookies.get(self._cookie, ""))
        response = RedirectResponse("/", 303)
        response.delete_cookie(self._cookie, secure=self._is_secure)
        return response


def ask_to_sign_in(request: Request, error: LoginError) -> Response:
    """Afterwards the user comes to the page that they asked for, or that their form was on."""
    if request.method != "POST":
        return _form(str(error), f"{request.url.path}?{request.url.query}".rstrip("?"), 401)
    message = "You are signed out, so nothing was saved. Sign in, and try again."
    origin, referer = request.headers.get("origin", ""), request.headers.get("referer", "")
    return _form(message, referer.removeprefix(origin), 401, is_warning=True)


def with_owned_forms(response: Response, user: ServerUser) -> Response:
    """Name a team's user in every form of a page, so that no template can leave it out."""
    if user.handle and isinstance(response, HTMLResponse):
        field = f'<input type="hidden" name="{SHOWN_TO}" value="{escape(user.handle)}">'.encode()
        response.body = _POSTED_FORM.sub(lambda form: form[0] + field, response.body)
        response.headers["content-length"] = str(len(response.body))
    return response


def check_form_owner(form: FormData, user: ServerUser) -> None:
    """All of a browser's tabs share one session, and someone else may have signed in since."""
    if (shown_to := str(form.get(SHOWN_TO, user.handle))) != user.handle:
        raise ConflictError(
            f"This page was opened by @{shown_to[:60]}, but @{user.handle} is signed in now, so "
            "nothing was saved. Copy what you typed, and reload."
        )


def _show_form(request: Request) -> Response:
    farewell = _FAREWELLS.get(request.query_params.get("after", ""))
    return _form(farewell or "Sign in with your token.", request.query_params.get("back", ""), 200)


def _form(message: str, back: str, status: int, *, is_warning: bool = False) -> Response:
    # These paths answer only a form, or would ask to sign in again.
    is_dead_end = back.startswith((SIGN_IN_PATH, "/do/"))
    html = templates.get_template("sign_in.html").render(
        message=message, back="/" if is_dead_end else local_path(back), is_warning=is_warning
    )
    return HTMLResponse(html, status)
