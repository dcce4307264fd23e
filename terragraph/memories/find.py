"""Read memories: by id, as a list, and through a role."""

from collections.abc import Iterable
from heapq import merge
from itertools import islice, repeat
from typing import TYPE_CHECKING, TypeAlias

from pyroaring import BitMap

from terragraph.disk.files import PathLike
from terragraph.graph.answer import Answer
from terragraph.graph.filters import Filters, RowFilter
from terragraph.graph.index import Index, reading
from terragraph.model.dates import may_name_days, today, unexamined_cutoff
from terragraph.model.errors import InvalidInputError, MemoryNotFoundError
from terragraph.model.events import (
    Event,
    capture_ids,
    fold,
    is_forgotten,
    was_moved,
)
from terragraph.model.fields import checked_count, checked_text, is_blank
from terragraph.model.memory import Memory, is_unexamined
from terragraph.model.names import is_server_name
from terragraph.model.text import snippet
from terragraph.store.usage import Usage
from terragraph.workspace.workspace import Workspace, operation

if TYPE_CHECKING:
    from terragraph.memories.time_questions import TimeQuestion

Located: TypeAlias = tuple[Index, Memory, list[Event]]

_MAX_IDS_OFFERED = 5
# A prompt with none of these does not ask what was done.
_ASKING_WORDS = (
    "what which where far anything summar recap catch "
    "work commit session change progress activity decision"
).split()


def locate(indexes: list[Index], memory_id: str) -> Located:
    """The memory with this id or, failing that, the only one whose id starts so.

    `CONTEXT:ID` tells apart two memories of one id.
    """
    if is_blank(checked_text("id", memory_id)):
        raise InvalidInputError("The id is blank. `terragraph memory list` shows the ids.")
    context, _, rest = memory_id.partition(":")
    if named := [i for i in indexes if i.context.name == context and i.records.by_id([rest])]:
        indexes, memory_id = named, rest
    fate, found = None, []
    for index in reversed(indexes):
        if record := index.records.by_id([memory_id]).get(memory_id):
            if was_moved(record.events):
                where = "" if named else ", to where it is not in view"
                fate = fate or f"was moved out of {index.context.name}{where}"
            elif is_forgotten(record.events):
                fate = "was forgotten"
            if memory := fold(record.events, index.context.name):
                found.append((index, memory, record.events))
    if not all(is_left_by_move(found[0], each) for each in found[1:]):
        addresses = " or ".join(memory.address for _, memory, _ in found)
        raise MemoryNotFoundError(f"Several contexts have that id. Name one: {addresses}.")
    if found:
        return found[0]
    if fate:
        raise MemoryNotFoundError(f"The memory {memory_id!r} {fate}.")
    ids = sorted({i for x in indexes for i in x.records.ids_starting(memory_id, _MAX_IDS_OFFERED)})
    if len(ids) == 1:
        return locate(indexes, ids[0])
    if ids:
        raise MemoryNotFoundError(
            f"Several ids start with {memory_id!r}. Give more of it. Among them are:"
            + "".join(f"\n  {each}  {_start_of(indexes, each)}" for each in ids[:_MAX_IDS_OFFERED])
        )
    raise MemoryNotFoundError(
        f"No memory in view has the id {memory_id[:200]!r}. `terragraph memory list` shows the ids."
    )


def is_left_by_move(first: Located, second: Located) -> bool:
    """Whether two memories of one id are one, whose move between local contexts was cut short."""
    is_local = not (first[0].context.remote or second[0].context.remote)
    return is_local and not capture_ids(first[2]).isdisjoint(capture_ids(second[2]))


def _start_of(indexes: list[Index], memory_id: str) -> str:
    memories = filter(None, (fold(index.records.events_of(memory_id)) for index in indexes))
    return snippet(next(memories).content, 60)


def row_filter(workspace: Workspace, filters: Filters, *, served_only: bool) -> RowFilter:
    if filters.get("context"):
        filters = {**filters, "context": workspace.location.checked_name(filters["context"])}
    experimental = served_only and workspace.settings().experimental
    return RowFilter(filters, served_only=served_only, experimental=experimental)


