"""The two things that the page can show, and how their errors become responses."""

import logging
import secrets
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from terragraph.handle import Terragraph
from terragraph.model import errors
from terragraph.model.errors import LoginError
from terragraph.server.service import Service
from terragraph.sync.directory import ServerUser

_STATUSES = {
    errors.LoginError: 401,
    errors.AccessError: 403,
    errors.UnknownNameError: 404,
    errors.MemoryNotFoundError: 404,
    errors.RoleNotFoundError: 404,
    errors.ConflictError: 409,
    errors.InvalidInputError: 400,
    errors.ServerError: 503,
}


class Site(Protocol):
    """`Service` is the other kind."""

    def start_session(self, token: str) -> str: ...

    def user_of_session(self, session: str) -> ServerUser: ...

    def memory(self, user: ServerUser) -> AbstractContextManager[Terragraph]: ...


class OwnSite:
    """Its token lasts as long as the process."""

    def __init__(self, handle: Terragraph) -> None:
        self.token = secrets.token_urlsafe(24)
        self._session = secrets.token_urlsafe(24)
        self._handle = handle

    def start_session(self, token: str) -> str:
        _check(token, self.token)
        return self._session

    def user_of_session(self, session: str) -> ServerUser:
        _check(session, self._session)
        return ServerUser("", is_admin=False, is_disabled=False)

    def memory(self, user: ServerUser) -> AbstractContextManager[Terragraph]:
        return nullcontext(self._handle)


def service_of(site: Site) -> Service | None:
    return site if isinstance(site, Service) else None


def _check(given: str, wanted: str) -> None:
    if not secrets.compare_digest(given.encode(errors="replace"), wanted.encode()):
        raise LoginError("Open the link that `terragraph serve` printed.")


def status_of(error: errors.TerragraphError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def for_page(error: errors.TerragraphError) -> str:
    if isinstance(error, errors.CredentialError):
        return f"{error.finding} Take it out."
    return str(error)


def fit_for_team(error: errors.TerragraphError) -> errors.TerragraphError:
    """A fault of the server's own disk names its paths, which are for its operator alone."""
    if not isinstance(error, errors.StorageError):
        return error
    logging.getLogger("terragraph").error("%s", error)
    return errors.ServerError("The server cannot use its disk. Tell its administrator.")
