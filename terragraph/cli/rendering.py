"""Memories as lines of text."""

from collections.abc import Iterator

from terragraph.model.memory import Memory
from terragraph.model.text import snippet

_SNIPPET_WIDTH = 100


def marks(memory: Memory) -> list[str]:
    flags = {
        memory.status: memory.status != "active",
        "disabled": not memory.enabled,
        "pinned": memory.pinned,
        "starred": memory.favourite,
        "experimental": memory.experimental,
        "conflicting edits": memory.conflicted,
    }
    return [mark for mark, applies in flags.items() if applies]


def one_line(memory: Memory) -> str:
    topic = f"{snippet(memory.title, 60)}: " if memory.title else ""
    kind = ", ".join((memory.item_type, *marks(memory)))
    return f"{memory.id}  [{kind}]  {topic}{snippet(memory.content, _SNIPPET_WIDTH)}"


def in_full(memory: Memory) -> Iterator[str]:
    rows = {
        "id": memory.id,
        "title": memory.title,
        "descriptor": memory.descriptor,
        "type": ", ".join((memory.item_type, *marks(memory))),
        "context": memory.context,
        "importance": memory.importance,
        "source": memory.source,
        "provenance": memory.provenance,
        "tags": ", ".join(memory.tags),
        "paths": ", ".join(memory.paths),
        "concepts": ", ".join(memory.concepts),
        "due": memory.due,
        "resolution": memory.resolution,
        "supersedes": memory.supersedes,
        "verified": memory.verified,
        "reinforced": ", ".join(sorted(memory.reinforced)),
        "created": f"{memory.created_at[:19]}Z by {memory.created_by}",
        "changed": memory.updated_at != memory.created_at
        and f"{memory.updated_at[:19]}Z by {memory.updated_by}",
    }
    yield from (f"{name + ':':12}{value}" for name, value in rows.items() if value)
    yield ""
    yield memory.content
