"""What every change to a memory goes through: its rules, the lock, and the log."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from terragraph.disk.cache import CacheResetError
from terragraph.graph.index import Index
from terragraph.library.finding import locate
from terragraph.library.workspace import Workspace
from terragraph.lifecycle.pinning import check_room, check_size
from terragraph.model.events import AMENDED, REINFORCED, Event, fold, following_event
from terragraph.model.fields import FieldCleaner, changes_to, choice, with_settled_status
from terragraph.model.memory import Memory
from terragraph.store.contexts import PROJECT, Context


def cleaner_for(source: object, *, allow_secrets: bool = False) -> FieldCleaner:
    """No person is there to correct an automatic capture, so it is mended and not refused."""
    if isinstance(source, str) and choice("source", source) != "manual":
        return FieldCleaner("mask", hide_unclosed=True)
    return FieldCleaner("keep" if allow_secrets else "refuse")


@contextmanager
def writing(workspace: Workspace, context: Context) -> Iterator[Index]:
    """The context's index, locked and current, with no forgotten text left in its log."""
    index = workspace.index(context)
    with workspace.claim(context), index.writing():
        workspace.check_is_held(context)
        if index.state.unpurged:
            from terragraph.library.forgetting import purge

            purge(workspace, index)
        first_new = index.state.events_read + 1
        yield index
        if context.name == PROJECT:
            # The change is made, and must not be reported as failed.
            with suppress(OSError, CacheResetError):
                rows = range(first_new, index.state.events_read + 1)
                workspace.place.note_saved(context, index.records.ids_at(rows))


@contextmanager
def changing(workspace: Workspace, memory_id: str) -> Iterator[tuple[Index, Memory, list[Event]]]:
    """A memory and its events, as they are once its context is locked."""
    with workspace.reading() as indexes:
        found, memory, _ = locate(indexes, memory_id)
    with writing(workspace, found.context) as index:
        yield locate([index], memory.id)


def commit(workspace: Workspace, index: Index, *changes: tuple[list[Event], Event]) -> list[Memory]:
    """Write each event after its memory's history. Returns the memories as they then are."""
    before = [fold(history) for history, _ in changes]
    after = [m for history, event in changes if (m := fold([*history, event], index.context.name))]
    for old, new in zip(before, after, strict=True):
        check_size(new, old)
    for memory in filter(None, (*before, *after)):
        if any(event["kind"] != REINFORCED for _, event in changes):
            check_may_change(workspace, memory)
    check_room(index, filter(None, before), after)
    index.append(*(event for _, event in changes))
    return after


def check_may_change(workspace: Workspace, memory: Memory) -> None:
    """Every conversation takes what is pinned for the user's own word."""
    if memory.pinned:
        workspace.check_is_user(f"make, change or move a pinned rule such as {memory.id}")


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
    changes = changes_to(memory, with_settled_status(fields, memory))
    if memory.conflicted and "content" in fields:
        changes["content"] = fields["content"]
    if not changes and not remove:
        return memory
    event = following_event(history, kind, by or index.context.author, changes, remove)
    return commit(workspace, index, (history, event))[0]
