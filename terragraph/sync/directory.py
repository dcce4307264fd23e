"""What a team server says of its users, teams and contexts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

from terragraph.model.names import TEAM_SIGN, USER_SIGN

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
    """`secret` is there only when the token has just been made. The server keeps its hash.

    `is_current` marks the token with which you are logged in.
    """

    id: str
    handle: str
    label: str
    created_at: str
    secret: str | None = None
    is_current: bool = False


class Team(NamedTuple):
    """`members` maps each handle to its rank. `rank` is your own, if you are one of them.

    `disabled` are the members who are locked out. `contexts` are the names of those that the team
    owns, and of those that are shared with it.
    """

    name: str
    rank: Rank | None
    members: Mapping[str, Rank]
    disabled: Sequence[str] = ()
    contexts: Sequence[str] = ()


class Offer(NamedTuple):
    """A context that the user `by` wants to share with a team, or to transfer to it."""

    context: str
    team: str
    by: str
    is_transfer: bool

    @property
    def terms(self) -> str:
        """What is offered, as in "to share @sam/tips with +platform"."""
        verb, link = ("transfer", "to") if self.is_transfer else ("share", "with")
        return f"to {verb} {self.context} {link} {TEAM_SIGN}{self.team}"


class ErasedMemory(NamedTuple):
    """All that the audit log keeps of a memory that was forgotten or moved."""

    id: str
    created_by: str
    created_at: str


class AuditEntry(NamedTuple):
    """One change. `by` is a username, or empty for someone who ran `user appoint`."""

    id: str
    at: str
    by: str
    action: str
    summary: str
    memories: tuple[ErasedMemory, ...]

    @property
    def sentence(self) -> str:
        """Who did what."""
        return f"{USER_SIGN + self.by if self.by else 'The operator'} {self.summary}."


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
