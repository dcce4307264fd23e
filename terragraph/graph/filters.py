"""Narrow the memories of a context down to those that a caller asks for."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Self, TypedDict

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.graph.postings import union
from terragraph.model.dates import days_ago, local_day_span
from terragraph.model.errors import InvalidInputError, suggestion
from terragraph.model.fields import MAX_FIELD_BYTES, checked_date, checked_text, choice
from terragraph.model.memory import DORMANT_STATUSES

_PAST_DAYS = {"today": 0, "yesterday": 1}
_ANY_OF = {"item_type": facets.TYPE, "status": facets.STATUS, "source": facets.SOURCE}


class Filters(TypedDict, total=False):
    """A memory must have any one of several types, statuses or sources, and all of several tags.

    `since` and `until` are days of creation in local time, both included. Naming a status, or
    `enabled=False`, makes a retrieval consider memories that it otherwise leaves out.
    `search` keeps those whose title, descriptor or content has each of its words, in any case.
    `provenance` is a whole one, or the name of an imported file without a line number.
    """

    item_type: str | Iterable[str] | None
    status: str | Iterable[str] | None
    source: str | Iterable[str] | None
    tag: str | Iterable[str] | None
    context: str | None
    since: str | date | None
    until: str | date | None
    pinned: bool | None
    favourite: bool | None
    enabled: bool | None
    search: str | None
    provenance: str | None


class RowFilter:
    """With `served_only`, it also leaves out what an agent should not be given."""

    def __init__(self, filters: Filters, *, served_only: bool, experimental: bool = False) -> None:
        for name in filters.keys() - Filters.__optional_keys__:
            raise InvalidInputError(
                f"{name!r} is no filter.{suggestion(name, Filters.__optional_keys__)}"
            )
        self._context = filters.get("context")
        self._search = checked_text("search", filters.get("search") or "", MAX_FIELD_BYTES).strip()
        self._provenance = filters.get("provenance")
        if (
            self._provenance is not None
            and not checked_text("provenance", self._provenance).strip()
        ):
            raise InvalidInputError("The provenance is blank. Name one, or leave the filter out.")
        self._any_of: list[list[str]] = []
        self._none_of = [facets.EXPERIMENTAL] if served_only and not experimental else []
        self._is_for_agent = False
        self._left_out: str | None = None
        self._is_loaded: Callable[[str], bool] | None = None
        self._days: tuple[str, str] | None = None
        self._base = facets.LIVE if served_only else facets.ALL
        if filters:
            self._read(filters)

    def for_agent(self, is_loaded: Callable[[str], bool] | None) -> Self:
        """Also leave out the hooks' session notes, and rules from files that the host loads."""
        self._is_for_agent, self._is_loaded = True, is_loaded
        return self

    def without(self, context: str) -> Self:
        self._left_out = context
        return self

    def _read(self, filters: Filters) -> None:
        for name, prefix in _ANY_OF.items():
            if values := _texts(name, filters.get(name)):
                self._any_of.append([prefix + choice(name, value) for value in values])
        self._any_of += [[facets.TAG + tag.casefold()] for tag in _texts("tag", filters.get("tag"))]
        enabled = filters.get("enabled")
        if self._base == facets.LIVE and (filters.get("status") or enabled is False):
            self._base, enabled = facets.ALL, enabled is not False
            if not filters.get("status"):
                self._none_of += [facets.STATUS + status for status in DORMANT_STATUSES]
        switches = {
            facets.PINNED: filters.get("pinned"),
            facets.FAVOURITE: filters.get("favourite"),
            facets.DISABLED: None if enabled is None else not enabled,
        }
        self._any_of += [[name] for name, wanted in switches.items() if wanted]
        self._none_of += [name for name, wanted in switches.items() if wanted is False]
        since, until = filters.get("since"), filters.get("until")
        if since or until:
            self._days = _day("since", since or date.min), _day("until", until or date.max)

    def rows(self, index: Index) -> BitMap:
        """The caller must not change them."""
        name = index.context.name
        if name == self._left_out or (self._context and self._context != name):
            return BitMap()
        rows = index.postings.facet(self._base)
        if index.hidden and self._base == facets.LIVE:
            rows = rows - index.records.rows_of(index.hidden)
        for group in self._any_of:
            rows = rows & union([index.postings.facet(name) for name in group])
        for name in self._none_of:
            if unwanted := index.postings.facet(name):
                rows = rows - unwanted
        if self._is_for_agent:
            notes = index.postings.facet(facets.TYPE + "Session")
            loaded = _loaded(index, self._is_loaded) if self._is_loaded else []
            rows = rows - union([notes & index.postings.facet(facets.SOURCE + "hook"), *loaded])
        if self._provenance:
            tag = f"{facets.TAG}provenance:{self._provenance.casefold()}"
            lines = index.postings.facets_starting(f"{tag}:").values()
            rows = rows & union([index.postings.facet(tag), *lines])
        if self._days:
            rows = rows & _created_on(index, *self._days)
        return index.records.containing(rows, self._search) if self._search else rows


def _loaded(index: Index, is_loaded: Callable[[str], bool]) -> list[BitMap]:
    files = index.postings.facets_starting(facets.FILE)
    return [files[name] for name in files if is_loaded(index.paths_of_sources.get(name, name))]


def _created_on(index: Index, first: str, last: str) -> BitMap:
    """The facets count days in UTC, so the memories near a local midnight are looked up."""
    start, end = local_day_span(first)[0], local_day_span(last)[1]
    if start[:10] == end[:10]:
        return index.records.created_between(start, end)
    whole_days = index.postings.days(facets.CREATED, f"{start[:10]}~", end[:10])
    late = index.records.created_between(end, f"{end[:10]}~")
    return (whole_days - late) | index.records.created_between(start, f"{start[:10]}~")


def _day(name: str, value: str | date) -> str:
    text = str(value).strip().casefold()
    return days_ago(_PAST_DAYS[text]) if text in _PAST_DAYS else checked_date(name, text[:10])


def _texts(name: str, value: object) -> list[str]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [checked_text(name, each) for each in values if each is not None]
