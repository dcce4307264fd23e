"""What is known of each running conversation, kept between the hooks that serve it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import orjson

from terragraph.disk.files import file_name_for, if_writable, locked, private_opener, replace_file

_KEPT_SECONDS = 30 * 24 * 3600
_SAME_EVENT_SECONDS = 10
_DRAFT_ENDING = ".new"
_TYPES: dict[type, type | tuple[type, ...]] = {float: (float, int), type(None): list}


class State:
    """`given` has the version of each memory that the agent, or a subagent, already has.

    `turns` and `goal` are the user's words, and wait here only until they have been dealt with.
    """

    def __init__(self) -> None:
        self.started = time.time()
        self.is_off = False
        self.has_started = False
        self.owes_briefing = False
        self.prompts_since_pinned = 0
        self.given: dict[str, dict[str, str]] = {}
        self.turns: list[str] = []
        self.goal = ""
        self.decisions: list[str] = []
        self.files: list[str] = []
        self.commits: list[str] = []
        self.open_points: list[str] | None = None
        self.has_plan = False
        self.told: list[str] = []
        # By a checksum of each event: which of our hooks served it, and when.
        self.served: dict[str, tuple[str, float]] = {}
        # By a checksum of each command that commits: each `Mark` from before it.
        self.marks: dict[str, list[Any]] = {}
        # By a checksum of each command that a guard has refused: whether the user has since agreed.
        self.refused: dict[str, bool] = {}

    def claim(self, event: str, hook: str) -> bool:
        now = time.time()
        self.served = {e: by for e, by in self.served.items() if now - by[1] < _SAME_EVENT_SECONDS}
        if is_ours := self.served.get(event, (hook,))[0] == hook:
            self.served[event] = hook, now
        return is_ours

    def lets_pass(self, command: str, *, is_refusal: bool) -> bool:
        """Whether the user has just agreed to it. An agreement is used up by that."""
        is_agreed = self.refused.pop(command, False)
        if is_refusal and not is_agreed:
            self.refused[command] = False
        return is_agreed

    def hear_answer(self, *, is_yes: bool) -> None:
        """An agreement holds only for the turn that it starts."""
        self.refused = {
            each: True for each, agreed in self.refused.items() if is_yes and not agreed
        }

    def words(self) -> list[str]:
        """All of it that someone said."""
        lines = (line for turn in self.turns for line in turn.split("\n"))
        return [*lines, self.goal, *self.commits, *(self.open_points or ())]

    def remove_words(self, unwanted: set[str]) -> None:
        turns = ([line for line in t.split("\n") if line not in unwanted] for t in self.turns)
        self.turns = list(filter(None, map("\n".join, turns)))
        self.goal = "" if self.goal in unwanted else self.goal
        # Its hash stays, so that the commit is not noted again.
        self.commits = [c.partition(" ")[0] if c in unwanted else c for c in self.commits]
        self.open_points = self.open_points and [p for p in self.open_points if p not in unwanted]


class Conversations:
    """Where it cannot write, a state lasts as long as this object, and `failure` says why."""

    def __init__(self, home: str) -> None:
        self.failure: OSError | None = None
        self._unsaved: dict[str, State] = {}
        self._folder = os.path.join(home, "hooks", "conversations")

    @staticmethod
    def key_of(conversation_id: str) -> str:
        """Safe as a file's name whatever the host sent, and also the id of its session note."""
        return file_name_for(conversation_id)

    def read(self, key: str) -> State:
        if key in self._unsaved:
            return self._unsaved[key]
        state = State()
        path = os.path.join(self._folder, key)
        with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
            stored = dict(orjson.loads(file.read()))
            for name, usual in vars(state).items():
                if isinstance(stored.get(name), _TYPES.get(type(usual), type(usual))):
                    setattr(state, name, stored[name])
        return state

    @contextmanager
    def changing(self, key: str) -> Iterator[State]:
        """Keep the block short: every conversation's hooks wait for it."""
        with if_writable(self._lock()):
            yield (state := self.read(key))
            try:
                self._write(key, state)
                self._unsaved.pop(key, None)
            except OSError as error:
                self.failure, self._unsaved[key] = error, state

    def remove_words(self, unwanted_among: Callable[[list[str]], set[str]]) -> None:
        """Take what is being forgotten out of every conversation."""
        if not os.path.isdir(self._folder):
            return
        with self._lock():
            names = [name for name in os.listdir(self._folder) if name[0] != "."]
            for name in (each for each in names if each.endswith(_DRAFT_ENDING)):
                os.remove(os.path.join(self._folder, name))
            states = {name: self.read(name) for name in names if not name.endswith(_DRAFT_ENDING)}
            unwanted = unwanted_among([each for state in states.values() for each in state.words()])
            for key, state in states.items():
                if not unwanted.isdisjoint(state.words()):
                    state.remove_words(unwanted)
                    self._write(key, state)

    def remove_old(self) -> None:
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.name[0] != "." and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.remove(entry.path)

    def _lock(self) -> AbstractContextManager[None]:
        return locked(os.path.join(self._folder, ".lock"))

    def _write(self, key: str, state: State) -> None:
        path = os.path.join(self._folder, key)
        # Losing this in a power cut costs one repeated injection, so it is not synced.
        with open(path + _DRAFT_ENDING, "wb", opener=private_opener) as file:
            file.write(orjson.dumps(vars(state)))
        replace_file(path + _DRAFT_ENDING, path)
