"""Bring a replica up to date. A server keeps its own indexes current in the same way."""

import os
import shutil
from collections.abc import Callable, Mapping
from glob import escape, glob
from typing import Any, TypeAlias

from terragraph.disk.documents import set_toml_values
from terragraph.disk.files import remove_file, write_text
from terragraph.graph.index import Index
from terragraph.model.errors import ServerError
from terragraph.model.events import FORGOTTEN, Event, defect_of, is_forgotten, was_moved
from terragraph.store.contexts import Context
from terragraph.store.log import MAIN_FILE, is_among, line_of
from terragraph.sync.directory import ServerContext
from terragraph.sync.outbox import Outbox, Position, Refusal, Refusals
from terragraph.thesaurus.concept import AUTHORED, CARRIED_FILE, LEARNED, SUPPLIED
from terragraph.thesaurus.folder import GATHERED_CACHE_PREFIX
from terragraph.thesaurus.role_finder import ROLE_FILE
from terragraph.thesaurus.vocabulary import concepts_given_with, supply
from terragraph.workspace.workspace import Workspace, operation

# Answers the server's `pull` and `role` actions.
ServerCall: TypeAlias = Callable[..., Any]


def catch_up(
    workspace: Workspace,
    context: Context,
    latest: ServerContext,
    call: ServerCall,
    advance: Callable[[int], object] = lambda count: None,
) -> int:
    """Returns the number of events that were new. It can be cut short at any point."""
    position, received = Position(context.log()), 0
    reached = position.read()
    has_more = reached.cursor != latest.cursor or bool(reached.sent)
    while has_more:
        cursor, _, sent, _ = position.read()
        page = call("pull", context=latest.id, cursor=cursor, sent=sent)
        received += _take_page(workspace, context, cursor, page)
        advance(len(page["events"]))
        # Another process may have moved the replica on, to a place short of this page's end.
        has_more = page["has_more"] or position.read().cursor != page["cursor"]
    if position.read().role_version != latest.role_version:
        take_role(workspace, context, call("role", context=latest.id))
    return received


@operation
def _take_page(workspace: Workspace, context: Context, cursor: str, page: dict[str, Any]) -> int:
    index = workspace.caches.index(context)
    with index.writing():
        position = Position(index.log)
        if position.read().cursor != cursor:
            return 0
        if not index.log.stamps():
            # A page of forgotten events is empty, and a cursor counts only beside a log.
            index.log.append([])
            index.catch_up()
        if page["is_reset"]:
            _start_over(workspace, index)
        count = take_events(workspace, index, page["events"])
        is_behind_push = page["has_more"] and not page["is_reset"]
        sent = position.read().sent if is_behind_push else ""
        position.write(cursor=page["cursor"], sent=sent, name=context.name)
    return count


def take_events(workspace: Workspace, index: Index, events: list[Event]) -> int:
    """Needs the lock. Adds what the replica lacks, and erases what the server has forgotten."""
    if defect := next(filter(None, map(defect_of, events)), None):
        raise ServerError(f"The server sent a damaged event: {defect}. Tell its administrator.")
    known = index.records.by_id({event["memory"] for event in events})
    gone = {memory_id for memory_id in known if is_forgotten(known[memory_id].events)}
    tombstones = {e["memory"]: e for e in events if e["kind"] == FORGOTTEN}
    living = [e for e in events if e["memory"] not in gone and e["memory"] not in tombstones]
    have = {(memory_id, each["id"]) for memory_id in known for each in known[memory_id].events}
    new = [event for event in living if (event["memory"], event["id"]) not in have]
    new += [tombstones[memory_id] for memory_id in tombstones if memory_id not in known]
    erased = [each for each in tombstones if each in known and each not in gone]
    for moved in (False, True):
        if ids := [each for each in erased if was_moved([tombstones[each]]) == moved]:
            if moved:
                _keep_unsent_edits(workspace, index, ids)
            workspace.upkeep.eraser.erase(index, ids, moved=moved)
            index.catch_up()
    if new:
        index.append(map(line_of, new))
    unknown = {key for key in tombstones.keys() - known.keys() if not was_moved([tombstones[key]])}
    Refusals(workspace.location.account.folder).forget(index.context.server_id, unknown)
    details = (event.get("fields", {}).get("details", {}) for event in living)
    if concepts := [concept for each in details for concept in concepts_given_with(each)]:
        supply(workspace.views.supplied_to(index.context), concepts)
    return len(new) + len(erased)


def _keep_unsent_edits(workspace: Workspace, index: Index, ids: list[str]) -> None:
    unsent, key = Outbox(index.context.folder).read(), index.context.server_id
    edits = {
        memory_id: tuple(event for event in events if event["id"] in unsent[memory_id])
        for memory_id, (_, events) in index.records.by_id(unsent.keys() & ids).items()
    }
    reason = "The memory was moved to another context meanwhile."
    kept = [Refusal(index.context.name, key, i, reason, edits[i]) for i in edits if edits[i]]
    Refusals(workspace.location.account.folder).add(kept)


def _start_over(workspace: Workspace, index: Index) -> None:
    """The server was restored from a backup. What it may have lost is sent again by its author."""
    context, position, outbox = index.context, Position(index.log), Outbox(index.context.folder)
    events = [event for record in index.records.all() for event in record.events]
    # A move is not made again, since the restore may have undone its arrival too.
    forgettings = [e for e in events if is_forgotten([e]) and not was_moved([e])]
    kept: dict[str, set[str]] = {}
    if context.is_replica:
        # Under the name that it had, in case the restore has undone a transfer.
        outbox.add((e for e in events if e["by"] == context.author), position.read().name)
        outbox.add(forgettings if context.can_write else ())
        kept = outbox.read() | {event["memory"]: {event["id"]} for event in forgettings}
    others: dict[str, set[str]] = {}
    for event in events:
        if event["id"] not in kept.get(event["memory"], ()):
            others.setdefault(event["memory"], set()).add(event["id"])
    # The words of what does not come back must not stay. Those of the rest are gathered again.
    position.write(role_version="unknown")
    workspace.views.close()
    for kind in (LEARNED, SUPPLIED):
        shutil.rmtree(os.path.join(context.folder, kind), ignore_errors=True)
    for path in glob(os.path.join(escape(context.cache_folder), GATHERED_CACHE_PREFIX + "*")):
        remove_file(path)
    replace_events(index, others, [])


def replace_events(index: Index, unwanted: Mapping[str, set[str]], wanted: list[Event]) -> None:
    """Needs the lock. Does both in one step, and has the index built afresh."""
    path = index.log.path_of(MAIN_FILE)
    index.log.remove_lines(path, lambda line: is_among(unwanted, line), map(line_of, wanted))
    index.catch_up()


@operation
def take_role(workspace: Workspace, context: Context, role: dict[str, str]) -> None:
    log = context.log()
    with log.lock():
        write_text(os.path.join(context.role_folder, CARRIED_FILE), role[AUTHORED])
        set_toml_values(
            os.path.join(context.role_folder, ROLE_FILE), {"language": role["language"]}
        )
        folder = workspace.views.supplied_to(context).path
        write_text(os.path.join(folder, CARRIED_FILE), role[SUPPLIED])
        Position(log).write(role_version=role["version"])
