"""Send a replica's own changes to the server, and apply its answer."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

import orjson

from terragraph.graph import facets
from terragraph.graph.index import reading
from terragraph.model.events import (
    CAPTURED,
    FORGOTTEN,
    Event,
    by_memory,
    derived_id,
    in_order,
    is_forgotten,
    living_history,
    renamed,
    texts_of,
    was_moved,
)
from terragraph.model.names import PERSONAL_CONTEXT, USER_SIGN
from terragraph.store.account import Account
from terragraph.store.contexts import Context
from terragraph.sync.connection import Connection
from terragraph.sync.directory import ServerContext
from terragraph.sync.outbox import Outbox, Position, Refusal, Refusals
from terragraph.sync.pull import replace_events, take_events
from terragraph.workspace.workspace import Workspace, operation

Unsent: TypeAlias = dict[str, set[str]]

_BATCH_MEMORIES = 2_000
# Under the megabyte that a proxy usually takes, unless one change is larger by itself.
_BATCH_BYTES = 900_000


def send(
    workspace: Workspace,
    context: Context,
    connection: Connection,
    advance: Callable[[int], object] = lambda count: None,
) -> tuple[int, list[Refusal]]:
    """Returns how many memories' changes were taken, and the refusals. Needs the sync lock."""
    unsent, taken, refusals = _unsent(workspace, context), 0, []
    for name, ids, changes in _batches(workspace, context, unsent):
        # A credential can be in a replica only because its author allowed it.
        answer = connection.call(
            "push",
            context=context.server_id,
            changes=changes,
            allow_secrets=True,
            name=name,
            after=Position(context.log()).read().furthest,
        )
        if answer["is_reset"]:
            break
        events = by_memory(list(chain.from_iterable(changes)))
        refused = [
            Refusal(name, context.server_id, each, reason, tuple(events[each]))
            for each, reason in answer["refused"].items()
        ]
        _apply_answer(workspace, context, {each: unsent[each] for each in ids}, answer, refused)
        taken += len(events) - len(refused)
        refusals += refused
        advance(len(ids))
    return taken, refusals


@operation
def _unsent(workspace: Workspace, context: Context) -> Unsent:
    if not (outbox := Outbox(context.folder)).read():
        return {}
    # Without the lock, an entry could be read before its event is written, and be dropped.
    with context.log().lock():
        return outbox.read()


@operation
def unsent_events(workspace: Workspace, context: Context, unsent: Unsent) -> dict[str, list[Event]]:
    with reading(workspace.caches.current(context)) as indexes:
        return {
            memory_id: [
                {**each, "seen": sorted(unsent[memory_id])} if was_moved([each]) else each
                for each in in_order(events)
                if each["id"] in unsent[memory_id]
            ]
            for index in indexes
            for memory_id, (_, events) in index.records.by_id(unsent).items()
        }


@operation
def _linked(workspace: Workspace, context: Context, unsent: Unsent) -> list[list[str]]:
    """A replacement and the memory that it supersedes are taken or refused together."""
    links = [[memory_id] for memory_id in unsent]
    with reading(workspace.caches.current(context)) as indexes:
        for index in indexes:
            replacements = index.postings.facets_starting(facets.SUPERSEDES)
            for old in replacements.keys() & unsent.keys():
                links.append([old, *unsent.keys() & index.records.ids_at(replacements[old])])
    # A server with a full disk stops at the first addition, and must still hear what to forget.
    return sorted(connected(links), key=lambda group: FORGOTTEN not in unsent[group[0]])


def connected(links: Iterable[list[str]]) -> list[list[str]]:
    """The groups of ids that the links join, in the order in which they were first named."""
    groups: dict[str, list[str]] = {}
    for link in links:
        for each in link:
            first, other = groups.setdefault(link[0], [link[0]]), groups.setdefault(each, [each])
            if first is not other:
                larger, smaller = sorted((first, other), key=len, reverse=True)
                larger += smaller
                groups.update(dict.fromkeys(smaller, larger))
    return list({id(group): group for group in groups.values()}.values())


def _batches(
    workspace: Workspace, context: Context, unsent: Unsent
) -> Iterator[tuple[str, list[str], list[list[Event]]]]:
    """Each has the name that the context had when its changes were made, and their memories."""
    if not unsent:
        return
    former = Outbox(context.folder).written_for_others(context.name)
    by_name: dict[str, list[list[str]]] = {}
    for group in _linked(workspace, context, unsent):
        name = next((former[each] for each in group if each in former), context.name)
        by_name.setdefault(name, []).append(group)
    for name, groups in by_name.items():
        yield from ((name, *batch) for batch in _sized(workspace, context, unsent, groups))


