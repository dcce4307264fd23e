"""Narrow the memories of a context down to those that a caller asks for."""

from collections.abc import Iterable
from datetime import date
from typing import TypedDict

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.graph.postings import union
from terragraph.model.errors import InvalidInputError, suggestion
from terragraph.model.fields import checked_date, checked_text, choice

_ANY_OF = {"item_type": "type", "status": "status", "source": "source"}


class Filters(TypedDict, total=False):
    """A memory must have any one of several types, statuses or sources, and all of several tags.

    `since` and `until` are dates of creation in UTC, and include their day. Naming a status
    brings in memories that are otherwise dormant.
    """

    item_type: str | Iterable[str] | None
    status: str | Iterable[str] | None
    source: str | Iterable[str] | None
    tag: str | Iterable[str] | None
    context: str | None
    since: str | date | None
    until: str | date | None


class RowFilter:
    def __init__(self, filters: Filters, *, live_only: bool) -> None:
        for name in filters.keys() - Filters.__optional_keys__:
            raise InvalidInputError(
                f"{name!r} is no filter.{suggestion(name, Filters.__optional_keys__)}"
            )
        self.context = filters.get("context")
        self._base = facets.LIVE if live_only else facets.ALL
        self._groups: list[list[str]] = []
        self._days: tuple[str, str] | None = None
        if any(filters.values()):
            self._read(filters)

    def _read(self, filters: Filters) -> None:
        for name, facet in _ANY_OF.items():
            if values := _texts(name, filters.get(name)):
                self._groups.append([f"{facet}:{choice(name, value)}" for value in values])
        self._groups += [[f"tag:{tag.casefold()}"] for tag in _texts("tag", filters.get("tag"))]
        if filters.get("status") and self._base == facets.LIVE:
            self._base = facets.ENABLED
        since, until = filters.get("since"), filters.get("until")
        if since or until:
            first = checked_date("since", str(since or date.min)[:10])
            self._days = first, checked_date("until", str(until or date.max)[:10])

    def rows(self, index: Index) -> BitMap:
        """The caller must not change them."""
        if self.context and self.context.casefold() != index.context.name:
            return BitMap()
        rows = index.postings.facet(self._base)
        for group in self._groups:
            rows = rows & union([index.postings.facet(name) for name in group])
        if self._days:
            first, last = self._days
            days = index.postings.facets_starting("created:")
            rows = rows & union([days[day] for day in days if first <= day <= last])
        return rows


def _texts(name: str, value: object) -> list[str]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [checked_text(name, each) for each in values if each is not None]
