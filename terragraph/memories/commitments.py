"""Commitments, blockers and whatever has a due date: what is open, overdue, or has gone quiet."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.graph.postings import union
from terragraph.memories.find import with_unexamined
from terragraph.model.dates import days_ago, today
from terragraph.model.memory import COMMITMENT_STATUSES, Memory
from terragraph.model.names import PROJECT
from terragraph.store.contexts import Context
from terragraph.workspace.workspace import Workspace, operation

STALE_DAYS = 14


class Commitment(NamedTuple):
    """Only an open one is ever `overdue` or `stale`. `project` is set when listing all projects."""

    memory: Memory
    overdue: bool
    stale: bool
    project: str | None = None

    @property
    def status(self) -> str:
        """That of a commitment or blocker. Any other type is open until it has a resolution."""
        return _standing(self.memory)


def _standing(memory: Memory) -> str:
    if memory.status != "active":
        return memory.status
    return "resolved" if memory.resolution else "open"


def commitment_rows(index: Index, statuses: Iterable[str] | None = None) -> BitMap:
    """By default all, except that a resolved memory of another type is an ordinary one again."""
    if statuses is None:
        done = index.postings.facet(facets.DATED + "resolved")
        return commitment_rows(index, COMMITMENT_STATUSES) - done
    names = (prefix + status for status in statuses for prefix in (facets.STATUS, facets.DATED))
    return union(list(map(index.postings.facet, names)))


def assessed(memory: Memory, as_of: date, project: str | None = None) -> Commitment:
    is_open = _standing(memory) == "open"
    overdue = is_open and memory.due is not None and memory.due < as_of.isoformat()
    stale = memory.status == "open" and memory.updated_at[:10] <= days_ago(STALE_DAYS, as_of)
    return Commitment(memory, overdue, stale, project)


def urgency(commitment: Commitment) -> tuple[bool, str, bool, str]:
    """The soonest due first, then blockers, then the oldest."""
    memory = commitment.memory
    is_blocker = memory.item_type == "Blocker"
    return commitment.status == "resolved", memory.due or "~", not is_blocker, memory.created_at


@operation
def count_open(workspace: Workspace) -> int:
    with reading(workspace.upkeep.run()) as indexes:
        rows = (commitment_rows(i, ["open"]) & i.postings.facet(facets.LIVE) for i in indexes)
        return sum(map(len, rows))


@operation
def commitments(
    workspace: Workspace, *, overdue: bool, stale: bool, every: bool, all_projects: bool
) -> tuple[Commitment, ...]:
    names: dict[Context, str | None] = dict.fromkeys(workspace.location.contexts())
    for project in workspace.location.projects.all() if all_projects else ():
        folder = workspace.location.projects.folder_of(project.id)
        seen = [each for each in names if each.folder.startswith(folder)]
        names |= dict.fromkeys(seen or [Context(PROJECT, folder)], project.name)
    found = []
    for context, project_name in names.items():
        with reading(workspace.upkeep.run([context])) as indexes:
            for index in indexes:
                rows = commitment_rows(index, COMMITMENT_STATUSES if every else ["open"])
                memories = index.records.at(rows & index.postings.facet(facets.LIVE)).values()
                found += [
                    assessed(m, today(), project_name) for m in with_unexamined(workspace, memories)
                ]
    if overdue or stale:
        found = [each for each in found if (overdue and each.overdue) or (stale and each.stale)]
    return tuple(sorted(found, key=urgency))
