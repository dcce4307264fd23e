"""Send a replica's own changes to the server, and abide by its answer."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, TypeAlias

import orjson

from terragraph.graph import facets
from terragraph.library.replicas.receiving import replace_events, take_events
from terragraph.library.workspace import Workspace, operation
from terragraph.model.events import Event, in_order, is_forgotten, was_moved
from terragraph.remote.connection import Connection
from terragraph.store.contexts import Context
from terragraph.store.refusals import Refusal, Refusals
from terragraph.store.replica import Outbox, Position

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
    assert context.remote
    unsent, taken, refusals = _unsent(workspace, context), 0, []
    for name, ids, changes in _batches(workspace, context, unsent):
        # A credential can be in a replica only because its author allowed it.
        answer = connection.call(
            "push",
            context=context.remote.id,
            changes=changes,
            allow_secrets=True,
            name=name,
            after=Position(context.log()).read().furthest,
        )
        if answer["is_reset"]:
            break
        events = by_memory(list(chain.from_iterable(changes)))
        refused = [
            Refusal(name, context.remote.id, each, reason, tuple(events[each]))
            for each, reason in answer["refused"].items()
        ]
        _abide(workspace, context, {each: unsent[each] for each in ids}, answer, refused)
        taken += len(events) - len(refused)
        refusals += refused
        advance(len(ids))
    return taken, refusals


def by_memory(events: list[Event]) -> dict[str, list[Event]]:
    grouped: dict[str, list[Event]] = {}
    for event in events:
        grouped.setdefault(event["memory"], []).append(event)
    return grouped


@operation
def _unsent(workspace: Workspace, context: Context) -> Unsent:
    if not (outbox := Outbox(context.folder)).read():
        return {}
    # Without the lock, an entry could be read before its event is written, and be dropped.
    with context.log().lock():
        return outbox.read()


@operation
def unsent_events(workspace: Workspace, context: Context, unsent: Unsent) -> dict[str, list[Event]]:
    with workspace.reading(workspace.refreshed([context])) as indexes:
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
    groups = {memory_id: [memory_id] for memory_id in unsent}
    with workspace.reading(workspace.refreshed([context])) as indexes:
        for index in indexes:
            replacements = index.postings.facets_starting(facets.SUPERSEDES)
            for old in replacements.keys() & unsent.keys():
                for new in unsent.keys() & index.records.ids_at(replacements[old]):
                    joined = list(dict.fromkeys(groups[old] + groups[new]))
                    groups.update(dict.fromkeys(joined, joined))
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
def _abide(
    workspace: Workspace,
    context: Context,
    sent: Unsent,
    answer: dict[str, Any],
    refused: list[Refusal],
) -> None:
    """`settled` has the server's events of each memory for which it stored something else."""
    index, settled = workspace.index(context), answer["settled"]
    with index.writing():
        # What was forgotten here while it was on its way must not be kept after all.
        erased = {i for i, r in index.records.by_id(settled).items() if is_forgotten(r.events)}
        kept_back = [r for r in refused if r.memory_id not in erased or is_forgotten(r.events)]
        Refusals(workspace.place.account.folder).add(kept_back)
        living = {each: events for each, events in settled.items() if not is_forgotten(events)}
        wanted = []
        for memory_id, (_, events) in index.records.by_id(living).items():
            kept = {each["id"]: each for each in events if each["id"] not in sent[memory_id]}
            if not is_forgotten(kept.values()):
                wanted += [event for event in living[memory_id] if event["id"] not in kept]
        if leaving := [each for each in living if not living[each] and each not in erased]:
            from terragraph.library.forgetting import erase_traces

            erase_traces(workspace, index, leaving)
        if living:
            replace_events(index, {each: sent[each] for each in living}, wanted)
        take_events(workspace, index, [e for each in settled.values() for e in each])
        Position(index.log).write(sent=answer["cursor"], name=context.name)
        Outbox(context.folder).remove(sent)
