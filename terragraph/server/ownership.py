"""Contexts: who owns each, and which teams can read it."""

import secrets
from typing import Any

from sqlalchemy import delete, insert, select, update

from terragraph.model.errors import AccessError, ConflictError, UnknownNameError
from terragraph.model.names import (
    PERSONAL_CONTEXT,
    TEAM_SIGN,
    USER_SIGN,
    checked_owner,
    checked_word,
    split_name,
)
from terragraph.server import audit, journal, schema
from terragraph.server.quota import check_quota
from terragraph.server.rights import ADMINISTER, Caller, Holding, holdings, level_of, ranks_by_user
from terragraph.sync.directory import ServerContext
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE

_MAX_IDS = 1_000
_CONTEXTS, _SHARES = schema.contexts.c, schema.shares.c


def contexts(caller: Caller, /) -> list[ServerContext]:
    return caller.contexts


def pull(caller: Caller, /, context: str, cursor: str = "", sent: str = "") -> dict[str, Any]:
    return journal.page(caller.connection, caller.context(context).id, cursor, sent)


def unheard_of(caller: Caller, /, cursors: dict[str, str]) -> list[str]:
    """Of replicas that are about to go, by their random ids, those that are ahead of a restore."""
    keys = [checked_word("context's id", each) for each in list(cursors)[:_MAX_IDS]]
    present, deleted = (
        set(caller.connection.scalars(select(table.c.id).where(table.c.id.in_(keys))))
        for table in (schema.contexts, schema.deleted_contexts)
    )
    known = {
        k for k in present if journal.sequence_at(caller.connection, k, cursors[k]) is not None
    }
    return [key for key in keys if key not in known | deleted]


def create_context(caller: Caller, /, context: str) -> str:
    new = Holding(*split_name(context, caller.username))
    _check_can_own(caller, new.owner)
    check_is_free(caller, new)
    _insert(caller, new.owner, new.name)
    check_quota(caller.connection, new.owner)
    audit.record_for_context(caller, "create_context", new.full_name, new, new.teams)
    return new.full_name


def _insert(caller: Caller, owner: str, name: str) -> None:
    row = {"id": secrets.token_hex(8), "owner": owner, "name": name, "language": DEFAULT_LANGUAGE}
    caller.connection.execute(insert(schema.contexts).values(row))


def _replace_if_personal(caller: Caller, gone: Holding) -> None:
    """An agent that names no context must always have one to save into."""
    if gone.owner.startswith(USER_SIGN) and gone.name == PERSONAL_CONTEXT:
        _insert(caller, gone.owner, gone.name)
        caller.notes.append(f"A new, empty {gone.full_name} takes its place.")


def share(caller: Caller, /, context: str, team: str) -> None:
    key, name = caller.administered_id(context), _receiving_team(caller, team)
    grant(caller, key, name, None if caller.user.is_admin else caller.username)


def grant(caller: Caller, key: str, team: str, sponsor: str | None) -> None:
    """Share a context, once both sides have agreed."""
    if (held := caller.holding(key)).owner == TEAM_SIGN + team:
        raise ConflictError(f"{TEAM_SIGN}{team} owns that context, and so reads it already.")
    if team not in held.shared_with:
        caller.connection.execute(insert(schema.shares).values((key, team, sponsor)))
        audit.record(caller, "share", _share_in_words(held, team), held.parties(team))


def unshare(caller: Caller, /, context: str, team: str) -> None:
    """Either side can end it."""
    key = caller.context_id(context)
    is_giver = caller.administers(context)
    name = checked_word("team's name", team, TEAM_SIGN) if is_giver else caller.managed_team(team)
    if name not in (held := caller.holding(key)).shared_with:
        raise UnknownNameError(f"That context is not shared with {TEAM_SIGN}{name}.")
    end_share(caller, key, held, name)


