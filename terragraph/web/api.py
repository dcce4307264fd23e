"""What programs call with a token: the server's actions, and its MCP endpoint."""

from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from contextvars import ContextVar

import orjson
from mcp.server.transport_security import TransportSecuritySettings
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from terragraph.agents.mcp_server import Tools, build_server
from terragraph.disk.documents import parse_json
from terragraph.disk.files import decoded
from terragraph.model.errors import InvalidInputError, StorageError, TerragraphError
from terragraph.server.service import Service
from terragraph.sync.directory import ServerUser
from terragraph.web.sites import fit_for_team, status_of
from terragraph.web.turns import Turns

_user: ContextVar[ServerUser] = ContextVar("user")


class TeamTools(Tools):
    def contexts(self) -> str:
        """List the contexts that you can read, and say which you can save into."""
        return "\n".join(
            f"{each.name}: {'read and write' if each.can_write else 'read only'}"
            + (", used unless you name another" if each.takes_captures else "")
            for each in self._handle.contexts.list(in_view=True)
        )


class Api:
    """No session is kept, so any of several processes can answer any request."""

    def __init__(self, service: Service, turns: Turns) -> None:
        self._service = service
        self._turns = turns
        self._mcp = build_server(TeamTools, self._tools)
        self._mcp_app = self._mcp.streamable_http_app(
            stateless_http=True,
            json_response=True,
            # The guard has checked the host and the origin, for every route alike.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        self.routes = [
            Route("/api/{action}", self._act, methods=["POST"]),
            Route("/mcp", self, methods=["POST"]),
        ]

    def lifespan(self, app: object) -> AbstractAsyncContextManager[None]:
        return self._mcp.session_manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            _user.set(await self._user_of(Request(scope)))
        except TerragraphError as error:
            return await _failure(error)(scope, receive, send)
        async with self._turns.of(_user.get()):
            return await self._mcp_app(scope, receive, send)

    async def _act(self, request: Request) -> Response:
        try:
            user = await self._user_of(request)
            body, action = await request.body(), request.path_params["action"]
            async with self._turns.of(user):
                return await run_in_threadpool(self._answer, user, action, body)
        except TerragraphError as error:
            return _failure(error)

    def _answer(self, user: ServerUser, action: str, body: bytes) -> Response:
        arguments = parse_json(decoded(body or b"{}", "The request"), "The request")
        if not isinstance(arguments, dict):
            raise InvalidInputError("The request must be a JSON object of arguments.")
        return _json({"result": self._service.call(user, action, arguments)}, 200)

    async def _user_of(self, request: Request) -> ServerUser:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.casefold() == "bearer" else ""
        return await run_in_threadpool(self._service.user_of_token, token)

    @contextmanager
    def _tools(self) -> Iterator[Tools]:
        try:
            with self._service.memory(_user.get()) as handle:
                yield TeamTools(handle)
        except StorageError as error:
            raise fit_for_team(error) from None


def _json(document: object, status: int) -> Response:
    body = orjson.dumps(document, default=lambda value: value._asdict())
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(body, status, headers, "application/json")


def _failure(error: TerragraphError) -> Response:
    error = fit_for_team(error)
    return _json({"error": str(error), "error_type": type(error).__name__}, status_of(error))
