"""The memories that would answer a query, if they were served."""

from collections import Counter
from functools import partial

from pyroaring import BitMap

from terragraph.disk.files import PathLike
from terragraph.graph import facets
from terragraph.graph.answer import Answer, Hit
from terragraph.graph.filters import Filters, RowFilter
from terragraph.graph.index import Index, reading
from terragraph.memories.find import retrieve, row_filter
from terragraph.model.memory import DORMANT_STATUSES, Memory
from terragraph.workspace.workspace import Workspace, operation

_MAX_HITS = 20


class _Unserved(RowFilter):
    def __init__(self, workspace: Workspace, filters: Filters) -> None:
        super().__init__({}, served_only=False)
        self._wanted = row_filter(workspace, filters, served_only=False)
        self._served = row_filter(workspace, filters, served_only=True)

    def rows(self, index: Index, *, is_recap: bool = False) -> BitMap:
        # A live rule that only another checkout's files have is none of this one's.
        plain = index.postings.facet(facets.LIVE) - index.postings.facet(facets.EXPERIMENTAL)
        return self._wanted.rows(index) - plain - self._served.rows(index)


class _Withholding(Answer):
    """A silence that is not for want of a memory."""

    states: Counter[str]

    @property
    def explanation(self) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in self.states.items())
        if self.reason == "below_bar":
            return f"{super().explanation} Other matches are not served: {counts}."
        return f"The query's concepts are only in memories that are not served: {counts}."


def _state_of(memory: Memory) -> str:
    if memory.status in DORMANT_STATUSES:
        return memory.status
    return "experimental" if memory.enabled else "disabled"


@operation
def withheld(
    workspace: Workspace,
    query: str,
    role: PathLike | None,
    filters: Filters,
    *,
    is_weak: bool = False,
) -> tuple[Hit, ...]:
    """With `is_weak`, one shared concept is enough."""
    unserved = _Unserved(workspace, filters)
    with reading(workspace.upkeep.run()) as indexes:
        if not any(map(unserved.rows, indexes)):
            return ()
    ask = partial(retrieve, workspace, query, role, (_MAX_HITS, 0), unserved)
    if (answer := ask()).reason == "below_bar" and is_weak:
        named = set(answer.query_concepts)
        return tuple(e for e in ask(use_threshold=False) if named.intersection(e.matched_concepts))
    return tuple(answer)


def explained(
    workspace: Workspace, silence: Answer, query: str, role: PathLike | None, filters: Filters
) -> Answer:
    is_weak = silence.reason == "no_memory"
    if not (hits := withheld(workspace, query, role, filters, is_weak=is_weak)):
        return silence
    answer = _Withholding((), silence.role, silence.query_concepts, silence.reason, silence.typos)
    vars(answer)["states"] = Counter(_state_of(hit.memory) for hit in hits)
    return answer
