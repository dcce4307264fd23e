"""Every error that terragraph raises. A message names the cause and the next step.

TerragraphError
├── InvalidInputError       what the caller gave cannot be used
│   ├── CredentialError     it holds a secret
│   └── UnknownNameError    no context, team, user or token that you can see has that name
├── ConflictError           it clashes with what is stored
├── MemoryNotFoundError     no memory, or more than one, has that id
├── RoleNotFoundError
├── AccessError             your rights on a team server do not allow it
│   └── LoginError          there is no login, or its token is not valid
│       └── RevokedError    the token was revoked, or its user disabled
├── ServerError             the server or its database does not answer
├── MissingExtraError       an optional dependency is not installed
└── StorageError            a file cannot be read or written
    └── NewerFormatError
"""

from collections.abc import Iterable


class TerragraphError(Exception):
    """The root of all of terragraph's errors."""


class InvalidInputError(TerragraphError, ValueError):
    """An argument or a file is malformed, blank or over a limit. Nothing was changed."""


class CredentialError(InvalidInputError):
    """The text holds what looks like a password, key or token. Nothing was changed."""

    REMEDY = " Remove it, put it in <private> tags, or keep it with --allow-secrets."

    @property
    def finding(self) -> str:
        """For an interface that has other remedies."""
        return str(self).partition(self.REMEDY)[0]


class UnknownNameError(InvalidInputError, LookupError):
    """There is no such context, team, user or token, or it is hidden from you."""


class AccessError(TerragraphError):
    """Your rights on a team server do not allow this. Nothing was changed."""


class LoginError(AccessError):
    """You are not logged in, or the server does not accept your token."""


class RevokedError(LoginError):
    """The token has been revoked, or its user disabled."""


class ServerError(TerragraphError):
    """The team server, or its database, gave no proper answer. It may have made the change."""


class ConflictError(TerragraphError):
    """The request contradicts what is stored. Nothing was changed."""


class MemoryNotFoundError(TerragraphError, LookupError):
    """An id names no memory in view, or a prefix names several."""


class RoleNotFoundError(TerragraphError, LookupError):
    """No role has that name or path."""


class MissingExtraError(TerragraphError):
    """The feature needs an extra that is not installed."""


class StorageError(TerragraphError):
    """The disk refused a read or a write."""


class NewerFormatError(StorageError):
    """A later release wrote this store. It was left untouched."""


def missing_extra(feature: str, extra: str, error: ImportError) -> MissingExtraError:
    return MissingExtraError(
        f"{feature} needs the extra [{extra}] ({error.name} is missing). "
        f"Install terragraph again with it, as in: pip install '.[{extra}]'"
    )


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    from difflib import get_close_matches

    names = {name.casefold(): name for name in known}
    nearest = get_close_matches(wanted.casefold(), names, n=1, cutoff=0.5)
    return f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
