"""Refuse requests that another site, or another name for this machine, has a browser make."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from terragraph.sync.connection import LOOPBACK_HOSTS

HEALTH_PATH = "/health"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """`url` is the one address, besides loopback, at which the site may be asked for."""

    def __init__(self, app: ASGIApp, url: str | None) -> None:
        self._app = app
        self._url = url

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_static = scope["path"].startswith("/static/")
                headers["Cache-Control"] = "no-cache" if is_static else "no-store"
            await send(message)

        if self._url and Headers(scope=scope).get("host") == (public := urlsplit(self._url)).netloc:
            # Otherwise a redirect would lead from the proxy's TLS to plain HTTP.
            scope["scheme"] = public.scheme
        objection = self._objection(scope)
        app = PlainTextResponse(objection, 403) if objection else self._app
        return await app(scope, receive, send_with_headers)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").casefold()
        is_loopback = host.removesuffix(f":{host.rpartition(':')[2]}").strip("[]") in LOOPBACK_HOSTS
        is_loopback |= host.strip("[]") in LOOPBACK_HOSTS
        is_named = self._url is not None and host == urlsplit(self._url).netloc
        # A load balancer asks by whatever address it has.
        if not (is_loopback or is_named or scope["path"] == HEALTH_PATH):
            return "This server does not answer to that host name. Its --url must name it."
        origins = (self._url, f"http://{host}" if is_loopback else None)
        origin, is_reading = headers.get("origin"), scope["method"] in ("GET", "HEAD")
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        # Following a link changes nothing, and the linking site sees nothing of the answer.
        is_link = is_reading and headers.get("sec-fetch-dest") == "document"
        if (origin is not None and origin not in origins) or (is_foreign and not is_link):
            return "Requests from other sites are refused."
        if (
            not is_reading
            and origin is None
            and "cookie" in headers
            and "authorization" not in headers
        ):
            return "A change must come from the page itself."
        return None
