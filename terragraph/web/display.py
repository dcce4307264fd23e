"""Helpers for the templates."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

from terragraph.disk.files import file_name_for
from terragraph.graph.answer import TermMatch
from terragraph.model.directory import RANKS
from terragraph.model.memory import IMPORTANCES, ITEM_TYPES, SOURCES, STATUSES
from terragraph.model.text import counted, snippet


def link(path: str, /, **values: object) -> str:
    return f"{path}?{urlencode({key: value for key, value in values.items() if value})}".rstrip("?")


def pieces(text: str, matches: Iterable[TermMatch]) -> list[tuple[str, str]]:
    """The text in order, each piece with the concepts that it names, if any."""
    spans: list[tuple[int, int, dict[str, None]]] = []
    for match in sorted(matches, key=lambda each: each.start):
        start, end, concepts = match.start, match.end, {match.concept: None}
        if spans and start < spans[-1][1]:
            start, earlier_end, earlier = spans.pop()
            end, concepts = max(end, earlier_end), earlier | concepts
        spans.append((start, end, concepts))
    found, position = [], 0
    for start, end, concepts in spans:
        found += [(text[position:start], ""), (text[start:end], ", ".join(concepts))]
        position = end
    return [*found, (text[position:], "")]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, tuple) else str(value or "")


GLOBALS: dict[str, Any] = {
    "link": link,
    "counted": counted,
    "item_types": ITEM_TYPES,
    "statuses": STATUSES,
    "sources": SOURCES,
    "importances": IMPORTANCES,
    "ranks": RANKS,
}
FILTERS: dict[str, Callable[..., str]] = {
    "snippet": snippet,
    "html_id": file_name_for,
    "thousands": "{:,}".format,
    "moment": lambda time: f"{time[:10]} {time[11:16]} UTC",
    "shown": _shown,
}
