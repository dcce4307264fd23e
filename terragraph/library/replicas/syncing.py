"""Keep the replicas in step with the server: which there are, and what is in them."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from terragraph.disk.files import locked, storage_errors
from terragraph.library.replicas import receiving, rerouting, sending
from terragraph.library.workspace import Workspace, operation
from terragraph.library.writing import writing
from terragraph.model.addresses import full_name
from terragraph.model.directory import ServerContext, record_of
from terragraph.model.errors import (
    InvalidInputError,
    LoginError,
    RevokedError,
    ServerError,
    TerragraphError,
)
from terragraph.model.events import is_forgotten, was_moved
from terragraph.remote.connection import Connection
from terragraph.store.account import Account, Held
from terragraph.store.contexts import Context
from terragraph.store.refusals import Refusal, Refusals
from terragraph.store.replica import Outbox, Position
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.markdown_writer import render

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


def account_of(workspace: Workspace) -> Account:
    with storage_errors("read the login"):
        if account := workspace.place.account.read():
            return account
    raise LoginError("You are not logged in to a server. Run `terragraph login URL`.")


def readable_contexts(connection: Connection) -> list[ServerContext]:
    contexts = [record_of(ServerContext, row) for row in connection.call("contexts")]
    # An id becomes the name of a folder.
    if not all(each.id.isascii() and each.id.isalnum() for each in contexts):
        raise ServerError("The server sent a damaged list of contexts. Tell its administrator.")
    return [each._replace(shared_with=tuple(each.shared_with)) for each in contexts]


def sync(workspace: Workspace, *, retry: bool = False, wait_seconds: float = 300) -> SyncReport:
    account_of(workspace)
    file = workspace.place.account
    with storage_errors("sync"), locked(file.lock_path, wait_seconds):
        before = account_of(workspace)
        connection = Connection(before.url, before.token)
        try:
            latest = {each.id: each for each in readable_contexts(connection)}
        except RevokedError as error:
            hold(workspace, before._replace(held=()), before)
            raise RevokedError(f"{error} The replicas on this machine were removed.") from None
        names = [full_name(name, before.handle) for name in workspace.settings().server_contexts]
        account = before._replace(held=_held(before, latest, names))
        gone = [workspace.place.replica(before, h) for h in before.held if h.id not in latest]
        hold(workspace, account, before, _ahead_of_server(gone, connection))
        contexts = [workspace.place.replica(account, each) for each in account.held]
        for context in contexts if retry else ():
            _retry(workspace, context)
        synced, refused, warnings = [], list[Refusal](), _renamings(account, names)
        for held, context in zip(account.held, contexts, strict=True):
            try:
                synced.append(_sync_one(workspace, context, latest[held.id], connection, refused))
            except InvalidInputError as error:
                warnings.append(f"{context.name} was not synced. {error}")
        if rerouted := rerouting.reroute(workspace, account, latest, connection):
            warnings += rerouted.values()
            refused = [each for each in refused if each.memory_id not in rerouted]
            latest = {each.id: each for each in readable_contexts(connection)}
            for held, context in zip(account.held, contexts, strict=True):
                if held.id in latest:
                    receiving.catch_up(workspace, context, latest[held.id], connection.call)
        kept = Refusals(file.folder).read()
    kept_ids = {each.memory_id for each in kept}
    return SyncReport(
        tuple(synced),
        tuple(each.names[0] for each in before.held if each.id not in latest),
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
            taken, refusals = sending.send(workspace, context, connection, advance)
            refused += refusals
            if taken or refusals:
                latest = latest._replace(cursor="unknown")
            received += receiving.catch_up(workspace, context, latest, connection.call, advance)
            sent += taken
            if not Outbox(context.folder).read():
                break
    return Synced(context.name, sent, received)


def send_promptly(workspace: Workspace, contexts: set[Context]) -> bool:
    """False if the server did not answer in time. The changes then wait for a sync."""
    with suppress(TerragraphError, OSError):
        with locked(workspace.place.account.lock_path, _HASTY_SECONDS):
            account = account_of(workspace)
            connection = Connection(account.url, account.token, _HASTY_SECONDS)
            for context in contexts:
                with workspace.progress(f"Sending to {context.name}", None) as advance:
                    sending.send(workspace, context, connection, advance)
        return True
    return False


def teach(workspace: Workspace, context: Context, concept: Concept, kind: str) -> None:
    assert context.remote
    account = account_of(workspace)
    connection = Connection(account.url, account.token)
    connection.call("teach", context=context.name, markdown=render(concept), kind=kind)
    receiving.take_role(workspace, context, connection.call("role", context=context.remote.id))


def drop(workspace: Workspace, name: str) -> str | None:
    """Remove one replica, and return its current name."""
    with storage_errors("remove a replica"), locked(workspace.place.account.lock_path):
        account = account_of(workspace)
        held = account.find(name)
        hold(workspace, account._replace(held=tuple(h for h in account.held if h != held)), account)
    return held.names[0] if held else None


def _held(account: Account, latest: dict[str, ServerContext], names: list[str]) -> tuple[Held, ...]:
    """Those named here, and those that another project has named, while they can be read."""
    known = {each.id: each.names for each in account.held}
    return tuple(
        Held(each.id, tuple(dict.fromkeys((each.name, *known.get(each.id, ())))), each.can_write)
        for each in latest.values()
        if each.id in known or each.name in names
    )


def _renamings(account: Account, names: list[str]) -> list[str]:
    return [
        f"{name} is now {held.names[0]}. Change the name in your settings."
        for name in names
        if (held := account.find(name)) and held.names[0] != name
    ]


def hold(
    workspace: Workspace, account: Account, before: Account | None, lost: Collection[str] = ()
) -> None:
    """Keep the replicas of `account`, and remove all others. Needs the sync lock.

    `lost` are the ids of contexts of which the server has lost some events, or all.
    """
    file = workspace.place.account
    for held in before.held if before else ():
        if before and held.id in lost:
            _unsend(workspace, workspace.place.replica(before, held))
    if account != before:
        file.write(account)
    found = os.listdir(file.replicas_folder) if os.path.isdir(file.replicas_folder) else []
    earlier = {each.id: each for each in before.held} if before else {}
    for key in set(found) - {each.id for each in account.held}:
        held = earlier.get(key, Held(key, ("a removed context",), False))
        _remove(
            workspace,
            workspace.place.replica(before or account, held),
            _LOST if key in lost else _NO_ACCESS,
        )


@operation
def _unsend(workspace: Workspace, context: Context) -> None:
    """The user's own changes may now be the only copy, so they are kept as unsent ones are."""
    index = workspace.index(context)
    with index.writing():
        events = (event for record in index.records.all() for event in record.events)
        Outbox(context.folder).add(event for event in events if event["by"] == context.author)


