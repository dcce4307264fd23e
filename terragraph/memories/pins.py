"""The budget of pinned memories, which every conversation gets in full."""

from collections.abc import Iterable
from typing import NamedTuple

from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.memory import Memory
from terragraph.workspace.workspace import Workspace, operation

MAX_TITLE_CHARACTERS = 60
MAX_BODY_CHARACTERS = 256
MAX_CONTEXT_CHARACTERS = 4_000
_WARNING_SHARE = 0.8


class PinnedBudget(NamedTuple):
    """The characters of title and body that a context's enabled, pinned memories use."""

    context: str
    memories: int
    used: int
    limit: int = MAX_CONTEXT_CHARACTERS

    @property
    def warning(self) -> str | None:
        """A sentence for the user once the budget is nearly full, and otherwise None."""
        if self.used < _WARNING_SHARE * self.limit:
            return None
        state = "are over their budget" if self.used > self.limit else "nearly fill their budget"
        return (
            f"The pinned memories of {self.context} {state}: {self.used:,} of {self.limit:,} "
            "characters. Shorten, disable or unpin some."
        )


def _text(memory: Memory) -> tuple[str, str]:
    return memory.title or "", memory.content


def pinned_size(memory: Memory) -> int:
    return sum(map(len, _text(memory))) if memory.pinned and memory.is_live else 0


def pinned_budget(index: Index) -> PinnedBudget:
    rows = index.postings.facet(facets.PINNED)
    memories = index.records.at(rows & index.postings.facet(facets.LIVE)) if rows else {}
    return PinnedBudget(index.context.name, len(memories), sum(map(pinned_size, memories.values())))


def check_size(memory: Memory, before: Memory | None = None) -> None:
    """One that a merge left too long can still be changed in other ways."""
    if not memory.pinned or (before and before.pinned and _text(before) == _text(memory)):
        return
    parts = (
        ("title", memory.title, MAX_TITLE_CHARACTERS),
        ("body", memory.content, MAX_BODY_CHARACTERS),
    )
    for part, text, limit in parts:
        if text and len(text) > limit:
            raise InvalidInputError(
                f"The {part} of a pinned memory can have {limit} characters, and this one has "
                f"{len(text):,}. Shorten it, or do not pin it."
            )


def check_room(index: Index | None, before: Iterable[Memory], after: list[Memory]) -> None:
    """Refuse a change that takes a context over its budget, or further over. None is a new one."""
    if (growth := sum(map(pinned_size, after)) - sum(map(pinned_size, before))) > 0:
        check_growth(index, after[0].context, growth)


def check_growth(index: Index | None, context: str, growth: int) -> None:
    if (used := growth + (pinned_budget(index).used if index else 0)) > MAX_CONTEXT_CHARACTERS:
        raise ConflictError(
            f"The pinned memories of {context} would take {used:,} characters, and the "
            f"budget is {MAX_CONTEXT_CHARACTERS:,}. Shorten, disable or unpin one first."
        )


@operation
def pinned_budgets(workspace: Workspace) -> tuple[PinnedBudget, ...]:
    with reading(workspace.upkeep.run()) as indexes:
        return tuple(map(pinned_budget, reversed(indexes)))
