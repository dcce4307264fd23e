"""How an error becomes a response."""

import logging

from terragraph.model import errors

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
