"""Commitments and blockers: what is open, overdue, or has gone quiet."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.graph.postings import union
from terragraph.model.dates import days_ago
from terragraph.model.memory import COMMITMENT_STATUSES, Memory

STALE_DAYS = 14


class Commitment(NamedTuple):
    """Only an open one is ever `overdue` or `stale`. `project` is set when listing all projects."""

    memory: Memory
    overdue: bool
    stale: bool
    project: str | None = None


def commitment_rows(index: Index, statuses: Iterable[str] = COMMITMENT_STATUSES) -> BitMap:
    return union([index.postings.facet(facets.STATUS + status) for status in statuses])


def assessed(memory: Memory, as_of: date, project: str | None = None) -> Commitment:
    is_open = memory.status == "open"
    overdue = is_open and memory.due is not None and memory.due < as_of.isoformat()
    stale = is_open and memory.updated_at[:10] <= days_ago(STALE_DAYS, as_of)
    return Commitment(memory, overdue, stale, project)


def urgency(commitment: Commitment) -> tuple[bool, str, bool, str]:
    """The soonest due first, then blockers, then the oldest."""
    memory = commitment.memory
    is_blocker = memory.item_type == "Blocker"
    return memory.status == "resolved", memory.due or "~", not is_blocker, memory.created_at
