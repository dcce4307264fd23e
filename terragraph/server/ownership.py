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
from terragraph.server import journal, schema
from terragraph.server.quota import check_quota
from terragraph.server.rights import Caller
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
    owner, name = split_name(context, caller.username)
    _check_can_own(caller, owner, name)
    _insert(caller, owner, name)
    check_quota(caller.connection, owner)
    return f"{owner}/{name}"


def _insert(caller: Caller, owner: str, name: str) -> None:
    row = {"id": secrets.token_hex(8), "owner": owner, "name": name, "language": DEFAULT_LANGUAGE}
    caller.connection.execute(insert(schema.contexts).values(row))


def _replace_if_personal(caller: Caller, owner: str, name: str) -> None:
    """An agent that names no context must always have one to save into."""
    if owner.startswith(USER_SIGN) and name == PERSONAL_CONTEXT:
        _insert(caller, owner, name)


def share(caller: Caller, /, context: str, team: str) -> None:
    key, name = caller.administered_id(context), caller.managed_team(team)
    if _owner_and_name(caller, key)[0] == TEAM_SIGN + name:
        raise ConflictError(f"{TEAM_SIGN}{name} owns that context, and so reads it already.")
    _withdraw(caller, key, name)
    caller.connection.execute(insert(schema.shares).values((key, name)))


def unshare(caller: Caller, /, context: str, team: str) -> None:
    """Either side can end it."""
    key = caller.context_id(context)
    is_giver = caller.administers(context)
    name = checked_word("team's name", team, TEAM_SIGN) if is_giver else caller.managed_team(team)
    if not _withdraw(caller, key, name):
        raise UnknownNameError(f"That context is not shared with {TEAM_SIGN}{name}.")


def transfer(caller: Caller, /, context: str, to: str) -> str:
    key, owner = caller.administered_id(context), checked_owner(to, caller.username)
    giver, name = _owner_and_name(caller, key)
    _check_can_own(caller, owner, name)
    caller.connection.execute(
        update(schema.contexts).where(_CONTEXTS.id == key).values(owner=owner)
    )
    check_quota(caller.connection, owner)
    _replace_if_personal(caller, giver, name)
    if owner.startswith(TEAM_SIGN):
        _withdraw(caller, key, owner[1:])
    return f"{owner}/{name}"


def delete_context(caller: Caller, /, context: str) -> None:
    key = caller.administered_id(context)
    owner, name = _owner_and_name(caller, key)
    caller.connection.execute(delete(schema.contexts).where(_CONTEXTS.id == key))
    caller.connection.execute(insert(schema.deleted_contexts).values(id=key))
    _replace_if_personal(caller, owner, name)


def _owner_and_name(caller: Caller, key: str) -> tuple[str, str]:
    named = select(_CONTEXTS.owner, _CONTEXTS.name).where(_CONTEXTS.id == key)
    owner, name = caller.connection.execute(named).one()
    return owner, name


def _withdraw(caller: Caller, key: str, team: str) -> bool:
    shared = delete(schema.shares).where(_SHARES.context_id == key, _SHARES.team == team)
    return bool(caller.connection.execute(shared).rowcount)


def _check_can_own(caller: Caller, owner: str, name: str) -> None:
    if owner.startswith(TEAM_SIGN):
        caller.managed_team(owner)
    elif caller.user.is_admin:
        caller.other_user(owner)
    elif owner != USER_SIGN + caller.username:
        raise AccessError("Only a server administrator can give another user a context.")
    taken = select(_CONTEXTS.id).where(_CONTEXTS.owner == owner, _CONTEXTS.name == name)
    if caller.connection.scalar(taken):
        raise ConflictError(f"There is already a context {owner}/{name}.")
