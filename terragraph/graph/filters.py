"""Narrow the memories of a context down to those that a caller asks for."""

from collections.abc import Callable, Iterable
from datetime import date, tzinfo
from typing import Self, TypedDict

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.graph.postings import union
from terragraph.model.dates import checked_zone, local_day_span
from terragraph.model.errors import InvalidInputError, suggestion
from terragraph.model.fields import MAX_FIELD_BYTES, checked_text, choice
from terragraph.model.memory import DORMANT_STATUSES
from terragraph.model.names import is_from_repository

_ANY_OF = {"item_type": facets.TYPE, "status": facets.STATUS, "source": facets.SOURCE}


class Filters(TypedDict, total=False):
    """A memory must have any one of several types, statuses or sources, and all of several tags.

    `since` and `until` are days of creation, both included: dates, or words such as "last week".
    They are days in `time_zone`, such as "Europe/Paris", which is by default the local one. Naming
    a status, or `enabled=False`, makes a retrieval consider memories that it otherwise leaves out.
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
    time_zone: str | None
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
        self._has_repositories = True
        self._is_loaded: Callable[[str], bool] | None = None
        self.zone = checked_zone(filters["time_zone"]) if filters.get("time_zone") else None
        self.days: tuple[date, date] | None = None
        self._base = facets.LIVE if served_only else facets.ALL
        if filters:
            self._read(filters)

    def for_agent(self, is_loaded: Callable[[str], bool] | None) -> Self:
        """Also leave out the hooks' session notes, and rules from files that the host loads."""
        self._is_for_agent, self._is_loaded = True, is_loaded
        return self

    def without_repositories(self) -> Self:
        self._has_repositories = False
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
            self.days = _days(since, until, self.zone)

    def rows(self, index: Index, *, is_recap: bool = False) -> BitMap:
        """The caller must not change them. A recap has session notes, and sees to the days."""
        name = index.context.name
        is_left_out = not self._has_repositories and is_from_repository(name)
        if is_left_out or (self._context and self._context != name):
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
            notes = BitMap() if is_recap else index.postings.facet(facets.TYPE + "Session")
            loaded = _loaded(index, self._is_loaded) if self._is_loaded else []
            rows = rows - union([notes & index.postings.facet(facets.SOURCE + "hook"), *loaded])
        if self._provenance:
            tag = f"{facets.TAG}provenance:{self._provenance.casefold()}"
            lines = index.postings.facets_starting(f"{tag}:").values()
            rows = rows & union([index.postings.facet(tag), *lines])
        if self.days and not is_recap:
            rows = rows & created_on(index, str(self.days[0]), str(self.days[1]), self.zone)
        return index.records.containing(rows, self._search) if self._search else rows


def _loaded(index: Index, is_loaded: Callable[[str], bool]) -> list[BitMap]:
    files = index.postings.facets_starting(facets.FILE)
    return [files[name] for name in files if is_loaded(index.paths_of_sources.get(name, name))]


def created_on(index: Index, first: str, last: str, zone: tzinfo | None) -> BitMap:
    """The facets count days in UTC, so the memories near a local midnight are looked up."""
    start, end = local_day_span(first, zone)[0], local_day_span(last, zone)[1]
    if start[:10] == end[:10]:
        return index.records.created_between(start, end)
    whole_days = index.postings.days(facets.CREATED, f"{start[:10]}~", end[:10])
    late = index.records.created_between(end, f"{end[:10]}~")
    return (whole_days - late) | index.records.created_between(start, f"{start[:10]}~")


def _days(since: object, until: object, zone: tzinfo | None) -> tuple[date, date]:
    from terragraph.model.periods import checked_period

    first = checked_period("since", since, zone).first if since else date.min
    last = checked_period("until", until, zone).last if until else date.max
    if first > last:
        raise InvalidInputError(f"since ({first}) is after until ({last}). Correct one of them.")
    return first, last


def _texts(name: str, value: object) -> list[str]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [checked_text(name, each) for each in values if each is not None]