def with_unexamined(workspace: Workspace, memories: Iterable[Memory]) -> tuple[Memory, ...]:
    """The memories, each marked if nobody has checked it for too long."""
    cutoff = unexamined_cutoff(workspace.settings().unexamined_after_days)
    return tuple([m._replace(unexamined=True) if is_unexamined(m, cutoff) else m for m in memories])


def note_use(workspace: Workspace, memories: Iterable[Memory]) -> None:
    for memory in memories:
        if (memory.retires_if_unused or workspace.is_agent) and not is_server_name(memory.context):
            context = next(c for c in workspace.location.contexts() if c.name == memory.context)
            note = Usage.note_given if workspace.is_agent else Usage.note
            note(Usage(context.folder), memory.id, today().isoformat())


@operation
def show(workspace: Workspace, memory_id: str) -> Memory:
    with reading(workspace.upkeep.run()) as indexes:
        memory = locate(indexes, memory_id)[1]
    note_use(workspace, [memory])
    return with_unexamined(workspace, [memory])[0]


@operation
def listed(
    workspace: Workspace, limit: int | None, offset: int, filters: Filters
) -> tuple[Memory, ...]:
    wanted = row_filter(workspace, filters, served_only=False)
    with reading(workspace.upkeep.run()) as indexes:
        return newest(workspace, {index: wanted.rows(index) for index in indexes}, limit, offset)


def newest(
    workspace: Workspace, rows: dict[Index, BitMap], limit: int | None, offset: int
) -> tuple[Memory, ...]:
    """Call it while reading. Only the memories of the page itself are loaded."""
    start = checked_count("offset", offset)
    end = None if limit is None else start + checked_count("limit", limit)
    ages = [zip(index.records.ages(rows[index], end), repeat(index)) for index in reversed(rows)]
    page = list(islice(merge(*ages, key=lambda entry: entry[0][0], reverse=True), start, end))
    found = {i: i.records.at([row for (_, row), index in page if index is i]) for i in rows}
    return with_unexamined(workspace, (found[index][row] for (_, row), index in page))


@operation
def count_of(workspace: Workspace, filters: Filters) -> int:
    wanted = row_filter(workspace, filters, served_only=False)
    with reading(workspace.upkeep.run()) as indexes:
        return sum(len(wanted.rows(index)) for index in indexes)


def _time_question(text: str | None, wanted: RowFilter, is_prompt: bool) -> "TimeQuestion | None":
    text = (text or "").casefold()
    may_ask = not is_prompt or any(word in text for word in _ASKING_WORDS)
    if not (may_ask and (wanted.days or may_name_days(text))):
        return None
    from terragraph.memories.time_questions import time_question

    return time_question(text, today(wanted.zone), is_prompt=is_prompt, within=wanted.days)


@operation
def retrieve(
    workspace: Workspace,
    query: str,
    role: PathLike | None,
    page: tuple[int, int],
    filters: Filters | RowFilter,
    *,
    use_threshold: bool = True,
    explain: bool = False,
    for_prompt: bool = False,
    typed: str | None = None,
) -> Answer:
    from terragraph.graph.ranker import Request

    if is_blank(checked_text("query", query)):
        raise InvalidInputError("The query is blank. Say what you are looking for.")
    limit, offset = checked_count("limit", page[0]), checked_count("offset", page[1])
    wanted = (
        filters
        if isinstance(filters, RowFilter)
        else row_filter(workspace, filters, served_only=True)
    )
    view, indexes = workspace.upkeep.run_to_ask(role)
    with reading(indexes):
        allowed = [wanted.rows(index) for index in indexes]
        request = Request(query, allowed, limit, offset, use_threshold, explain, for_prompt, typed)
        request = request._replace(eagerness=workspace.settings().inject.eagerness)
        rank = workspace.caches.ranker(view, indexes).answer
        if question := _time_question(typed if for_prompt else query, wanted, for_prompt):
            from terragraph.memories.recap import recap

            answer = recap(question, indexes, wanted, request, rank)
        else:
            answer = rank(request)
    memories = with_unexamined(workspace, [hit.memory for hit in answer])
    note_use(workspace, memories)
    if not any(memory.unexamined for memory in memories):
        return answer
    hits = (hit._replace(memory=memory) for hit, memory in zip(answer, memories, strict=True))
    return Answer(hits, answer.role, answer.query_concepts, None, answer.typos)