def end_shares_of(caller: Caller, handle: str, team: str) -> list[str]:
    """For someone who has left the team, and must no longer reach its agents. Returns the names.

    Their own contexts go. So do those of other teams that they brought, unless someone who stays
    administers them.
    """
    is_theirs = (_CONTEXTS.owner == USER_SIGN + handle) | (_SHARES.sponsor == handle)
    brought = holdings(caller.connection, _SHARES.team == team, is_theirs)
    ranks = ranks_by_user(caller.connection)
    staying = [each for each in ranks if team in ranks[each]]
    ended = []
    for key, held in sorted(brought.items()):
        if heirs := [each for each in staying if level_of(held, each, ranks[each]) == ADMINISTER]:
            kept = update(schema.shares).filter_by(context_id=key, team=team)
            caller.connection.execute(kept.values(sponsor=min(heirs)))
        else:
            end_share(caller, key, held, team)
            ended.append(held.full_name)
    return ended


def transfer(caller: Caller, /, context: str, to: str) -> str:
    key, owner = caller.administered_id(context), checked_owner(to, caller.username)
    if owner.startswith(TEAM_SIGN):
        _receiving_team(caller, owner)
    else:
        _check_can_own(caller, owner)
        caller.check_can_take_charge(owner[1:])
    return hand_over(caller, key, owner)


def hand_over(caller: Caller, key: str, owner: str) -> str:
    """Transfer a context, once both sides have agreed."""
    old = caller.holding(key)
    check_is_free(caller, new := old._replace(owner=owner))
    caller.connection.execute(
        update(schema.contexts).where(_CONTEXTS.id == key).values(owner=owner)
    )
    check_quota(caller.connection, owner)
    words = f"{old.full_name} to {owner}"
    audit.record_for_context(caller, "transfer", words, old, old.teams | new.teams)
    caller.notes.append(f"Its name becomes {new.full_name}. Its history and shares go with it.")
    _replace_if_personal(caller, old)
    if owner.startswith(TEAM_SIGN):
        _withdraw(caller, key, owner[1:])
    return new.full_name


def delete_context(caller: Caller, /, context: str) -> None:
    held = caller.holding(key := caller.administered_id(context))
    caller.connection.execute(delete(schema.contexts).where(_CONTEXTS.id == key))
    caller.connection.execute(insert(schema.deleted_contexts).values(id=key))
    audit.record_for_context(caller, "delete_context", held.full_name, held, held.teams)
    caller.notes.append("All its memories are erased, for everyone. There is no way back.")
    _replace_if_personal(caller, held)


def _share_in_words(context: Holding, team: str) -> str:
    return f"{context.full_name} with {TEAM_SIGN}{team}"


def end_share(caller: Caller, key: str, context: Holding, team: str) -> None:
    _withdraw(caller, key, team)
    audit.record(caller, "unshare", _share_in_words(context, team), context.parties(team))


def _withdraw(caller: Caller, key: str, team: str) -> None:
    caller.connection.execute(delete(schema.shares).filter_by(context_id=key, team=team))


def _receiving_team(caller: Caller, name: str) -> str:
    if not caller.manages(team := caller.team(name)):
        raise AccessError(
            f"Only the owners and admins of {TEAM_SIGN}{team} can give it a context. Offer it to "
            "them, on the page or with `terragraph context offer`."
        )
    return team


def _check_can_own(caller: Caller, owner: str) -> None:
    if owner.startswith(TEAM_SIGN):
        caller.managed_team(owner)
    elif caller.user.is_admin:
        caller.other_user(owner)
    elif owner != USER_SIGN + caller.username:
        raise AccessError("Only a server administrator can give another user a context.")


def check_is_free(caller: Caller, new: Holding) -> None:
    taken = select(_CONTEXTS.id).filter_by(owner=new.owner, name=new.name)
    if caller.connection.scalar(taken):
        raise ConflictError(f"There is already a context {new.full_name}.")
