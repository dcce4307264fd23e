"""A memory's versions."""

from typing import NamedTuple

from terragraph.model.events import FIELD_TYPES, Event, author_of, fold, in_order
from terragraph.model.memory import Memory


class Version(NamedTuple):
    """The memory as an event left it. `changed` names the fields that differ from before.

    `moved_by` is set if someone other than its author brought this version to a server's context.
    """

    number: int
    kind: str
    at: str
    by: str
    changed: tuple[str, ...]
    memory: Memory
    moved_by: str | None = None


def versions_of(events: list[Event], context: str) -> tuple[Version, ...]:
    ordered = in_order(events)
    versions: list[Version] = []
    for count, event in enumerate(ordered, 1):
        if memory := fold(ordered[:count], context):
            before = versions[-1].memory if versions else Memory(memory.id, "")
            changed = tuple(n for n in FIELD_TYPES if getattr(memory, n) != getattr(before, n))
            kind, at, by = event["kind"], event["at"], author_of(event)
            mover = event["by"] if event["by"] != by else None
            versions.append(Version(len(versions) + 1, kind, at, by, changed, memory, mover))
    return tuple(versions)
