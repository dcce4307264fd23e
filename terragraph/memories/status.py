"""Counts, defects, budgets and warnings of the contexts in view."""

from typing import Any, Literal, NamedTuple

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.memories.briefing import MAX_BYTES, MAX_LINES, Layout, render_briefing
from terragraph.memories.commitments import assessed, commitment_rows
from terragraph.memories.pins import PinnedBudget, check_size, pinned_budget
from terragraph.model.dates import today, unexamined_cutoff
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import defects_of
from terragraph.model.memory import ItemType, Memory, MemoryStatus
from terragraph.store.settings import Settings
from terragraph.workspace.workspace import Workspace, operation

_MAX_DEFECTS_OF_A_KIND = 100


class Defect(NamedTuple):
    """Something wrong with a context. `subject` is a memory's id, or a place."""

    kind: Literal["malformed", "conflict", "budget", "damage"]
    context: str
    subject: str
    problem: str


class ContextStatus(NamedTuple):
    """Counts of one context's memories. `retired_unused` retired by themselves."""

    name: str
    memories: int
    live: int
    by_type: dict[ItemType, int]
    by_status: dict[MemoryStatus, int]
    unexamined: int
    reinforced: int
    overdue: int
    pinned: PinnedBudget
    retired_unused: int = 0


class BriefingSize(NamedTuple):
    """The briefing's size beside its limits. `left_out` counts memories that did not fit."""

    lines: int
    bytes: int
    max_lines: int
    max_bytes: int
    left_out: int


class Status(NamedTuple):
    """`server_contexts` are those that the settings name, in reading order.

    `without_replica` are those of them that have not been synced to this machine.
    `retired` are the newest automatic memories that retired because nobody had a use for them.
    """

    opted_in: bool
    memories: int
    contexts: tuple[ContextStatus, ...]
    server_contexts: tuple[str, ...]
    defects: tuple[Defect, ...]
    briefing: BriefingSize
    without_replica: tuple[str, ...] = ()
    retired: tuple[Memory, ...] = ()


def context_status(index: Index, settings: Settings) -> ContextStatus:
    postings = index.postings
    live = postings.facet(facets.LIVE)
    unchecked = postings.days(facets.CHECKED, "", unexamined_cutoff(settings.unexamined_after_days))
    still_open = index.records.at(commitment_rows(index, ["open"]) & live).values()
    return ContextStatus(
        index.context.name,
        len(postings.facet(facets.ALL)),
        len(live),
        _sizes(postings.facets_starting(facets.TYPE)),
        _sizes(postings.facets_starting(facets.STATUS)),
        len((unchecked & live) - postings.facet(facets.STATUS + "resolved")),
        sum(map(len, postings.facets_starting(facets.REINFORCED).values())),
        sum(assessed(memory, today()).overdue for memory in still_open),
        pinned_budget(index),
        len(postings.facet(facets.RETIRED_UNUSED)),
    )


def retired_unused(index: Index) -> list[Memory]:
    return _some(index, facets.RETIRED_UNUSED)


def malformed(index: Index) -> list[Defect]:
    return [
        Defect("malformed", index.context.name, memory.id, problem)
        for memory in _some(index, facets.DEFECTIVE)
        for problem in defects_of(memory)
    ]


def defects(index: Index) -> list[Defect]:
    name, found = index.context.name, malformed(index)
    advice = "two edits of its text crossed; see its history, and amend it with the right one"
    found += [Defect("conflict", name, each.id, advice) for each in _some(index, facets.CONFLICTED)]
    for old_id, rows in index.postings.facets_starting(facets.SUPERSEDES).items():
        if len(live := rows & index.postings.facet(facets.LIVE)) > 1:
            rivals = " and ".join(index.records.ids_at(live))
            found.append(Defect("conflict", name, old_id, f"{rivals} both replace it; retire one"))
    for memory in _some(index, facets.PINNED):
        try:
            check_size(memory)
        except InvalidInputError as error:
            found.append(Defect("budget", name, memory.id, str(error)))
    if (budget := pinned_budget(index)).used > budget.limit:
        found.append(Defect("budget", name, "pinned memories", str(budget.warning)))
    damage = index.state.damage[:_MAX_DEFECTS_OF_A_KIND]
    return found + [Defect("damage", name, f"{file}, line {n}", why) for file, n, why in damage]


def _some(index: Index, facet: str) -> list[Memory]:
    return index.records.newest(index.postings.facet(facet), _MAX_DEFECTS_OF_A_KIND)


def _sizes(rows: dict[str, BitMap]) -> dict[Any, int]:
    return {name: len(rows[name]) for name in rows}


@operation
def status(workspace: Workspace) -> Status:
    settings = workspace.settings()
    with reading(workspace.upkeep.run()) as indexes:
        contexts = tuple(context_status(index, settings) for index in reversed(indexes))
        found = tuple(defect for index in indexes for defect in defects(index))
        retired = tuple(memory for i in reversed(indexes) for memory in retired_unused(i))
        text, _, _, left_out, *_ = render_briefing(indexes, settings, today(), Layout())
    size = BriefingSize(text.count("\n"), len(text.encode()), MAX_LINES, MAX_BYTES, left_out)
    total = sum(context.memories for context in contexts)
    names = (*settings.server_contexts, *workspace.location.suggested_contexts())
    account = workspace.location.account.read()
    absent = tuple(name for name in names if not (account and account.find(name)))
    return Status(settings.opted_in, total, contexts, names, found, size, absent, retired)
