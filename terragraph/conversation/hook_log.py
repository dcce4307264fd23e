"""What the hooks gave to an agent and why, and what went wrong."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

import orjson

from terragraph.disk.files import make_private_folder, private_opener, replacing
from terragraph.model.events import timestamp
from terragraph.model.fields import checked_count
from terragraph.workspace.workspace import Workspace, operation

_MAX_BYTES = 1_000_000


class LogEntry(NamedTuple):
    """`given` maps each memory's id to the reason. `project` is an id, or None outside one."""

    at: str
    project: str | None
    event: str
    given: dict[str, str]
    error: str | None


class HookLog:
    """Holds no prompt and no memory's text. The older half is dropped as it grows."""

    def __init__(self, home: str) -> None:
        self._path = os.path.join(home, "hooks", "log.jsonl")
        self._paths = (f"{self._path}.old", self._path)

    def add(
        self, project: str | None, event: str, given: dict[str, str], error: str | None = None
    ) -> None:
        make_private_folder(os.path.dirname(self._path))
        with open(self._path, "ab", opener=private_opener) as file:
            file.write(orjson.dumps((timestamp(), project, event, given, error)) + b"\n")
            is_full = file.tell() > _MAX_BYTES
        if is_full:
            os.replace(self._path, self._paths[0])

    def entries(self) -> Iterator[LogEntry]:
        """The oldest first."""
        for path in filter(os.path.isfile, self._paths):
            yield from _entries_in(path)

    def remove(self, ids: Collection[str]) -> None:
        """A reason names concepts, which can be a forgotten memory's words."""
        gone = set(ids)
        for path in filter(os.path.isfile, self._paths):
            with replacing(path) as draft:
                kept = (each for each in _entries_in(path) if gone.isdisjoint(each.given))
                draft.writelines(orjson.dumps(tuple(each)) + b"\n" for each in kept)


def _entries_in(path: str) -> Iterator[LogEntry]:
    with open(path, "rb") as file:
        for line in file:
            with suppress(ValueError, TypeError):
                yield LogEntry(*orjson.loads(line))


@operation
def entries_here(workspace: Workspace, limit: int | None) -> tuple[LogEntry, ...]:
    here = workspace.location.project_id()
    entries = HookLog(workspace.location.home).entries()
    # A hook that failed may not have got as far as knowing its project.
    shown = [each for each in entries if each.project == here or (each.error and not each.project)]
    return tuple(shown[::-1][: None if limit is None else checked_count("limit", limit)])
