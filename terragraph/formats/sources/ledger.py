"""The histories of imported memories, with the events that are about to be added to them."""

from collections.abc import Iterable, Mapping
from typing import Any

from terragraph.graph.index import Index
from terragraph.model.events import (
    AMENDED,
    AUTOMATIC,
    CAPTURED,
    FROM_FILE,
    Event,
    fold,
    following_event,
    is_edit,
    new_event,
)
from terragraph.model.memory import SET_FIELDS, Memory


class Ledger:
    """Nothing is written. There is no `index` for a context that has no log yet."""

    def __init__(self, index: Index | None, author: str) -> None:
        self.index = index
        self.events: list[Event] = []
        self._author = author
        self._histories: dict[str, list[Event]] = {}

    def history(self, memory_id: str) -> list[Event]:
        if memory_id not in self._histories:
            found = self.index.records.events_of(memory_id) if self.index else []
            self._histories[memory_id] = found
        return self._histories[memory_id]

    def current(self, memory_id: str) -> Memory | None:
        return fold(self.history(memory_id))

    def filed(self, memory_id: str) -> Memory | None:
        """The memory as its file had it, without what anyone has changed here."""
        return fold([event for event in self.history(memory_id) if not is_edit(event)])

    def all_filed(self, ids: Iterable[str]) -> list[Memory]:
        return list(filter(None, map(self.filed, ids)))

    def capture(self, memory_id: str, at: str, fields: Mapping[str, Any]) -> None:
        given = {name: value for name, value in fields.items() if value}
        self._add(new_event(CAPTURED, memory_id, 1, at, self._author, fields=given))

    def amend(self, memory: Memory, wanted: Mapping[str, Any], *, user: str = "") -> None:
        """Add what differs, as a change in its file unless it is carried over from a `user`."""
        fields, remove = dict[str, Any](), dict[str, list[str]]()
        for name, value in wanted.items():
            present = getattr(memory, name)
            if name not in SET_FIELDS:
                fields |= {name: value} if value != present else {}
                continue
            fields |= {name: new} if (new := [e for e in value if e not in present]) else {}
            remove |= {name: old} if (old := [e for e in present if e not in value]) else {}
        if fields or remove:
            author = user if user and self._author == AUTOMATIC else self._author
            event = following_event(self.history(memory.id), AMENDED, author, fields, remove)
            self._add(event if user else {**event, FROM_FILE: True})

    def last_editor(self, memory_id: str) -> str:
        edits = filter(is_edit, reversed(self.history(memory_id)))
        return next((event["by"] for event in edits), "")

    def _add(self, event: Event) -> None:
        self.history(event["memory"]).append(event)
        self.events.append(event)
