"""A copy of a server's context: how far it has read, and what it has yet to send."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import orjson

from terragraph.disk.files import private_opener, replacing, sync_folder, write_text
from terragraph.model.events import Event
from terragraph.store.log import EventLog, line_of, parse_line


class Reached(NamedTuple):
    """`sent` is where the server's events ended after this replica's last push.

    It is kept until a pull has passed it, to show if a restore has undone that push. `name` is the
    context's as of the last pull.
    """

    cursor: str = ""
    role_version: str = ""
    sent: str = ""
    name: str = ""

    @property
    def furthest(self) -> str:
        """The last place in the server's events that this replica has heard of."""
        return self.sent or self.cursor


class Position:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._path = os.path.join(os.path.dirname(log.folder), "position.json")

    def read(self) -> Reached:
        with suppress(FileNotFoundError, ValueError, TypeError), open(self._path, "rb") as file:
            reached = Reached(*orjson.loads(file.read()))
            # A log that was deleted is fetched again.
            return reached if self._log.stamps() else Reached("", reached.role_version)
        return Reached()

    def write(self, **changes: str) -> None:
        """Needs the log's lock."""
        write_text(self._path, orjson.dumps(tuple(self.read()._replace(**changes))).decode())


class Outbox:
    """The ids of the events that the server has not answered for. Change it under the log's lock.

    It holds no text, so forgetting has nothing to erase here. An entry is written before its
    event, and one whose event never reached the log is harmless.
    """

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "outbox.jsonl")

    def read(self) -> dict[str, set[str]]:
        """The events' ids by their memory's, in the order of each memory's last change."""
        unsent: dict[str, set[str]] = {}
        for memory_id, event_id, _ in self._entries():
            unsent[memory_id] = unsent.pop(memory_id, set()) | {event_id}
        return unsent

    def written_for_others(self, name: str) -> dict[str, str]:
        """The memories that were changed when the context had another name, and so owner."""
        return {key: then for key, _, then in self._entries() if then not in ("", name)}

    def add(self, events: Iterable[Event], name: str = "") -> None:
        """`name` is the context's. What takes text out of it needs none."""
        with open(self._path, "ab", opener=private_opener) as file:
            # The break comes first, so that a torn entry cannot spoil the next.
            file.writelines(b"\n" + orjson.dumps((e["memory"], e["id"], name)) for e in events)
            file.flush()
            os.fsync(file.fileno())
        sync_folder(os.path.dirname(self._path))

    def remove(self, answered: Mapping[str, Collection[str]]) -> None:
        left = [each for each in self._entries() if each[1] not in answered.get(each[0], ())]
        with replacing(self._path) as draft:
            draft.write(b"\n".join(map(orjson.dumps, left)))

    def _entries(self) -> Iterator[tuple[str, str, str]]:
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            for line in file:
                try:
                    memory_id, event_id, name = orjson.loads(line)
                except (ValueError, TypeError):
                    continue
                yield memory_id, event_id, name


class ReplicaLog(EventLog):
    """What is written here bears the user's handle, and waits in the outbox."""

    is_only_copy = False

    def __init__(self, folder: str, name: str, handle: str) -> None:
        super().__init__(os.path.join(folder, "evolution"), folder)
        self._outbox = Outbox(folder)
        self._name = name
        self._handle = handle

    def append(self, lines: Iterable[bytes]) -> None:
        super().append(self._posted(lines))

    def append_all(self, lines: Iterable[bytes]) -> None:
        super().append_all(self._posted(lines))

    def _posted(self, lines: Iterable[bytes]) -> list[bytes]:
        events = events_by(self._handle, lines)
        self._outbox.add(events, self._name)
        return list(map(line_of, events))


def events_by(handle: str, lines: Iterable[bytes]) -> list[Event]:
    return [{**orjson.loads(line), "by": handle} for line in b"".join(lines).splitlines()]


def is_among(unwanted: Mapping[str, Collection[str]], line: bytes) -> bool:
    """Whether the line is one of the events that are given by their memory's id and their own."""
    event = parse_line(line)
    return not isinstance(event, str) and event["id"] in unwanted.get(event["memory"], ())
