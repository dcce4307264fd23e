"""What a team server says of its users, teams and contexts."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

from terragraph.model.names import TEAM_SIGN

Record = TypeVar("Record")

Rank: TypeAlias = Literal["owner", "admin", "maintainer", "member"]
RANKS: tuple[Rank, ...] = get_args(Rank)
OWNER, ADMIN, MAINTAINER, MEMBER = RANKS


def record_of(kind: type[Record], values: Mapping[str, Any]) -> Record:
    """From a server's JSON, in which a later release may have more keys."""
    return kind(*map(values.get, vars(kind)["_fields"]))


class ServerUser(NamedTuple):
    """A user of a team server. `handle` is their username."""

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
    rank: Rank | None
    members: Mapping[str, Rank]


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


def readers_of(context_id: str, readable: Iterable[ServerContext]) -> tuple[set[str], bool]:
    """Only someone who administers a context is told all the teams that read it."""
    for context in (each for each in readable if each.id == context_id):
        teams = (TEAM_SIGN + team for team in context.shared_with)
        return {context.name.partition("/")[0], *teams}, context.administers
    return set(), False
