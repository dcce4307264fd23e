"""A member offers a context to their team, and one of its managers accepts or declines."""

from sqlalchemy import Connection, delete, insert, select

from terragraph.model.errors import AccessError, ConflictError, UnknownNameError
from terragraph.model.names import TEAM_SIGN, USER_SIGN, split_name
from terragraph.server import audit, ownership, schema
from terragraph.server.rights import ADMINISTER, Caller, holdings, level_of, ranks_by_user
from terragraph.sync.directory import Offer

_OFFERS, _CONTEXTS = schema.offers.c, schema.contexts.c


def offers(caller: Caller, /) -> list[Offer]:
    """Those that the caller can answer, and those that they can withdraw."""
    return list(_visible(caller))


def offer(caller: Caller, /, context: str, team: str, transfer: bool = False) -> None:
    """It replaces an earlier offer of the context to the team, and lets nobody read it yet."""
    own, name = caller.context(context), caller.team(team)
    if not (own.administers and name in caller.ranks):
        raise AccessError("You can offer only a context that you administer, to a team of yours.")
    held = caller.holding(key := own.id)
    if held.owner == TEAM_SIGN + name or (name in held.shared_with and not transfer):
        raise ConflictError(f"{TEAM_SIGN}{name} reads that context already.")
    if transfer:
        ownership.check_is_free(caller, held._replace(owner=TEAM_SIGN + name))
    _remove(caller.connection, key, name)
    caller.connection.execute(insert(schema.offers).values((key, name, caller.username, transfer)))
    made = Offer(held.full_name, name, caller.username, transfer)
    audit.record(caller, "offer", made.terms, held.parties(name))
    caller.notes.append(
        f"Nothing changes until an owner or admin of {TEAM_SIGN}{name} accepts. That then covers "
        "all that the context holds, with its history. Until then you can withdraw the offer."
    )


def accept_offer(caller: Caller, /, context: str, team: str) -> str:
    """Returns the context's name, which a transfer changes."""
    found, key = _closed(caller, context, caller.managed_team(team), "accept_offer")
    if found.is_transfer:
        return ownership.hand_over(caller, key, TEAM_SIGN + found.team)
    ownership.grant(caller, key, found.team, found.by)
    return found.context


def decline_offer(caller: Caller, /, context: str, team: str) -> None:
    """Either side can end it."""
    name = caller.team(team)
    _closed(caller, context, name, "decline_offer" if caller.manages(name) else "withdraw_offer")


def drop_void(connection: Connection) -> None:
    """An offer stands only while its maker could make it again."""
    offered = select(schema.offers, schema.users.c.is_disabled).join(schema.users)
    if not (rows := connection.execute(offered).all()):
        return
    contexts = holdings(connection, _CONTEXTS.id.in_(select(_OFFERS.context_id)))
    ranks = ranks_by_user(connection, schema.members.c.handle.in_(select(_OFFERS.handle)))
    for key, team, handle, is_transfer, is_disabled in rows:
        held, theirs = contexts[key], ranks.get(handle, {})
        may_offer = team in theirs and level_of(held, handle, theirs) == ADMINISTER
        is_met = held.owner == TEAM_SIGN + team if is_transfer else team in held.teams
        if is_disabled or is_met or not may_offer:
            _remove(connection, key, team)


def _visible(caller: Caller) -> dict[Offer, str]:
    """Each with its context's id."""
    offered = select(schema.offers, _CONTEXTS.owner, _CONTEXTS.name).join(schema.contexts)
    rows = caller.connection.execute(
        offered.order_by(_CONTEXTS.owner, _CONTEXTS.name, _OFFERS.team)
    )
    return {
        Offer(f"{owner}/{name}", team, handle, is_transfer): key
        for key, team, handle, is_transfer, owner, name in rows
        if caller.manages(team) or handle == caller.username
    }


def _closed(caller: Caller, context: str, team: str, action: str) -> tuple[Offer, str]:
    name = "/".join(split_name(context, caller.username))
    for found, key in _visible(caller).items():
        if (found.context, found.team) == (name, team):
            _remove(caller.connection, key, team)
            words = f"the offer of {USER_SIGN}{found.by} {found.terms}"
            audit.record(caller, action, words, caller.holding(key).parties(team))
            return found, key
    raise UnknownNameError(f"You have no offer of {name} to {TEAM_SIGN}{team}.")


def _remove(connection: Connection, key: str, team: str) -> None:
    connection.execute(delete(schema.offers).filter_by(context_id=key, team=team))
