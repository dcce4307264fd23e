"""What a replica has yet to send, what the server refused, and how far it has read."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

from terragraph.disk.files import (
    locked,
    private_opener,
    replacing,
    sync_file,
    sync_folder,
    write_text,
)
from terragraph.model.events import Event, defect_of, is_forgotten, texts_of
from terragraph.store.log import EventLog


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
        self.path = os.path.join(os.path.dirname(log.folder), "position.json")

    def read(self) -> Reached:
        with suppress(FileNotFoundError, ValueError, TypeError), open(self.path, "rb") as file:
            reached = Reached(*orjson.loads(file.read()))
            # A log that was deleted is fetched again.
            return reached if self._log.stamps() else Reached("", reached.role_version)
        return Reached()

    def write(self, **changes: str) -> None:
        """Needs the log's lock."""
        write_text(self.path, orjson.dumps(tuple(self.read()._replace(**changes))).decode())

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(self.path)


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
            unsent[memory_id] = unsent.pop(memory_id, set())
            unsent[memory_id].add(event_id)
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
            sync_file(file.fileno())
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


class Refusal(NamedTuple):
    """`events` are the changes to one memory, in the store's format.

    `context` is the name that the context had when they were made.
    """

    context: str
    context_id: str
    memory_id: str
    reason: str
    events: tuple[Event, ...]

    @property
    def change(self) -> str:
        """The text that was refused, or else what the change was."""
        if texts := texts_of(self.events):
            return texts[-1]
        if is_forgotten(self.events):
            return "(forgetting it)"
        fields = {name: value for each in self.events for name, value in each["fields"].items()}
        return f"({', '.join(f'{name}: {value}' for name, value in fields.items()) or 'a removal'})"


class Refusals:
    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, "refused.jsonl")

    def read(self) -> list[Refusal]:
        return list(filter(None, map(_parsed, self._lines())))

    def damaged_lines(self) -> list[bytes]:
        """They stay in the file until the user discards them, since they may be the only copy."""
        return [line for line in self._lines() if not _parsed(line)]

    def clear(self) -> None:
        if self._lines():
            with locked(self.path + ".lock"):
                os.remove(self.path)

    def _lines(self) -> list[bytes]:
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            return [line.rstrip() + b"\n" for line in file if line.strip()]
        return []

    def add(self, refusals: Sequence[Refusal]) -> None:
        if refusals:
            # A sync that was cut short hears the same answer again.
            self._change(lambda kept: {_key(each): each for each in (*kept, *refusals)}.values())

    def remove(self, is_unwanted: Callable[[Refusal], bool]) -> None:
        if any(map(is_unwanted, self.read())):
            self._change(lambda kept: [each for each in kept if not is_unwanted(each)])

    def forget(self, context_id: str, ids: set[str]) -> None:
        if ids:
            self.remove(lambda each: each.context_id == context_id and each.memory_id in ids)

    def _change(self, change: Callable[[list[Refusal]], Iterable[Refusal]]) -> None:
        with locked(self.path + ".lock"), replacing(self.path) as draft:
            draft.writelines(self.damaged_lines())
            draft.writelines(orjson.dumps(each._asdict()) + b"\n" for each in change(self.read()))


def _parsed(line: bytes) -> Refusal | None:
    with suppress(ValueError, TypeError, KeyError):
        row = orjson.loads(line)
        refusal = Refusal(**{**row, "events": tuple(row["events"])})
        has_texts = all(isinstance(each, str) for each in refusal[:4])
        return refusal if has_texts and not any(map(defect_of, refusal.events)) else None
    return None


def _key(refusal: Refusal) -> tuple[str, ...]:
    return refusal.context_id, refusal.memory_id, *(event["id"] for event in refusal.events)
