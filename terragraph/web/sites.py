"""The two things that the page can show: one user's own memories, or a team server's."""

import secrets
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from terragraph.library.handle import Terragraph
from terragraph.model.directory import ServerUser
from terragraph.model.errors import LoginError
from terragraph.team.service import Service


class Site(Protocol):
    """`Service` is the other kind."""

    def start_session(self, token: str) -> str: ...

    def user_of_session(self, session: str) -> ServerUser: ...

    def memory(self, user: ServerUser) -> AbstractContextManager[Terragraph]: ...


class OwnSite:
    """Its token lasts as long as the process."""

    def __init__(self, memory: Terragraph) -> None:
        self.token = secrets.token_urlsafe(24)
        self._session = secrets.token_urlsafe(24)
        self._memory = memory

    def start_session(self, token: str) -> str:
        _check(token, self.token)
        return self._session

    def user_of_session(self, session: str) -> ServerUser:
        _check(session, self._session)
        return ServerUser("", is_admin=False, is_disabled=False)

    def memory(self, user: ServerUser) -> AbstractContextManager[Terragraph]:
        return nullcontext(self._memory)


def service_of(site: Site) -> Service | None:
    return site if isinstance(site, Service) else None


def _check(given: str, wanted: str) -> None:
    if not secrets.compare_digest(given.encode(errors="replace"), wanted.encode()):
        raise LoginError("Open the link that `terragraph serve` printed.")
