"""Changes that the server would not take. They are kept until the user retries or discards them."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

from terragraph.disk.files import locked, replacing
from terragraph.model.events import Event, defect_of, is_forgotten, texts_of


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
