"""Spell out the decisions that a session's note holds only by their ids."""

import re
from collections.abc import Callable
from contextlib import suppress

from terragraph.graph.index import Index
from terragraph.model.errors import MemoryNotFoundError
from terragraph.model.events import fold
from terragraph.model.memory import Memory
from terragraph.model.names import is_from_repository
from terragraph.model.text import snippet

_LISTED_ID = re.compile(r"(?m)(?<=^- )([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$")
_DECISION_CHARACTERS = 200


class Texts:
    """A session note keeps only the ids of its decisions, so that forgetting one leaves no copy."""

    def __init__(self, show: Callable[[str], Memory]) -> None:
        self._show = show
        self._decisions: dict[str, tuple[str, Memory | None]] = {}

    def linked(self, memory: Memory) -> list[tuple[str, Memory | None]]:
        """The text in pieces, each with the memory that it stands for, if any."""
        is_note = memory.item_type == "Session"
        parts = _LISTED_ID.split(memory.content) if is_note else [memory.content]
        return [self._decision(part) if at % 2 else (part, None) for at, part in enumerate(parts)]

    def plain(self, memory: Memory) -> str:
        return "".join(text for text, _ in self.linked(memory))

    def _decision(self, memory_id: str) -> tuple[str, Memory | None]:
        if memory_id not in self._decisions:
            self._decisions[memory_id] = "(no longer here)", None
            with suppress(MemoryNotFoundError):
                found = self._show(memory_id)
                self._decisions[memory_id] = snippet(found.content, _DECISION_CHARACTERS), found
        return self._decisions[memory_id]


def with_decisions(indexes: list[Index], note: Memory) -> Memory:
    """For an agent, so with only the live ones. Call it while reading."""
    if (note.item_type, note.source) != ("Session", "hook"):
        return note
    # A repository's text must not pass for the user's own.
    own = [index for index in indexes if not is_from_repository(index.context.name)]

    def words(entry: re.Match[str]) -> str:
        for index in own:
            if (decision := fold(index.records.events_of(entry[1]))) and decision.is_live:
                return f"\n- {snippet(decision.content, _DECISION_CHARACTERS)}"
        return ""

    def section(found: re.Match[str]) -> str:
        entries = re.sub(r"\n- (\S+)(?=\n|$)", words, found[1])
        return entries and f"\nDecisions:{entries}"

    return note._replace(content=re.sub(r"\nDecisions:((?:\n- .*)+)", section, note.content))
