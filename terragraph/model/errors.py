"""Every error that terragraph raises. A message names the cause and the next step.

TerragraphError
├── InvalidInputError       what the caller gave cannot be used
│   └── CredentialError     it holds a secret
├── ConflictError           it clashes with what is stored
├── MemoryNotFoundError     no memory, or more than one, has that id
├── RoleNotFoundError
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


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    from difflib import get_close_matches

    names = {name.casefold(): name for name in known}
    nearest = get_close_matches(wanted.casefold(), names, n=1, cutoff=0.5)
    return f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
