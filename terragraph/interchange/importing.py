"""Turn a source's entries into log lines, and work out which of them a store lacks."""

import uuid
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from terragraph.graph.records import Record
from terragraph.interchange.item import Item, Skipped, checked_time
from terragraph.interchange.sources import Entry, Tombstone
from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.events import (
    CAPTURED,
    FIELD_TYPES,
    FORGOTTEN,
    Event,
    defect_of,
    fold,
    is_forgotten,
    new_event,
    texts_of,
    timestamp,
)
from terragraph.model.fields import FieldCleaner, checked_id, with_settled_status
from terragraph.model.memory import Memory
from terragraph.store.log import line_of

_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "terragraph:import")


class ImportReport(NamedTuple):
    """`updated` memories gained history. `forgotten` ones were erased here, and stay so."""

    context: str
    imported: int
    unchanged: int
    updated: int
    forgotten: int
    redacted: int
    skipped: tuple[Skipped, ...]


class Batch:
    """Everything of one import, checked before anything is written.

    Events are held as their lines, which take a fraction of the memory of objects.
    """

    def __init__(self, source_name: str, author: str) -> None:
        self.lines: dict[str, bytes] = {}
        self._source_name = source_name
        self._author = author
        self._now = timestamp()
        self._cleaner = FieldCleaner()
        self._tombstones: set[str] = set()
        self._updated: set[str] = set()
        self._skipped: list[Skipped] = []
        self._unchanged = self._forgotten = 0

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Item):
            try:
                self._add_item(entry)
            except (InvalidInputError, ConflictError) as error:
                raise type(error)(f"{entry.place}: {error} Nothing was imported.") from None
        elif isinstance(entry, Tombstone):
            if (memory_id := checked_id(entry.id)) not in self.lines:
                self._tombstones.add(memory_id)
                event = new_event(FORGOTTEN, memory_id, 1, self._now, self._author)
                self.lines[memory_id] = line_of(event)
        else:
            self._skipped.append(entry)

    def reconcile(self, known: dict[str, Record], *, is_target: bool) -> None:
        """Drop what a context already has. An import never erases, and never brings text back."""
        for memory_id, (_, stored) in known.items():
            events = _events_of(self.lines.pop(memory_id))
            self._updated.discard(memory_id)
            if memory_id in self._tombstones:
                self._tombstones.remove(memory_id)
            elif is_forgotten(stored):
                self._forgotten += 1
            elif news := self._news(events, stored, is_target=is_target):
                self.lines[memory_id] = b"".join(map(line_of, news))
                self._updated.add(memory_id)
            else:
                self._unchanged += 1

    def report(self, context: str) -> ImportReport:
        imported = len(self.lines) - len(self._updated) - len(self._tombstones)
        counts = (imported, self._unchanged, len(self._updated), self._forgotten)
        return ImportReport(context, *counts, self._cleaner.redacted, tuple(self._skipped))

    def _news(self, events: list[Event], stored: list[Event], *, is_target: bool) -> list[Event]:
        have = {event["id"] for event in stored}
        if have.intersection(event["id"] for event in events) or not fold(stored):
            return [event for event in events if event["id"] not in have] if is_target else []
        if texts_of(events)[-1] not in texts_of(stored):
            raise ConflictError(
                f"The id {events[0]['memory']!r} is already stored with other text. Nothing was "
                "imported. Give the entry another id, or remove it from the file."
            )
        return []

    def _add_item(self, item: Item) -> None:
        fields = with_settled_status(self._cleaner.clean(item.fields))
        if item.id is None:
            memory_id = str(uuid.uuid5(_ID_NAMESPACE, f"{self._source_name}\0{fields['content']}"))
        else:
            memory_id = checked_id(item.id)
        if earlier := self.lines.get(memory_id):
            if texts_of(_events_of(earlier))[-1:] != [fields["content"]]:
                raise ConflictError(f"The id {memory_id!r} came earlier with other text.")
            self._unchanged += 1
            return
        if item.history and (history := self._history(memory_id, item.history, fields)):
            self.lines[memory_id] = b"".join(map(line_of, history))
            return
        at = self._now if item.created_at is None else checked_time(item.created_at)
        by = self._cleaner.text("author", item.created_by) if item.created_by else self._author
        self.lines[memory_id] = line_of(new_event(CAPTURED, memory_id, 1, at, by, fields=fields))

    def _history(self, memory_id: str, history: object, fields: dict[str, Any]) -> list[Event]:
        """The exported events, unless the record beside them has been edited since."""
        if not isinstance(history, list) or any(map(defect_of, history)):
            return []
        events: list[Event] = self._cleaner.nested(history)
        memory = fold(events) if {event["memory"] for event in events} == {memory_id} else None
        return events if memory and _agrees(memory, fields) else []


def _events_of(lines: bytes) -> list[Event]:
    return list(map(orjson.loads, lines.splitlines()))


def _agrees(memory: Memory, fields: dict[str, Any]) -> bool:
    stored = memory.as_json()
    return all(
        orjson.dumps(stored[name]) == orjson.dumps(fields[name])
        for name in FIELD_TYPES.keys() & fields
    )


def in_chunks(ids: Iterable[str], size: int = 20_000) -> Iterator[list[str]]:
    every = list(ids)
    return (every[start : start + size] for start in range(0, len(every), size))
