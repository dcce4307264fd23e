"""The short record of a conversation that is given back after compaction."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from terragraph.model.events import FIELD_KINDS, Event
from terragraph.model.text import snippet
from terragraph.thesaurus.matcher import Matcher

_MAX_LISTED = {"Decisions": 10, "Files": 25, "Commits": 10, "Open points": 8}
_WIDTH = 160
_GOAL, _NO_GOAL = "Goal: ", "not stated"
_MAX_QUOTED_CHARACTERS = 2_000
_MIN_QUOTED_CHARACTERS = 6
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
        lines = [_GOAL + (self.goal or _NO_GOAL)]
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


def quotations_among(texts: Iterable[str], entries: Iterable[str]) -> set[str]:
    """The entries that are a part of one of the texts, or that hold the whole of one."""
    # An entry that was cut short may end inside a word.
    words = {entry: _words(re.sub(r"\w*…$", "", entry)) for entry in entries}
    said = [_words(text) for text in texts] if words else []
    parts = Matcher(each for each in words.values() if " " in each).keys_in(" | ".join(said))
    wholes = Matcher(t for t in said if _MIN_QUOTED_CHARACTERS <= len(t) <= _MAX_QUOTED_CHARACTERS)
    return {entry for entry, key in words.items() if key in parts or wholes.keys_in(key)}


def without_quotations(events: list[Event], texts: list[str]) -> tuple[list[Event], set[str]]:
    """Those events of session notes that quote the texts, rewritten, and the entries taken out."""
    notes = [event for event in events if event["kind"] in FIELD_KINDS]
    entries = {entry for event in notes for entry in _entries_in(event["fields"])}
    quotations, changed = quotations_among(texts, entries - {_NO_GOAL}), []
    for event in notes:
        if not quotations.isdisjoint(_entries_in(event["fields"])):
            changed.append({**event, "fields": _without(event["fields"], quotations)})
    return changed, quotations


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _entries_in(fields: dict[str, Any]) -> Iterator[str]:
    """All but the names of files, which the project has anyway."""
    is_in_files = False
    for line in fields.get("content", "").split("\n"):
        is_in_files = is_in_files if line.startswith("- ") else line == "Files:"
        if line.startswith(("- ", _GOAL)) and not is_in_files:
            yield line.partition(" ")[2]
    details = fields.get("details", {})
    points = details.get("open_points")
    yield from map(str, [details.get("goal", ""), *(points if isinstance(points, list) else ())])


def _without(fields: dict[str, Any], quotations: set[str]) -> dict[str, Any]:
    fields = dict(fields)
    if "content" in fields:
        lines = fields["content"].split("\n")
        kept = [line for line in lines if line.partition(" ")[2] not in quotations]
        has_lost_goal = lines[0].startswith(_GOAL) and kept[:1] != lines[:1]
        fields["content"] = "\n".join(
            [_GOAL + _NO_GOAL, *kept] if has_lost_goal or not kept else kept
        )
    if "details" in fields:
        details = fields["details"] = dict(fields["details"])
        if str(details.get("goal")) in quotations:
            details["goal"] = ""
        if isinstance(points := details.get("open_points"), list):
            details["open_points"] = [point for point in points if str(point) not in quotations]
    return fields
