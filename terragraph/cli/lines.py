"""Memories as lines of text."""

from collections.abc import Iterator

from terragraph.cli.terminal import BOLD, DIM, PLAIN, Line
from terragraph.memories.pins import PinnedBudget
from terragraph.model.memory import LISTED_FIELDS, Memory
from terragraph.model.text import MAX_TITLE_CHARACTERS, applicable, as_text, gist, snippet

_SNIPPET_WIDTH, _METER_WIDTH = 100, 20


def marks(memory: Memory) -> list[str]:
    flags: dict[str, bool] = {
        memory.status: memory.status != "active",
        "disabled": not memory.enabled,
        "pinned": memory.pinned,
        "starred": memory.favourite,
        "experimental": memory.experimental,
        "UNEXAMINED": memory.unexamined,
        f"due {memory.due}": memory.due is not None,
        "conflicting edits": memory.conflicted,
    }
    return applicable(flags)


def one_line(memory: Memory, *notes: str) -> str:
    topic = f"{snippet(memory.title, MAX_TITLE_CHARACTERS)}: " if memory.title else ""
    return Line(
        (f"{memory.id}  [{', '.join((*labels(memory), *notes))}]  ", DIM),
        (topic, BOLD),
        (gist(memory.content, _SNIPPET_WIDTH), PLAIN),
        is_row=True,
    )


def labels(memory: Memory) -> list[str]:
    """The type is left out if it is the one that nobody chose."""
    kind = [] if memory.item_type == "Experience" else [memory.item_type]
    return [*kind, *marks(memory), memory.context]


def quoted(memory: Memory) -> Line:
    """Shows which memory a command has acted on."""
    return Line(("  " + snippet(memory.content, _SNIPPET_WIDTH), PLAIN), is_row=True)


def brief_json(memory: Memory) -> dict[str, str | None]:
    text = snippet(memory.content, _SNIPPET_WIDTH)
    return {"id": memory.id, "topic": memory.title, "item_type": memory.item_type, "snippet": text}


def masking_note(places: tuple[str, ...]) -> list[str]:
    lines: dict[str, list[str]] = {}
    for place in places[:20]:
        file, _, line = place.partition(", line ")
        lines.setdefault(file, []).extend([line] if line else [])
    named = (f"{file}, line {', '.join(lines[file])}" if lines[file] else file for file in lines)
    return [f"Credentials were masked in: {'; '.join(named)}"] if places else []


def meter(budget: PinnedBudget) -> str:
    filled = min(_METER_WIDTH, round(_METER_WIDTH * budget.used / budget.limit))
    bar = "#" * filled + "." * (_METER_WIDTH - filled)
    return f"Pinned in {budget.context}: [{bar}] {budget.used:,} of {budget.limit:,} characters"


def in_full(memory: Memory) -> Iterator[str]:
    first = {
        "id": memory.id,
        "title": memory.title,
        "descriptor": memory.descriptor,
        "type": ", ".join((memory.item_type, *marks(memory))),
        "context": memory.context,
    }
    rows = {
        **first,
        **{name: as_text(getattr(memory, name)) for name in LISTED_FIELDS if name not in first},
        "created": f"{memory.created_at[:19]}Z by {memory.created_by}",
        "changed": memory.updated_at != memory.created_at
        and f"{memory.updated_at[:19]}Z by {memory.updated_by}",
    }
    yield from (f"{name + ':':11} {value}" for name, value in rows.items() if value)
    yield ""
    yield memory.content
