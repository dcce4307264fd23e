"""Keep the replicas in step with the server: which there are, and what is in them."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from terragraph.disk.files import locked, storage_errors
from terragraph.model.errors import (
    InvalidInputError,
    RevokedError,
    ServerError,
    TerragraphError,
)
from terragraph.model.events import is_forgotten, was_moved
from terragraph.model.names import full_name
from terragraph.store.account import Account, Replica
from terragraph.store.contexts import Context
from terragraph.store.log import line_of
from terragraph.sync.connection import Connection
from terragraph.sync.directory import ServerContext, record_of
from terragraph.sync.outbox import Outbox, Position, Refusal, Refusals
from terragraph.sync.pull import catch_up
from terragraph.sync.push import is_misdirected, reroute, send, unsent_events
from terragraph.workspace.workspace import Workspace, operation

_HASTY_SECONDS = 3
_NO_ACCESS = "This machine no longer has access to the context."
_LOST = "A restore of the server undid this. Have the context, or your access, made again."


class Synced(NamedTuple):
    """`sent` counts memories, and `received` events."""

    context: str
    sent: int
    received: int


class SyncReport(NamedTuple):
    """`removed` are the replicas of contexts that you can no longer read.

    `missing` are names in the settings that lead to no context that you can read. `refused` has
    every change that the server would not take, until it is retried or discarded.
    """

    contexts: tuple[Synced, ...]
    removed: tuple[str, ...]
    missing: tuple[str, ...]
    refused: tuple[Refusal, ...]
    warnings: tuple[str, ...]


def connection_of(workspace: Workspace) -> Connection:
    account = workspace.location.account.current()
    return Connection(account.url, account.token)


def readable_contexts(connection: Connection) -> list[ServerContext]:
    contexts = [record_of(ServerContext, row) for row in connection.call("contexts")]
    # An id becomes the name of a folder.
    if not all(each.id.isascii() and each.id.isalnum() for each in contexts):
        raise ServerError("The server sent a damaged list of contexts. Tell its administrator.")
    return [each._replace(shared_with=tuple(each.shared_with)) for each in contexts]


def sync(workspace: Workspace, *, retry: bool = False, wait_seconds: float = 300) -> SyncReport:
    workspace.location.account.current()
    file = workspace.location.account
    with storage_errors("sync"), locked(file.lock_path, wait_seconds):
        before = workspace.location.account.current()
        connection = Connection(before.url, before.token)
        try:
            latest = {each.id: each for each in readable_contexts(connection)}
        except RevokedError as error:
            keep_replicas(workspace, before._replace(replicas=()), before)
            raise RevokedError(f"{error} The replicas on this machine were removed.") from None
        names = [full_name(name, before.username) for name in workspace.settings().server_contexts]
        account = before._replace(replicas=_wanted_replicas(before, latest, names))
        gone = [
            workspace.location.context_of(before, h) for h in before.replicas if h.id not in latest
        ]
        keep_replicas(workspace, account, before, _ahead_of_server(gone, connection))
        contexts = [workspace.location.context_of(account, each) for each in account.replicas]
        for context in contexts if retry else ():
            _retry(workspace, context)
        synced, refused, warnings = [], list[Refusal](), _renamings(account, names)
        for replica, context in zip(account.replicas, contexts, strict=True):
            try:
                synced.append(
                    _sync_one(workspace, context, latest[replica.id], connection, refused)
                )
            except InvalidInputError as error:
                warnings.append(f"{context.name} was not synced. {error}")
        if rerouted := reroute(workspace, account, latest, connection):
            warnings += rerouted.values()
            refused = [each for each in refused if each.memory_id not in rerouted]
            latest = {each.id: each for each in readable_contexts(connection)}
            for replica, context in zip(account.replicas, contexts, strict=True):
                if replica.id in latest:
                    catch_up(workspace, context, latest[replica.id], connection.call)
        kept = Refusals(file.folder).read()
    kept_ids = {each.memory_id for each in kept}
    return SyncReport(
        tuple(synced),
        tuple(each.names[0] for each in before.replicas if each.id not in latest),
        tuple(dict.fromkeys(name for name in names if not account.find(name))),
        # An edit of a forgotten memory is reported once, and then erased with it.
        (*kept, *(each for each in refused if each.memory_id not in kept_ids)),
        tuple(warnings),
    )


def _ahead_of_server(contexts: list[Context], connection: Connection) -> Collection[str]:
    cursors = {
        each.remote.id: Position(each.log()).read().furthest for each in contexts if each.remote
    }
    return connection.call("unheard_of", cursors=cursors) if cursors else ()


def _sync_one(
    workspace: Workspace,
    context: Context,
    latest: ServerContext,
    connection: Connection,
    refused: list[Refusal],
) -> Synced:
    sent = received = 0
    with workspace.progress(f"Syncing {context.name}", None) as advance:
        # A second round sends again what a restored server has lost.
        for _ in range(2):
            taken, refusals = send(workspace, context, connection, advance)
            refused += refusals
            if taken or refusals:
                latest = latest._replace(cursor="unknown")
            received += catch_up(workspace, context, latest, connection.call, advance)
            sent += taken
            if not Outbox(context.folder).read():
                break
    return Synced(context.name, sent, received)


def send_promptly(workspace: Workspace, contexts: set[Context]) -> bool:
    """False if the server did not answer in time. The changes then wait for a sync."""
    with suppress(TerragraphError, OSError):
        with locked(workspace.location.account.lock_path, _HASTY_SECONDS):
            account = workspace.location.account.current()
            connection = Connection(account.url, account.token, _HASTY_SECONDS)
            for context in contexts:
                with workspace.progress(f"Sending to {context.name}", None) as advance:
                    send(workspace, context, connection, advance)
        return True
    return False


def drop(workspace: Workspace, name: str) -> str | None:
    """Remove one replica, and return its current name.

    To drop a name from before a transfer leaves the replica, if the settings have a later name.
    """
    with storage_errors("remove a replica"), locked(workspace.location.account.lock_path):
        account = workspace.location.account.current()
        replica = account.find(name)
        still_named = account.named(workspace.settings().server_contexts)
        if replica and replica.names[0] != name and replica in still_named:
            return None
        keep_replicas(
            workspace,
            account._replace(replicas=tuple(h for h in account.replicas if h != replica)),
            account,
        )
    return replica.names[0] if replica else None


def _wanted_replicas(
    account: Account, latest: dict[str, ServerContext], names: list[str]
) -> tuple[Replica, ...]:
    """Those named here, and those that another project has named, while they can be read."""
    known = {each.id: each.names for each in account.replicas}
    return tuple(
        Replica(each.id, tuple(dict.fromkeys((each.name, *known.get(each.id, ())))), each.can_write)
        for each in latest.values()
        if each.id in known or each.name in names
    )


def _renamings(account: Account, names: list[str]) -> list[str]:
    return [
        f"{name} is now {replica.names[0]}. Change the name in your settings."
        for name in names
        if (replica := account.find(name)) and replica.names[0] != name
    ]


def keep_replicas(
    workspace: Workspace, account: Account, before: Account | None, lost: Collection[str] = ()
) -> None:
    """Keep the replicas of `account`, and remove all others. Needs the sync lock.

    `lost` are the ids of contexts of which the server has lost some events, or all.
    """
    file = workspace.location.account
    for replica in before.replicas if before else ():
        if before and replica.id in lost:
            _unsend(workspace, workspace.location.context_of(before, replica))
    if account != before:
        file.write(account)
    found = os.listdir(file.replicas_folder) if os.path.isdir(file.replicas_folder) else []
    earlier = {each.id: each for each in before.replicas} if before else {}
    for key in set(found) - {each.id for each in account.replicas}:
        replica = earlier.get(key, Replica(key, ("a removed context",), False))
        _remove(
            workspace,
            workspace.location.context_of(before or account, replica),
            _LOST if key in lost else _NO_ACCESS,
        )


@operation
def _unsend(workspace: Workspace, context: Context) -> None:
    """The user's own changes may now be the only copy, so they are kept as unsent ones are."""
    index = workspace.caches.index(context)
    with index.writing():
        events = (event for record in index.records.all() for event in record.events)
        Outbox(context.folder).add(event for event in events if event["by"] == context.author)


