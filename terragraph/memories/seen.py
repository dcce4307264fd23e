"""Refuse a change that would undo what someone else did after the caller read the memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from terragraph.graph.index import reading
from terragraph.memories.find import locate
from terragraph.memories.whereabouts import traced
from terragraph.model.errors import ConflictError, MemoryNotFoundError
from terragraph.model.events import Event, author_of, fold, in_order
from terragraph.model.memory import FIELD_TYPES, SET_FIELDS, Memory
from terragraph.workspace.workspace import Workspace, operation

# What a decision about a memory rests on, such as to accept, retire or erase it.
_SUBSTANCE = ("content", "title", "status", "resolution")
_LABELS = {"content": "text", "due": "due date", "item_type": "type", "favourite": "star"}


class _Seen(NamedTuple):
    """`own` has the ids of the events that the caller has made since."""

    memory: Memory
    is_judged: bool
    own: set[str]


_seen: ContextVar[tuple[_Seen, ...]] = ContextVar("seen", default=())


@contextmanager
def as_seen(
    workspace: Workspace, memory_id: str, updated_at: str, *, is_judged: bool
) -> Iterator[Memory]:
    seen = _read(workspace, memory_id, updated_at, is_judged)
    earlier = _seen.set((*_seen.get(), seen))
    try:
        yield seen.memory
    finally:
        _seen.reset(earlier)


@operation
def _read(workspace: Workspace, memory_id: str, updated_at: str, is_judged: bool) -> _Seen:
    with reading(workspace.upkeep.run()) as indexes:
        try:
            _, current, events = locate(indexes, memory_id)
        except MemoryNotFoundError:
            context = traced(indexes, memory_id)[1].context
            raise _refusal(f"It is now in {context}", is_judged) from None
    ordered = in_order(events)
    count = max((n for n, e in enumerate(ordered, 1) if e["at"] == updated_at), default=0)
    if not (memory := fold(ordered[:count], current.context)):
        raise _refusal("The memory has no such version", is_judged)
    _check(seen := _Seen(memory, is_judged, set()), current, events, {})
    return seen


def check_as_seen(current: Memory, history: list[Event], event: Event) -> None:
    """Call it under the context's lock, with the event that is about to be written."""
    for seen in _seen.get():
        if seen.memory.address == current.address:
            _check(seen, current, history, event["fields"])
            seen.own.add(event["id"])


def _check(seen: _Seen, current: Memory, history: list[Event], fields: Iterable[str]) -> None:
    # Two changes to a set add up, so neither is lost.
    written = (name for name in fields if name in FIELD_TYPES and name not in SET_FIELDS)
    for name in (*(_SUBSTANCE if seen.is_judged else ()), *written):
        if getattr(seen.memory, name) != getattr(current, name):
            last = next(e for e in reversed(in_order(history)) if name in e.get("fields", ()))
            if last["id"] in seen.own:
                continue
            when = "since you read it" if seen.is_judged else "while you were editing"
            change = f"{author_of(last)} changed the {_LABELS.get(name, name)} {when}"
            raise _refusal(change, seen.is_judged)


def _refusal(reason: str, is_judged: bool) -> ConflictError:
    if is_judged:
        return ConflictError(f"{reason}, so nothing was done. Load it again before you decide.")
    return ConflictError(f"{reason}, so nothing was saved. Copy what you typed, and reload.")
