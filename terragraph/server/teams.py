"""Teams and their members."""

from sqlalchemy import delete, insert, select

from terragraph.model.errors import AccessError, ConflictError, InvalidInputError, UnknownNameError
from terragraph.model.names import ME, TEAM_SIGN, USER_SIGN, checked_word
from terragraph.server import audit, ownership, schema
from terragraph.server.rights import Caller, holdings
from terragraph.sync.directory import MEMBER, OWNER, RANKS, Rank, Team

_MEMBERS, _USERS, _CONTEXTS = schema.members.c, schema.users.c, schema.contexts.c


def teams(caller: Caller, /) -> list[Team]:
    rows = select(schema.members, _USERS.is_disabled).join(schema.users)
    if not caller.user.is_admin:
        rows = rows.where(_MEMBERS.team.in_(caller.ranks))
    members: dict[str, dict[str, Rank]] = {}
    disabled: dict[str, list[str]] = {}
    ordered = rows.order_by(_MEMBERS.team, _MEMBERS.handle)
    for team, handle, rank, is_disabled in caller.connection.execute(ordered):
        members.setdefault(team, {})[handle] = rank
        disabled.setdefault(team, []).extend([handle] if is_disabled else [])
    read: dict[str, list[str]] = {team: [] for team in members}
    is_owned = _CONTEXTS.owner.in_([TEAM_SIGN + team for team in members])
    for held in holdings(caller.connection, is_owned | schema.shares.c.team.in_(members)).values():
        for team in held.teams & read.keys():
            read[team].append(held.full_name)
    return [
        Team(team, caller.ranks.get(team), members[team], disabled[team], sorted(read[team]))
        for team in members
    ]


def create_team(caller: Caller, /, team: str, owner: str | None = None) -> None:
    """Not for everyone: a team's owner can put memories before any user's agent."""
    caller.check_admin()
    name, handle = checked_word("team's name", team, TEAM_SIGN), _handle(caller, owner or ME)
    if _ranks_in(caller, name):
        raise ConflictError(f"There is already a team {TEAM_SIGN}{name}.")
    caller.check_can_take_charge(handle)
    caller.connection.execute(insert(schema.teams).values(name=name))
    caller.connection.execute(insert(schema.members).values((name, handle, OWNER)))
    audit.record(caller, "create_team", f"{TEAM_SIGN}{name}, owned by {USER_SIGN}{handle}", [name])


def set_member(caller: Caller, /, team: str, handle: str, rank: str | None = None) -> str:
    """With no rank, a newcomer is a member and anyone else keeps theirs. Returns the rank."""
    name = caller.managed_team(team)
    if rank and (rank := rank.casefold()) not in RANKS:
        raise InvalidInputError(f"{rank[:40]!r} is no rank. Choose from: {', '.join(RANKS)}.")
    old = _ranks_in(caller, name).get(handle := _handle(caller, handle))
    new, who, where = rank or old or MEMBER, USER_SIGN + handle, TEAM_SIGN + name
    if new == old:
        caller.notes.append(f"{who} is already in {where} as {old}.")
        return new
    _change_rank(caller, name, handle, old, new)
    if old:
        audit.record(caller, "change_rank", f"{who} in {where} from {old} to {new}", [name])
    else:
        audit.record(caller, "add_member", f"{who} to {where} as {new}", [name])
    if caller.other_user(handle).is_disabled:
        caller.notes.append(f"{who} is disabled, and can do nothing until they are enabled.")
    return new


def remove_member(caller: Caller, /, team: str, handle: str) -> list[str]:
    """Returns the names of the contexts that are no longer shared with the team as a result."""
    is_leaving = checked_word("username", handle, USER_SIGN) in (ME, caller.username)
    name = caller.team(team) if is_leaving else caller.managed_team(team)
    if not (old := _ranks_in(caller, name).get(handle := _handle(caller, handle))):
        raise UnknownNameError(f"{USER_SIGN}{handle} is not in {TEAM_SIGN}{name}.")
    _change_rank(caller, name, handle, old, None)
    if is_leaving:
        audit.record(caller, "leave", TEAM_SIGN + name, [name])
    else:
        audit.record(caller, "remove_member", f"{USER_SIGN}{handle} from {TEAM_SIGN}{name}", [name])
    return ownership.end_shares_of(caller, handle, name)


def delete_team(caller: Caller, /, team: str) -> None:
    _check_owner(caller, name := caller.managed_team(team))
    if holdings(caller.connection, _CONTEXTS.owner == TEAM_SIGN + name):
        raise ConflictError(f"{TEAM_SIGN}{name} still has contexts. Transfer or delete them first.")
    audit.record(caller, "delete_team", TEAM_SIGN + name)
    for key, held in sorted(holdings(caller.connection, schema.shares.c.team == name).items()):
        ownership.end_share(caller, key, held, name)
    caller.connection.execute(delete(schema.teams).where(schema.teams.c.name == name))


def active_owners(caller: Caller, team: str) -> set[str]:
    owners = select(_MEMBERS.handle).filter_by(team=team, rank=OWNER).join(schema.users)
    return set(caller.connection.scalars(owners.where(~_USERS.is_disabled)))


def _ranks_in(caller: Caller, team: str) -> dict[str, Rank]:
    ranks = select(_MEMBERS.handle, _MEMBERS.rank).where(_MEMBERS.team == team)
    return dict(caller.connection.execute(ranks).all())


def _handle(caller: Caller, name: str) -> str:
    is_self = checked_word("username", name, USER_SIGN) == ME
    return caller.username if is_self else caller.other_user(name).handle


def _check_owner(caller: Caller, team: str) -> None:
    if not caller.user.is_admin and caller.ranks.get(team) != OWNER:
        raise AccessError(f"Only an owner of {TEAM_SIGN}{team} can do that.")


def _change_rank(caller: Caller, team: str, handle: str, old: str | None, new: str | None) -> None:
    if OWNER in (old, new):
        _check_owner(caller, team)
    if new == OWNER:
        caller.check_can_take_charge(handle)
    if old == OWNER and not active_owners(caller, team) - {handle}:
        raise ConflictError(
            f"{TEAM_SIGN}{team} needs an owner who is not disabled. Make someone else one first."
        )
    caller.connection.execute(delete(schema.members).filter_by(team=team, handle=handle))
    if new:
        caller.connection.execute(insert(schema.members).values((team, handle, new)))
