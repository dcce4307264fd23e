"""JSON and JSON Lines: our own exports, those of other tools, and plain lists of memories."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from terragraph.disk.documents import json_rows
from terragraph.formats import mcp_memory, mem0, terraphim
from terragraph.formats.entry import Entry, Exported, Tombstone, item_from
from terragraph.model.errors import InvalidInputError, NewerFormatError
from terragraph.model.events import (
    FORMAT_VERSION,
    is_forgotten,
    living_history,
    timestamp,
    was_moved,
)


def exported_row(entry: Exported) -> dict[str, Any]:
    assert entry.memory
    row = {**entry.memory.as_json(), **entry.extras, "history": living_history(entry.events)}
    # It depends on the day and the settings, and is no part of the memory.
    del row["unexamined"]
    return row


def write_json(entries: Iterable[Exported]) -> Iterator[bytes]:
    head = {"agent": "cli-agent", "exported_at": timestamp(), "terragraph_format": FORMAT_VERSION}
    yield orjson.dumps(head)[:-1] + b',\n"memory_items":['
    count, forgotten_in = 0, dict[str, list[str]]()
    for entry in entries:
        if entry.memory:
            yield (b",\n" if count else b"\n") + orjson.dumps(exported_row(entry))
            count += 1
        elif is_forgotten(entry.events) and not was_moved(entry.events):
            forgotten_in.setdefault(entry.context, []).append(entry.events[0]["memory"])
    forgotten = [memory_id for ids in forgotten_in.values() for memory_id in ids]
    summary = {"memory_count": count, "lesson_count": 0}
    tail = {"lessons": [], "forgotten": forgotten, "forgotten_in": forgotten_in, "summary": summary}
    yield b"\n],\n" + orjson.dumps(tail)[1:] + b"\n"


def _read_document(path: str, document: dict[str, Any]) -> Iterator[Entry]:
    version = document.get("terragraph_format")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerFormatError(f"{path} was exported by a later release. Upgrade terragraph.")
    yield from (item_from(*entry) for entry in terraphim.entries(path, document, "memory_items"))
    yield from (terraphim.lesson_from(*e) for e in terraphim.entries(path, document, "lessons"))
    if isinstance(by_context := document.get("forgotten_in"), dict):
        for context in by_context:
            yield from (
                Tombstone(e, context) for _, e in terraphim.entries(path, by_context, context)
            )
    else:
        yield from (Tombstone(each) for _, each in terraphim.entries(path, document, "forgotten"))


def read_json(path: str) -> Iterator[Entry]:
    place = None
    for place, row in json_rows(path):
        if isinstance(row, dict) and "memory_items" in row:
            yield from _read_document(path, row)
        elif isinstance(row, dict) and terraphim.is_store(row):
            yield from terraphim.read_store(path, row)
        elif isinstance(row, dict) and mem0.is_export(row):
            yield from mem0.read_export(place, row)
        elif isinstance(row, dict) and mcp_memory.is_graph(row):
            yield from mcp_memory.read_graph(place, row)
        else:
            yield item_from(place, row)
    if place is None:
        raise InvalidInputError(f"{path} is empty. Give a file with some memories.")
