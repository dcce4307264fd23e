"""Terraphim's store and export files, and the keys that its scripts expect of a memory."""

from collections.abc import Iterator
from typing import Any

from terragraph.formats.entry import Item, Skipped, item_from
from terragraph.model.errors import InvalidInputError
from terragraph.model.memory import CHOICES

_LESSON_LISTS = (
    *("technical_lessons", "process_lessons", "domain_lessons"),
    *("failure_lessons", "success_patterns"),
)
_NO_MEMORIES = ("working_memory", "episodic_memory", "semantic_memory")


def is_store(document: dict[str, Any]) -> bool:
    return "agent_id" in document and isinstance(document.get("memory"), dict)


def read_store(path: str, document: dict[str, Any]) -> Iterator[Item | Skipped]:
    memory, lessons = document["memory"], document.get("lessons")
    for section in ("short_term", "long_term"):
        yield from (item_from(*entry) for entry in entries(path, memory, section))
    for section in _LESSON_LISTS if isinstance(lessons, dict) else ():
        yield from (lesson_from(*entry) for entry in entries(path, lessons, section))
    for section in _NO_MEMORIES:
        part = memory.get(section)
        if any(part.values()) if isinstance(part, dict) else part:
            yield Skipped(f"{path}, {section}", "it holds an agent's state, not memories")


def entries(path: str, document: Any, section: str) -> Iterator[tuple[str, object]]:
    """The members of a list, or of an object from id to member, each with its place."""
    members = document.get(section) or []
    if not isinstance(members, list | dict):
        raise InvalidInputError(f"{path}: {section!r} must be a list.")
    for at, member in enumerate(members.values() if isinstance(members, dict) else members, 1):
        yield f"{path}, {section} {at}", member


def lesson_from(place: str, lesson: object) -> Item:
    if not isinstance(lesson, dict):
        return item_from(place, lesson)
    row = dict(lesson)
    row["content"] = row.pop("insight", None) or row.get("title")
    row["created_at"] = row.pop("learned_at", None)
    row["situation"] = row.pop("context", None)
    if row.get("impact") in CHOICES["importance"]:
        row["importance"] = row.pop("impact")
    return item_from(place, {**row, "item_type": "LessonLearned"})
