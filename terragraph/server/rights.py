"""Who may do what. Every right follows from ownership, rank and sharing, as they are now."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, or_, select

from terragraph.model.errors import AccessError, ConflictError, UnknownNameError
from terragraph.model.names import TEAM_SIGN, USER_SIGN, checked_word, split_name
from terragraph.server.journal import cursor_at
from terragraph.server.schema import contexts, members, shares, teams, users
from terragraph.sync.directory import ADMIN, MAINTAINER, OWNER, Rank, ServerContext, ServerUser

MANAGERS = (OWNER, ADMIN)
WRITERS = (*MANAGERS, MAINTAINER)
# Each level of rights to a context includes those below it.
READ, WRITE, ADMINISTER = 1, 2, 3


class Bearer(ServerUser):
    """A user, and the token by which they came in."""

    token_id: str


class Deed(NamedTuple):
    """One step of a change, in words that follow "You will" and "You"."""

    proposed: str
    done: str


class Holding(NamedTuple):
    """Who has a context. `owner` is `@user` or `+team`."""

    owner: str
    name: str
    shared_with: frozenset[str] = frozenset()

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def teams(self) -> set[str]:
        """All that read it."""
        return self.parties(*self.shared_with)

    def parties(self, *teams: str) -> set[str]:
        """Those teams, and the one that owns it, if one does."""
        return {*teams, self.owner[1:]} if self.owner.startswith(TEAM_SIGN) else set(teams)


def holdings(connection: Connection, *conditions: ColumnElement[bool]) -> dict[str, Holding]:
    """By the context's id."""
    rows = select(contexts.c.id, contexts.c.owner, contexts.c.name, shares.c.team).outerjoin(shares)
    found: dict[str, Holding] = {}
    for key, owner, name, team in connection.execute(rows.where(*conditions)):
        held = found.setdefault(key, Holding(owner, name))
        if team:
            found[key] = held._replace(shared_with=held.shared_with | {team})
    return found


def ranks_by_user(
    connection: Connection, *conditions: ColumnElement[bool]
) -> dict[str, dict[str, Rank]]:
    found: dict[str, dict[str, Rank]] = {}
    for team, handle, rank in connection.execute(select(members).where(*conditions)):
        found.setdefault(handle, {})[team] = rank
    return found


def level_of(context: Holding, handle: str, ranks: Mapping[str, Rank]) -> int:
    """Of a user who has those ranks. It is 0 if they cannot read the context."""
    is_shared = any(team in ranks for team in context.shared_with)
    return _level_by_owner(context.owner, handle, ranks) or (READ if is_shared else 0)


def _level_by_owner(owner: str, handle: str, ranks: Mapping[str, Rank]) -> int:
    if owner.startswith(USER_SIGN):
        return ADMINISTER if owner[1:] == handle else 0
    rank = ranks.get(owner[1:])
    return ADMINISTER if rank in MANAGERS else WRITE if rank in WRITERS else READ if rank else 0


class Caller:
    """An authenticated user, within one transaction.

    What they cannot see is reported in the same words as what does not exist.
    """

    def __init__(self, connection: Connection, user: ServerUser) -> None:
        self.connection = connection
        self.user = user
        self.username = user.handle
        self.token_id = user.token_id if isinstance(user, Bearer) else None
        # What they have changed, and what they should know before they agree to it.
        self.deeds: list[Deed] = []
        self.notes: list[str] = []
        self.is_signed_out = False

    @cached_property
    def ranks(self) -> dict[str, Rank]:
        mine = select(members.c.team, members.c.rank).where(members.c.handle == self.username)
        return dict(self.connection.execute(mine).all())

    @cached_property
    def contexts(self) -> list[ServerContext]:
        """Those that they can read. Administering the server adds none."""
        owners = [USER_SIGN + self.username, *(TEAM_SIGN + team for team in self.ranks)]
        shared = select(shares.c.context_id).where(shares.c.team.in_(self.ranks))
        own = contexts.c
        rows = self.connection.execute(
            select(
                own.id, own.owner, own.name, own.sequence, own.mark, own.role_version, shares.c.team
            )
            .outerjoin(shares)
            .where(or_(contexts.c.owner.in_(owners), contexts.c.id.in_(shared)))
        )
        found: dict[str, ServerContext] = {}
        for key, owner, name, sequence, mark, role_version, team in rows:
            level = _level_by_owner(owner, self.username, self.ranks)
            rights = level >= WRITE, level >= ADMINISTER
            cursor = cursor_at(sequence, mark)
            new = ServerContext(key, f"{owner}/{name}", *rights, (), cursor, role_version)
            known = found.setdefault(key, new)
            if team and (known.administers or team in self.ranks):
                found[key] = known._replace(shared_with=tuple(sorted((*known.shared_with, team))))
        return sorted(found.values(), key=lambda each: each.name)

    def context(self, name: str) -> ServerContext:
        """By its name, or by its id."""
        wanted = name if name.isalnum() else "/".join(split_name(name, self.username))
        for each in self.contexts:
            if wanted in (each.id, each.name):
                return each
        raise UnknownNameError(f"You can read no context {wanted[:130]}.")

    def writable(self, name: str) -> ServerContext:
        if not (context := self.context(name)).can_write:
            raise AccessError(f"You can read {context.name}, but not write to it.")
        return context

    def context_id(self, name: str) -> str:
        """A server administrator can act on any context, by its name."""
        if self.user.is_admin:
            owner, rest = split_name(name, self.username)
            wanted = select(contexts.c.id).where(contexts.c.owner == owner, contexts.c.name == rest)
            if found := self.connection.scalar(wanted):
                return str(found)
        return self.context(name).id

    def holding(self, context_id: str) -> Holding:
        """It checks no right."""
        return holdings(self.connection, contexts.c.id == context_id)[context_id]

    def administers(self, name: str) -> bool:
        return self.user.is_admin or self.context(name).administers

    def administered_id(self, name: str) -> str:
        if not self.administers(name):
            raise AccessError(
                f"Only those who administer {self.context(name).name} can do that: its owner, or "
                "the owners and admins of its team."
            )
        return self.context_id(name)

    def team(self, name: str) -> str:
        """One that they are in. A server administrator sees all."""
        team = checked_word("team's name", name, TEAM_SIGN)
        exists = select(teams.c.name).where(teams.c.name == team)
        if team in self.ranks or (self.user.is_admin and self.connection.scalar(exists)):
            return team
        raise UnknownNameError(f"You are in no team {TEAM_SIGN}{team}.")

    def manages(self, team: str) -> bool:
        return self.user.is_admin or self.ranks.get(team) in MANAGERS

    def managed_team(self, name: str) -> str:
        if not self.manages(team := self.team(name)):
            raise AccessError(f"Only the owners and admins of {TEAM_SIGN}{team} can do that.")
        return team

    def check_admin(self) -> None:
        if not self.user.is_admin:
            raise AccessError("Only a server administrator can do that.")

    def other_user(self, name: str) -> ServerUser:
        handle = checked_word("username", name, USER_SIGN)
        if row := self.connection.execute(select(users).where(users.c.handle == handle)).first():
            return ServerUser(*row)
        raise UnknownNameError(f"There is no user {USER_SIGN}{handle}.")

    def check_can_take_charge(self, handle: str) -> None:
        if self.other_user(handle).is_disabled:
            raise ConflictError(f"{USER_SIGN}{handle} is disabled, and so cannot be an owner.")
