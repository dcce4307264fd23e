"""The short record of a conversation that is given back after compaction."""

import re
from typing import NamedTuple

from terragraph.model.text import snippet

_MAX_LISTED = {"Decisions": 10, "Files": 25, "Commits": 10, "Open points": 8}
_WIDTH = 160
_OPEN_LIST = re.compile(
    r"(?im)^\W{0,6}(?:next steps?|to ?do|remaining|still to do|open (?:points|questions|items))"
    r"\b.{0,30}\n+((?: {0,4}(?:[-*]|\d+[.)]) .*\n?)+)"
)


class SessionNote(NamedTuple):
    """`decisions` are ids of memories, so that forgetting one leaves no copy of it here."""

    goal: str
    decisions: list[str]
    files: list[str]
    commits: list[str]
    open_points: list[str]

    def text(self) -> str:
        lines = [f"Goal: {self.goal or 'not stated'}"]
        for (label, most), entries in zip(_MAX_LISTED.items(), self[1:], strict=True):
            lines += [f"{label}:"] if entries else []
            lines += [f"- {snippet(entry, _WIDTH)}" for entry in entries[-most:]]
            lines += [f"- and {len(entries) - most} earlier"] if len(entries) > most else []
        return "\n".join(lines)


def open_points_in(reply: str) -> list[str] | None:
    """The list under a heading such as "Next steps" in the agent's reply, if there is one."""
    if not (found := _OPEN_LIST.search(reply[-10_000:])):
        return None
    return [line.strip().partition(" ")[2] for line in found[1].splitlines()]
