"""The record of who erased a team's memories, and of who changed access. It holds no memory's text.

An entry is written in the transaction of its change, so neither is there without the other.
"""

import secrets
from collections.abc import Collection, Iterable, Sequence
from time import time_ns

import orjson
from sqlalchemy import func, insert, select

from terragraph.model.errors import AccessError
from terragraph.model.events import author_of, timestamp
from terragraph.model.names import USER_SIGN, checked_word
from terragraph.model.text import counted
from terragraph.server import schema
from terragraph.server.rights import Caller, Deed, Holding
from terragraph.sync.directory import AuditEntry, ErasedMemory

MAX_ENTRIES = 200
_MEMORIES_PER_ENTRY = 100
_AUDIT, _TEAMS, _EVENTS = schema.audit.c, schema.audit_teams.c, schema.events.c
# The verb of each action, as it is proposed and as it is reported.
_VERBS = {
    "create_user": ("create the user", "created the user"),
    "promote": ("appoint", "appointed"),
    "demote": ("demote", "demoted"),
    "disable": ("disable", "disabled"),
    "enable": ("enable", "enabled"),
    "create_token": ("make the token", "made the token"),
    "revoke_token": ("revoke the token", "revoked the token"),
    "create_team": ("create the team", "created the team"),
    "delete_team": ("delete the team", "deleted the team"),
    "add_member": ("add", "added"),
    "change_rank": ("change the rank of", "changed the rank of"),
    "remove_member": ("remove", "removed"),
    "leave": ("leave", "left"),
    "create_context": ("create", "created"),
    "delete_context": ("delete", "deleted"),
    "share": ("share", "shared"),
    "unshare": ("stop sharing", "stopped sharing"),
    "transfer": ("transfer", "transferred"),
    "offer": ("offer", "offered"),
    "accept_offer": ("accept", "accepted"),
    "decline_offer": ("decline", "declined"),
    "withdraw_offer": ("withdraw", "withdrew"),
    "set_role": ("change the role of", "changed the role of"),
    "forget": ("delete", "deleted"),
    "move": ("move", "moved"),
}


def record(
    caller: Caller,
    action: str,
    words: str,
    teams: Iterable[str] = (),
    memories: Sequence[ErasedMemory] = (),
) -> None:
    """`words` follow the action's verb. The managers of `teams` can read the entry."""
    summary = _note_deed(caller, action, words)
    # It sorts by time, and two processes cannot choose the same.
    key = f"{time_ns():020}{secrets.token_hex(4)}"
    listed = orjson.dumps(memories, default=tuple).decode()
    row = (key, timestamp(), caller.username, action, summary, listed)
    caller.connection.execute(insert(schema.audit).values(row))
    for team in set(teams):
        caller.connection.execute(insert(schema.audit_teams).values((team, key)))


def record_for_context(
    caller: Caller, action: str, words: str, context: Holding, teams: Collection[str]
) -> None:
    """What users do with a context of their own is not recorded, unless it concerns a team."""
    if teams or context.owner != USER_SIGN + caller.username:
        record(caller, action, words, teams)
    else:
        _note_deed(caller, action, words)


def record_role_change(caller: Caller, context_id: str) -> None:
    context = caller.holding(context_id)
    record_for_context(caller, "set_role", context.full_name, context, context.teams)


def record_erasure(caller: Caller, context_id: str, ids: list[str], *, moved: bool) -> None:
    """Call it while the memories are still there. It does not say where any have moved to."""
    if not (context := caller.holding(context_id)).teams:
        return
    action, place = ("move", "out of") if moved else ("forget", "from")
    for start in range(0, len(ids), _MEMORIES_PER_ENTRY):
        if erased := _origins(caller, context_id, ids[start : start + _MEMORIES_PER_ENTRY]):
            words = f"{counted(len(erased), 'memory', 'memories')} {place} {context.full_name}"
            record(caller, action, words, context.teams, erased)


def audit_log(
    caller: Caller, /, team: str | None = None, before: str = "", limit: int = MAX_ENTRIES
) -> list[AuditEntry]:
    """The newest entries of one team, or of all that the caller manages, before the id given."""
    entries = select(schema.audit).order_by(_AUDIT.id.desc()).limit(max(0, min(limit, MAX_ENTRIES)))
    if team or not caller.user.is_admin:
        teams = [caller.managed_team(team)] if team else list(filter(caller.manages, caller.ranks))
        if not teams:
            raise AccessError("Only a team's owners and admins can read its audit log.")
        entries = entries.where(
            _AUDIT.id.in_(select(_TEAMS.entry_id).where(_TEAMS.team.in_(teams)))
        )
    if before:
        entries = entries.where(_AUDIT.id < checked_word("log entry's id", before))
    # An id can be telling, and administering the server gives no right to read a context.
    is_theirs = select(_TEAMS.team).where(
        _TEAMS.entry_id == _AUDIT.id, _TEAMS.team.in_(caller.ranks)
    )
    rows = caller.connection.execute(entries.add_columns(is_theirs.exists()))
    return [
        AuditEntry(key, at, by, action, summary, _parsed(memories) if can_read else ())
        for key, at, by, action, summary, memories, can_read in rows
    ]


def _parsed(memories: str) -> tuple[ErasedMemory, ...]:
    return tuple(map(ErasedMemory._make, orjson.loads(memories)))


def _note_deed(caller: Caller, action: str, words: str) -> str:
    caller.deeds.append(deed := Deed(*(f"{verb} {words}" for verb in _VERBS[action])))
    return deed.done


def _origins(caller: Caller, context_id: str, ids: list[str]) -> list[ErasedMemory]:
    own = _EVENTS.context_id == context_id
    firsts = select(func.min(_EVENTS.sequence)).where(own, _EVENTS.memory.in_(ids))
    lines = select(_EVENTS.line).where(own, _EVENTS.sequence.in_(firsts.group_by(_EVENTS.memory)))
    found = caller.connection.scalars(lines.order_by(_EVENTS.sequence))
    captures = map(orjson.loads, filter(None, found))
    return [ErasedMemory(each["memory"], author_of(each), each["at"]) for each in captures]
