"""What is known of each running conversation, kept between the hooks that serve it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import orjson

from terragraph.disk.files import file_name_for, locked, private_opener

_KEPT_SECONDS = 30 * 24 * 3600


class State:
    """`given` has the version of each memory that the agent, or a subagent, already has.

    `turns` and `goal` are the user's words, and wait here only until they have been dealt with.
    """

    def __init__(self) -> None:
        self.started = time.time()
        self.is_off = False
        self.owes_briefing = False
        self.briefed_at = 0.0
        self.prompts_since_pinned = 0
        self.given: dict[str, dict[str, str]] = {}
        self.turns: list[str] = []
        self.goal = ""
        self.decisions: list[str] = []
        self.files: list[str] = []
        self.commits: list[str] = []
        self.open_points: list[str] | None = None


class Conversations:
    def __init__(self, home: str) -> None:
        self._folder = os.path.join(home, "hooks", "conversations")

    @staticmethod
    def key_of(conversation_id: str) -> str:
        """Safe as a file's name whatever the host sent, and also the id of its session note."""
        return file_name_for(conversation_id)

    def read(self, key: str) -> State:
        state = State()
        path = os.path.join(self._folder, key)
        with suppress(FileNotFoundError, ValueError, TypeError), open(path, "rb") as file:
            vars(state).update(orjson.loads(file.read()))
        return state

    @contextmanager
    def changing(self, key: str) -> Iterator[State]:
        """Keep the block short: every conversation's hooks wait for it."""
        path = os.path.join(self._folder, key)
        with locked(os.path.join(self._folder, ".lock")):
            yield (state := self.read(key))
            # Losing this in a power cut costs one repeated injection, so it is not synced.
            with open(f"{path}.new", "wb", opener=private_opener) as file:
                file.write(orjson.dumps(vars(state)))
            os.replace(f"{path}.new", path)

    def remove_old(self) -> None:
        with suppress(FileNotFoundError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.name[0] != "." and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.remove(entry.path)
