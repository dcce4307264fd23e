"""Changes that the server would not take. They are kept until the user retries or discards them."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

from terragraph.disk.files import locked, replacing
from terragraph.model.events import Event, is_forgotten, texts_of


class Refusal(NamedTuple):
    """`events` are the changes to one memory, in the store's format."""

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
        self._path = os.path.join(folder, "refused.jsonl")

    def read(self) -> list[Refusal]:
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            rows = map(orjson.loads, filter(bytes.strip, file))
            return [Refusal(**{**row, "events": tuple(row["events"])}) for row in rows]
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
        with locked(self._path + ".lock"), replacing(self._path) as draft:
            draft.writelines(orjson.dumps(each._asdict()) + b"\n" for each in change(self.read()))


def _key(refusal: Refusal) -> tuple[str, ...]:
    return refusal.context_id, refusal.memory_id, *(event["id"] for event in refusal.events)
