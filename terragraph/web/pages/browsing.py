"""The list of memories, and one memory with its history."""

from typing import Any

from starlette.responses import Response

from terragraph.web.visit import PAGE_SIZE, Visit

_SHOWN: dict[str, dict[str, bool]] = {
    "enabled": {"enabled": True},
    "disabled": {"enabled": False},
    "starred": {"favourite": True},
    "pinned": {"pinned": True},
}
_FILTERS = ("search", "item_type", "status", "source", "context", "tag")
_MAX_CHARACTERS_MATCHED = 20_000


def memories(visit: Visit) -> Response:
    filters: dict[str, Any] = {name: visit.given(name) for name in _FILTERS if visit.given(name)}
    filters |= _SHOWN.get(visit.given("show"), {})
    total = visit.memory.count(**filters)
    return visit.render(
        "memories",
        memories=visit.memory.list(limit=PAGE_SIZE, offset=visit.offset_within(total), **filters),
        paging=visit.paging(total),
        is_filtered=bool(filters),
        budgets=visit.memory.pinned_budgets(),
    )


def memory(visit: Visit) -> Response:
    found = visit.memory.show(visit.given("id"))
    matches = visit.memory.roles.matches(None, found.searchable_text[:_MAX_CHARACTERS_MATCHED])
    return visit.render(
        "memory",
        memory=found,
        history=visit.memory.history(found.address),
        concepts=list({each.concept.casefold(): each.concept for each in matches}.values()),
        budgets=[each for each in visit.memory.pinned_budgets() if each.context == found.context],
    )


ROUTES = {"GET /": memories, "GET /memory": memory}
