"""The earlier versions of memories that moved to a wider audience, which stay with the mover."""

import os
from contextlib import suppress

from terragraph.disk.files import file_name_for, write_text
from terragraph.model.events import Event, living_history
from terragraph.store.contexts import Context
from terragraph.store.log import line_of, parse_line


class Past:
    """A file for each such memory of one context."""

    def __init__(self, context: Context) -> None:
        self._folder = context.past_folder

    def read(self, memory_id: str) -> list[Event]:
        with suppress(FileNotFoundError), open(self._path(memory_id), "rb") as file:
            return [event for event in map(parse_line, file) if not isinstance(event, str)]
        return []

    def keep(self, memory_id: str, events: list[Event]) -> None:
        write_text(self._path(memory_id), b"".join(map(line_of, events)).decode())

    def erase(self, memory_id: str) -> None:
        """An empty file stays, so that restoring a backup does not bring the text back."""
        if os.path.exists(self._path(memory_id)):
            self.keep(memory_id, [])

    def _path(self, memory_id: str) -> str:
        return os.path.join(self._folder, file_name_for(memory_id))


def with_past(past: list[Event], events: list[Event]) -> list[Event]:
    """One history. The event with which the memory arrived stands for all of its past."""
    events = living_history(events)
    earlier = {event["id"] for event in past}
    if events[0]["id"] not in earlier:
        return events
    last = max(event["n"] for event in past)
    later = [{**event, "n": event["n"] + last} for event in events if event["id"] not in earlier]
    for event in later:
        if not earlier.isdisjoint(event.get("replaces", ())):
            event["replaces"] = sorted(earlier.union(event["replaces"]))
    return [*past, *later]