@operation
def _remove(workspace: Workspace, context: Context, reason: str) -> None:
    from terragraph.library.forgetting import erase_mentions

    assert context.remote
    index = workspace.index(context)
    with index.writing():
        unsent = sending.unsent_events(workspace, context, Outbox(context.folder).read())
        kept = [
            Refusal(context.name, context.remote.id, memory_id, reason, tuple(events))
            for memory_id, events in unsent.items()
            if events
        ]
        Refusals(workspace.place.account.folder).add(kept)
        erase_mentions(workspace, index.records.ids_starting("", -1))
        workspace.close()
    shutil.rmtree(context.folder)


@operation
def _retry(workspace: Workspace, context: Context) -> None:
    assert context.remote
    refusals, key = Refusals(workspace.place.account.folder), context.remote.id
    waiting = [
        each
        for each in refusals.read()
        if (each.context_id == key and not rerouting.is_misdirected(each, context.name))
        or (each.reason == _LOST and each.context == context.name)
    ]
    if not (waiting and context.remote.can_write):
        return
    with writing(workspace, context) as index:
        known = index.records.by_id(each.memory_id for each in waiting)
        gone = {memory_id for memory_id in known if is_forgotten(known[memory_id].events)}
        retried = [each for each in waiting if each.memory_id not in gone]
        index.append(*(e for each in retried if not is_forgotten(each.events) for e in each.events))
        for each in retried:
            is_move = was_moved(list(each.events))
            if is_forgotten(each.events) and not is_move:
                if each.memory_id in known:
                    workspace.erase(index, [each.memory_id])
                else:
                    index.append(*each.events)
        done = {(each.context_id, each.memory_id) for each in retried}
        refusals.remove(lambda each: (each.context_id, each.memory_id) in done)
    # This sync is about to send them.
    workspace.calls.written.discard(context)
