"""What every change to a memory goes through: its rules, the lock, and the log."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from terragraph.graph.index import Index, reading
from terragraph.memories.find import locate
from terragraph.memories.pins import check_room, check_size
from terragraph.memories.seen import check_as_seen
from terragraph.model.events import AMENDED, REINFORCED, Event, fold, following_event
from terragraph.model.fields import FieldCleaner, changes_to, choice, with_settled_status
from terragraph.model.memory import Memory
from terragraph.store.log import line_of
from terragraph.workspace.workspace import Workspace

# A memory's history, and the event that is to follow it.
Change: TypeAlias = tuple[list[Event], Event]


def cleaner_for(source: object, *, allow_secrets: bool = False) -> FieldCleaner:
    """No person is there to correct an automatic capture, so it is mended and not refused."""
    if isinstance(source, str) and choice("source", source) != "manual":
        return FieldCleaner("mask", hide_unclosed=True)
    return FieldCleaner("keep" if allow_secrets else "refuse")


@contextmanager
def changing(workspace: Workspace, memory_id: str) -> Iterator[tuple[Index, Memory, list[Event]]]:
    """A memory and its events, as they are once its context is locked."""
    with reading(workspace.upkeep.run()) as indexes:
        found, memory, _ = locate(indexes, memory_id)
    with workspace.writing(found.context) as index:
        yield locate([index], memory.id)


def commit(workspace: Workspace, index: Index, *changes: Change) -> list[Memory]:
    """Write each event after its memory's history. Returns the memories as they then are."""
    after = checked(workspace, index, changes)
    workspace.writer(index.context).append(line_of(event) for _, event in changes)
    return after


def checked(workspace: Workspace, index: Index, changes: Sequence[Change]) -> list[Memory]:
    """The memories as the changes would leave them. Raises if any is refused."""
    before = [fold(history, index.context.name) for history, _ in changes]
    after = [m for history, event in changes if (m := fold([*history, event], index.context.name))]
    for old, new, (history, event) in zip(before, after, changes, strict=True):
        check_size(new, old)
        if old:
            check_as_seen(old, history, event)
    if any(event["kind"] != REINFORCED for _, event in changes):
        for memory in filter(None, (*before, *after)):
            check_may_change(workspace, memory)
    check_room(index, filter(None, before), after)
    return after


def check_may_change(workspace: Workspace, memory: Memory) -> None:
    """Every conversation takes what is pinned for the user's own word, and a guard binds agents."""
    if memory.pinned:
        workspace.check_is_user(f"make, change or move a pinned rule such as {memory.id}")
    if memory.guards:
        workspace.check_is_user(f"make, change or move a guard such as {memory.id}")


def apply_fields(
    workspace: Workspace,
    index: Index,
    memory: Memory,
    history: list[Event],
    fields: dict[str, Any],
    remove: Mapping[str, Iterable[str]] | None = None,
    kind: str = AMENDED,
    by: str | None = None,
) -> Memory:
    """Writes nothing if nothing would change."""
    event = event_for(memory, history, fields, by or index.context.author, remove, kind)
    return commit(workspace, index, (history, event))[0] if event else memory


def event_for(
    memory: Memory,
    history: list[Event],
    fields: dict[str, Any],
    by: str,
    remove: Mapping[str, Iterable[str]] | None = None,
    kind: str = AMENDED,
) -> Event | None:
    changes = changes_to(memory, with_settled_status(fields, memory))
    if memory.conflicted and "content" in fields:
        changes["content"] = fields["content"]
    if changes.get("due") and memory.status == "active" and memory.resolution:
        # A new date opens it again.
        changes.setdefault("resolution", None)
    return following_event(history, kind, by, changes, remove) if changes or remove else None
