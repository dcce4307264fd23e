"""Teams and their members."""

from sqlalchemy import delete, insert, select

from terragraph.model.errors import AccessError, ConflictError, InvalidInputError, UnknownNameError
from terragraph.model.names import ME, TEAM_SIGN, USER_SIGN, checked_word
from terragraph.server import schema
from terragraph.server.rights import Caller
from terragraph.sync.directory import MEMBER, OWNER, RANKS, Rank, Team

_MEMBERS = schema.members.c


def teams(caller: Caller, /) -> list[Team]:
    rows = select(schema.members).order_by(_MEMBERS.team, _MEMBERS.handle)
    if not caller.user.is_admin:
        rows = rows.where(_MEMBERS.team.in_(caller.ranks))
    members: dict[str, dict[str, Rank]] = {}
    for team, handle, rank in caller.connection.execute(rows):
        members.setdefault(team, {})[handle] = rank
    return [Team(team, caller.ranks.get(team), members[team]) for team in members]


def create_team(caller: Caller, /, team: str, owner: str | None = None) -> None:
    """Not for everyone: a team's owner can put memories before any user's agent."""
    caller.check_admin()
    name, handle = checked_word("team's name", team, TEAM_SIGN), _handle(caller, owner or ME)
    if any(each.name == name for each in teams(caller)):
        raise ConflictError(f"There is already a team {TEAM_SIGN}{name}.")
    caller.connection.execute(insert(schema.teams).values(name=name))
    caller.connection.execute(insert(schema.members).values((name, handle, OWNER)))


def set_member(caller: Caller, /, team: str, handle: str, rank: str = MEMBER) -> None:
    name = caller.managed_team(team)
    if (rank := rank.casefold()) not in RANKS:
        raise InvalidInputError(f"{rank[:40]!r} is no rank. Choose from: {', '.join(RANKS)}.")
    _change_rank(caller, name, _handle(caller, handle), rank)


def remove_member(caller: Caller, /, team: str, handle: str) -> None:
    is_leaving = checked_word("username", handle, USER_SIGN) in (ME, caller.username)
    name = caller.team(team) if is_leaving else caller.managed_team(team)
    _change_rank(caller, name, _handle(caller, handle), None)


def delete_team(caller: Caller, /, team: str) -> None:
    _check_owner(caller, name := caller.managed_team(team))
    owned = select(schema.contexts.c.id).where(schema.contexts.c.owner == TEAM_SIGN + name)
    if caller.connection.scalar(owned):
        raise ConflictError(f"{TEAM_SIGN}{name} still has contexts. Transfer or delete them first.")
    caller.connection.execute(delete(schema.teams).where(schema.teams.c.name == name))


def _handle(caller: Caller, name: str) -> str:
    is_self = checked_word("username", name, USER_SIGN) == ME
    return caller.username if is_self else caller.other_user(name).handle


def _check_owner(caller: Caller, team: str) -> None:
    if not caller.user.is_admin and caller.ranks.get(team) != OWNER:
        raise AccessError(f"Only an owner of {TEAM_SIGN}{team} can do that.")


def _change_rank(caller: Caller, team: str, handle: str, rank: str | None) -> None:
    ranks = next(each.members for each in teams(caller) if each.name == team)
    if rank is None and handle not in ranks:
        raise UnknownNameError(f"{USER_SIGN}{handle} is not in {TEAM_SIGN}{team}.")
    if OWNER in (rank, ranks.get(handle)):
        _check_owner(caller, team)
    if OWNER not in {**ranks, handle: rank}.values():
        raise ConflictError(f"{TEAM_SIGN}{team} needs an owner. Make someone else one first.")
    theirs = (_MEMBERS.team == team) & (_MEMBERS.handle == handle)
    caller.connection.execute(delete(schema.members).where(theirs))
    if rank:
        caller.connection.execute(insert(schema.members).values((team, handle, rank)))