def _sized(
    workspace: Workspace, context: Context, unsent: Unsent, groups: list[list[str]]
) -> Iterator[tuple[list[str], list[list[Event]]]]:
    for start in range(0, len(groups), _BATCH_MEMORIES):
        some = groups[start : start + _BATCH_MEMORIES]
        events = unsent_events(workspace, context, {i: unsent[i] for each in some for i in each})
        ids, changes, size = list[str](), list[list[Event]](), 0
        for group in some:
            change = [event for memory_id in group for event in events.get(memory_id, ())]
            length = len(orjson.dumps(change))
            if ids and size + length > _BATCH_BYTES:
                yield ids, changes
                ids, changes, size = [], [], 0
            ids, size = ids + group, size + length
            changes += [change] if change else []
        yield ids, changes


@operation
def _apply_answer(
    workspace: Workspace,
    context: Context,
    sent: Unsent,
    answer: dict[str, Any],
    refused: list[Refusal],
) -> None:
    """`settled` has the server's events of each memory for which it stored something else."""
    index, settled = workspace.caches.index(context), answer["settled"]
    with index.writing():
        # What was forgotten here while it was on its way must not be kept after all.
        erased = {i for i, r in index.records.by_id(settled).items() if is_forgotten(r.events)}
        kept_back = [r for r in refused if r.memory_id not in erased or is_forgotten(r.events)]
        Refusals(workspace.location.account.folder).add(kept_back)
        living = {each: events for each, events in settled.items() if not is_forgotten(events)}
        wanted = []
        for memory_id, (_, events) in index.records.by_id(living).items():
            kept = {each["id"]: each for each in events if each["id"] not in sent[memory_id]}
            if not is_forgotten(kept.values()):
                wanted += [event for event in living[memory_id] if event["id"] not in kept]
        if leaving := [each for each in living if not living[each] and each not in erased]:
            workspace.upkeep.eraser.erase_traces(index, leaving)
        if living:
            replace_events(index, {each: sent[each] for each in living}, wanted)
        take_events(workspace, index, [e for each in settled.values() for e in each])
        Position(index.log).write(sent=answer["cursor"], name=context.name)
        Outbox(context.folder).remove(sent)


def is_misdirected(refusal: Refusal, current_name: str) -> bool:
    """Whether it was written for the context's former owner. A title can be private too."""
    return refusal.context != current_name and not is_forgotten(refusal.events)


def reroute(
    workspace: Workspace, account: Account, latest: dict[str, ServerContext], connection: Connection
) -> dict[str, str]:
    """Save such text in the user's own notes. Returns a sentence for each memory, by its id."""
    refusals, name = Refusals(workspace.location.account.folder), _notes_of(account)
    notes = next((each for each in latest.values() if each.name == name), None)
    done = {}
    for refusal in refusals.read() if notes else ():
        assert notes
        if (now := latest.get(refusal.context_id)) is None:
            # The user's former notes may have gone to someone whose contexts they cannot read.
            is_due = refusal.context == name
        else:
            is_private_enough = refusal.context == name or not notes.shared_with
            is_due = is_private_enough and is_misdirected(refusal, now.name)
        if is_due and texts_of(refusal.events):
            events = _as_own_memory(refusal)
            arguments = {"changes": [events], "allow_secrets": True, "name": name}
            if not connection.call("push", context=notes.id, **arguments)["refused"]:
                refusals.remove(refusal.__eq__)
                done[refusal.memory_id] = (
                    f"{refusal.context} changed hands before it took your text, which is now "
                    f"{events[0]['memory']} in {name}."
                )
    return done


def _notes_of(account: Account) -> str:
    return f"{USER_SIGN}{account.username}/{PERSONAL_CONTEXT}"


def _as_own_memory(refusal: Refusal) -> list[Event]:
    """An edit of a memory that went with the context becomes a memory of its own."""
    events = living_history(list(refusal.events))
    if events[0]["kind"] == CAPTURED:
        return events
    fields = {name: value for event in events for name, value in event["fields"].items()}
    capture = {**events[-1], "kind": CAPTURED, "n": 1, "fields": fields}
    return renamed([capture], derived_id(capture["id"], refusal.memory_id))