@operation
def _remove(workspace: Workspace, context: Context, reason: str) -> None:
    index = workspace.caches.index(context)
    with index.writing():
        unsent = unsent_events(workspace, context, Outbox(context.folder).read())
        kept = [
            Refusal(context.name, context.server_id, memory_id, reason, tuple(events))
            for memory_id, events in unsent.items()
            if events
        ]
        Refusals(workspace.location.account.folder).add(kept)
        workspace.upkeep.eraser.erase_mentions(index.records.ids_starting("", -1))
        workspace.close()
    shutil.rmtree(context.folder)


@operation
def _retry(workspace: Workspace, context: Context) -> None:
    refusals, key = Refusals(workspace.location.account.folder), context.server_id
    waiting = [
        each
        for each in refusals.read()
        if (each.context_id == key and not is_misdirected(each, context.name))
        or (each.reason == _LOST and each.context == context.name)
    ]
    if not (waiting and context.can_write):
        return
    with workspace.writing(context) as index:
        known = index.records.by_id(each.memory_id for each in waiting)
        gone = {memory_id for memory_id in known if is_forgotten(known[memory_id].events)}
        retried = [each for each in waiting if each.memory_id not in gone]
        writer = workspace.writer(context)
        if changes := [e for each in retried if not is_forgotten(each.events) for e in each.events]:
            writer.append(map(line_of, changes))
        for each in retried:
            is_move = was_moved(list(each.events))
            if is_forgotten(each.events) and not is_move:
                if each.memory_id in known:
                    writer.erase([each.memory_id])
                else:
                    writer.append(map(line_of, each.events))
        done = {(each.context_id, each.memory_id) for each in retried}
        refusals.remove(lambda each: (each.context_id, each.memory_id) in done)
    # This sync is about to send them.
    del workspace.calls.afterwards[context]
