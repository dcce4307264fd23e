"""Write memories out. No format cuts text; the two JSON formats keep the history too."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from terragraph.interchange.markdown_export import write_markdown
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import (
    FORMAT_VERSION,
    Event,
    in_order,
    is_forgotten,
    timestamp,
    was_moved,
)
from terragraph.model.memory import Memory

FOLDER = "folder"
FORMATS = ("json", "jsonl", "markdown", FOLDER)
_EXTENSIONS = {"jsonl": "jsonl", "ndjson": "jsonl", "md": "markdown", "markdown": "markdown"}


def format_for(path: str, format: str | None) -> str:
    """The format to write to a path in: by default, what its name says."""
    is_folder = os.path.isdir(path) or path.endswith(("/", os.sep))
    if is_folder and format in (None, "markdown"):
        return FOLDER
    return format or _EXTENSIONS.get(path.rpartition(".")[2].casefold(), "json")


def write_export(
    format: str, entries: Iterable[tuple[Memory | None, list[Event]]]
) -> Iterator[bytes]:
    """`entries` are each memory with its events; one that was forgotten has only events."""
    if format == "json":
        return _write_json(entries)
    if format == "jsonl":
        return (orjson.dumps(_row(memory, events)) + b"\n" for memory, events in entries if memory)
    if format == "markdown":
        return write_markdown(memory for memory, _ in entries if memory)
    if format == FOLDER:
        raise InvalidInputError("A folder of Markdown files needs a place. Name one to write to.")
    raise InvalidInputError(f"{format!r} is no export format. Choose from: {', '.join(FORMATS)}.")


def _row(memory: Memory, events: list[Event]) -> dict[str, Any]:
    row = {**memory.as_json(), "history": in_order(events)}
    # It depends on the day and the settings, and is no part of the memory.
    del row["unexamined"]
    return row


def _write_json(entries: Iterable[tuple[Memory | None, list[Event]]]) -> Iterator[bytes]:
    head = {"agent": "cli-agent", "exported_at": timestamp(), "terragraph_format": FORMAT_VERSION}
    yield orjson.dumps(head)[:-1] + b',\n"memory_items":['
    count, forgotten = 0, []
    for memory, events in entries:
        if memory:
            yield (b",\n" if count else b"\n") + orjson.dumps(_row(memory, events))
            count += 1
        elif is_forgotten(events) and not was_moved(events):
            forgotten.append(events[0]["memory"])
    summary = {"memory_count": count, "lesson_count": 0}
    tail = {"lessons": [], "forgotten": forgotten, "summary": summary}
    yield b"\n],\n" + orjson.dumps(tail)[1:] + b"\n"
