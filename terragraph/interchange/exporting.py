"""Write memories out. No format cuts text; the two JSON formats keep the history too."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from terragraph.interchange.markdown_export import write_markdown
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import (
    FORMAT_VERSION,
    Event,
    is_forgotten,
    living_history,
    timestamp,
    was_moved,
)
from terragraph.model.memory import Memory

FOLDER = "folder"
FORMATS = ("json", "jsonl", "markdown", FOLDER)
_EXTENSIONS = {"jsonl": "jsonl", "ndjson": "jsonl", "md": "markdown", "markdown": "markdown"}


class Entry(NamedTuple):
    """One that was forgotten has no `memory`. `extras` are keys that go beside its fields."""

    context: str
    memory: Memory | None
    events: list[Event]
    extras: dict[str, object]


def format_for(path: str, format: str | None) -> str:
    """The format to write to a path in: by default, what its name says."""
    is_folder = os.path.isdir(path) or path.endswith(("/", os.sep))
    if is_folder and format in (None, "markdown"):
        return FOLDER
    return format or _EXTENSIONS.get(path.rpartition(".")[2].casefold(), "json")


def write_export(format: str, entries: Iterable[Entry]) -> Iterator[bytes]:
    if format == "json":
        return _write_json(entries)
    if format == "jsonl":
        return (orjson.dumps(_row(entry)) + b"\n" for entry in entries if entry.memory)
    if format == "markdown":
        return write_markdown((each.memory, each.extras) for each in entries if each.memory)
    if format == FOLDER:
        raise InvalidInputError("A folder of Markdown files needs a place. Name one to write to.")
    raise InvalidInputError(f"{format!r} is no export format. Choose from: {', '.join(FORMATS)}.")


def _row(entry: Entry) -> dict[str, Any]:
    assert entry.memory
    row = {**entry.memory.as_json(), **entry.extras, "history": living_history(entry.events)}
    # It depends on the day and the settings, and is no part of the memory.
    del row["unexamined"]
    return row


def _write_json(entries: Iterable[Entry]) -> Iterator[bytes]:
    head = {"agent": "cli-agent", "exported_at": timestamp(), "terragraph_format": FORMAT_VERSION}
    yield orjson.dumps(head)[:-1] + b',\n"memory_items":['
    count, forgotten_in = 0, dict[str, list[str]]()
    for entry in entries:
        if entry.memory:
            yield (b",\n" if count else b"\n") + orjson.dumps(_row(entry))
            count += 1
        elif is_forgotten(entry.events) and not was_moved(entry.events):
            forgotten_in.setdefault(entry.context, []).append(entry.events[0]["memory"])
    forgotten = [memory_id for ids in forgotten_in.values() for memory_id in ids]
    summary = {"memory_count": count, "lesson_count": 0}
    tail = {"lessons": [], "forgotten": forgotten, "forgotten_in": forgotten_in, "summary": summary}
    yield b"\n],\n" + orjson.dumps(tail)[1:] + b"\n"
