"""What a team server says of its users, teams and contexts."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

Record = TypeVar("Record")

RANKS = OWNER, ADMIN, MAINTAINER, MEMBER = "owner", "admin", "maintainer", "member"


def record_of(kind: type[Record], values: Mapping[str, Any]) -> Record:
    """From a server's JSON, in which a later release may have more keys."""
    return kind(*map(values.get, vars(kind)["_fields"]))


class ServerUser(NamedTuple):
    handle: str
    is_admin: bool
    is_disabled: bool


class Token(NamedTuple):
    """`secret` is there only when the token has just been made. The server keeps its hash."""

    id: str
    handle: str
    label: str
    created_at: str
    secret: str | None = None


class Team(NamedTuple):
    """`members` maps each handle to its rank. `rank` is your own, if you are one of them."""

    name: str
    rank: str | None
    members: Mapping[str, str]


class ServerContext(NamedTuple):
    """`shared_with` has only the teams that you are in, unless you administer the context.

    `cursor` and `role_version` change whenever its memories or its role do.
    """

    id: str
    name: str
    can_write: bool
    administers: bool
    shared_with: tuple[str, ...]
    cursor: str
    role_version: str
