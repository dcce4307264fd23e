"""Find a memory by an address that it had before it was moved, or its context transferred."""

from collections.abc import Iterator

from terragraph.graph.index import Index, reading
from terragraph.memories import find
from terragraph.memories.find import Located, locate
from terragraph.model.errors import MemoryNotFoundError
from terragraph.model.events import capture_ids, derived_id, fold, is_uuid, was_moved
from terragraph.model.memory import Memory
from terragraph.model.names import GLOBAL, PROJECT, REPO, is_server_name
from terragraph.workspace.workspace import Workspace, operation


@operation
def show(workspace: Workspace, address: str) -> Memory:
    try:
        return find.show(workspace, address)
    except MemoryNotFoundError:
        with reading(workspace.upkeep.run()) as indexes:
            address = traced(indexes, address)[1].address
    return find.show(workspace, address)


def traced(indexes: list[Index], address: str) -> Located:
    """Only for reading: a change that was meant for one audience must not reach another."""
    try:
        return locate(indexes, address)
    except MemoryNotFoundError:
        context, _, memory_id = address.partition(":")
        if not (context in (GLOBAL, PROJECT, REPO) or is_server_name(context)):
            context, memory_id = "", address
        found = _under_same_id(indexes, context, memory_id) if context else []
        if not (found and is_uuid(memory_id)):
            found = [*_under_new_id(indexes, memory_id)] or found
        if len(found) != 1:
            raise
        return locate(indexes, found[0])


def _under_same_id(indexes: list[Index], context: str, memory_id: str) -> list[str]:
    events = {each.context.name: each.records.events_of(memory_id) for each in indexes}
    if (left := events.get(context)) and not was_moved(left):
        return []

    def is_same(name: str) -> bool:
        """Two contexts can each have a memory with a chosen id, such as `port`."""
        if left and (captures := capture_ids(left)):
            return not captures.isdisjoint(capture_ids(events[name]))
        is_transferred = "/" in context and name.endswith(context[context.index("/") :])
        return bool(left) or is_transferred or is_uuid(memory_id)

    return [f"{name}:{memory_id}" for name in events if fold(events[name]) and is_same(name)]


def _under_new_id(indexes: list[Index], memory_id: str) -> Iterator[str]:
    """Where its own id is taken, or it once left, a memory gets one derived from its capture's."""
    left = [index for index in indexes if was_moved(index.records.events_of(memory_id))]
    gone = {key for index in left for key in index.records.tombstones()}
    # Under its new id it may have moved on, to a context that has one of the same ids.
    for index in (each for each in indexes if gone and each.records.rows_of(gone)):
        earlier = gone.union(index.records.tombstones())
        for _, events in index.records.all():
            if captures := capture_ids(events):
                new_id = memory_id
                while new_id in earlier and new_id != events[0]["memory"]:
                    new_id = derived_id(min(captures), new_id)
                if new_id == events[0]["memory"] != memory_id and fold(events):
                    yield f"{index.context.name}:{new_id}"
