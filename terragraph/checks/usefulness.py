"""Memories that people often mark as useless, or that no agent is ever given."""

from collections.abc import Iterator
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.graph.postings import union
from terragraph.memories.commitments import commitment_rows
from terragraph.model.events import Event, fold
from terragraph.model.memory import SEARCHABLE_FIELDS, Memory
from terragraph.store.usage import Usage

USELESS_MARKS = 3
UNUSED_DAYS_OF_WORK = 20
# A change to one of these changes when a memory is given.
_REACH = SEARCHABLE_FIELDS | {"paths", "pinned", "guards"}
_ROWS_PER_READ = 200


class Unhelpful(NamedTuple):
    """A memory that was often of no use, or never used. `reasons` has a sentence for each."""

    memory: Memory
    reasons: tuple[str, ...]


def unhelpful(indexes: list[Index]) -> Iterator[Unhelpful]:
    """Call it while reading. What people have marked comes first."""
    seen = set()
    for finder in (_often_useless, _never_used):
        for index in reversed(indexes):
            for memory, reason in finder(index):
                if memory.address not in seen:
                    seen.add(memory.address)
                    yield Unhelpful(memory, (reason,))


def is_unhelpful(index: Index, memory: Memory) -> bool:
    """Call it while reading."""
    found = (*_often_useless(index), *_never_used(index, index.records.rows_of([memory.id])))
    return any(each.id == memory.id for each, _ in found)


def _often_useless(index: Index) -> Iterator[tuple[Memory, str]]:
    marks = Usage(index.context.folder).marks()
    for memory_id, (_, events) in sorted(index.records.by_id(marks).items()):
        if (memory := fold(events, index.context.name)) and memory.is_live:
            since = _last_reworked(events)
            count = sum(at > since for at in marks[memory_id])
            praised = sum(day >= since[:10] for day in memory.reinforced)
            if count >= USELESS_MARKS and count > praised:
                yield memory, f"It was marked as not useful {count:,} times."


def _last_reworked(events: list[Event]) -> str:
    return max(str(e["at"]) for e in events if not _REACH.isdisjoint(e.get("fields", ())))


def _never_used(index: Index, among: BitMap | None = None) -> Iterator[tuple[Memory, str]]:
    """Use is counted on one machine, so it says nothing about a shared memory."""
    usage, postings = Usage(index.context.folder), index.postings
    if index.context.is_shared or len(days := usage.days_of_work()) < UNUSED_DAYS_OF_WORK:
        return
    # These reach an agent in other ways, or retire by themselves.
    spared = [commitment_rows(index), *postings.facets_starting(facets.REINFORCED).values()]
    spared += postings.facets_starting(facets.IDLE_SINCE).values()
    spared += postings.facets_starting(facets.GUARD).values()
    names = facets.PINNED, facets.FAVOURITE, facets.IMPORTED, facets.EXPERIMENTAL
    old = postings.days(facets.CHECKED, "", days[-UNUSED_DAYS_OF_WORK]) & postings.facet(
        facets.LIVE
    )
    rows = old - union([*spared, *map(postings.facet, names)])
    rows = rows if among is None else rows & among
    reason = f"No agent has recalled it in the last {UNUSED_DAYS_OF_WORK} days of work."
    for start in range(0, len(rows), _ROWS_PER_READ):
        ids = index.records.ids_at(rows[start : start + _ROWS_PER_READ])
        unused = index.records.rows_of(each for each in ids if not usage.last_used(each))
        yield from ((memory, reason) for memory in index.records.at(unused).values())
