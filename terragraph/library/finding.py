"""Read memories: by id, as a list, and through a role."""

import os
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice, repeat
from typing import TypeAlias

from pyroaring import BitMap

from terragraph.disk.files import PathLike
from terragraph.graph.answer import Answer
from terragraph.graph.filters import Filters, RowFilter
from terragraph.graph.index import Index
from terragraph.library.workspace import Workspace, operation
from terragraph.lifecycle.pinning import pinned_budget
from terragraph.lifecycle.staleness import is_unexamined, last_stale_day
from terragraph.model import text
from terragraph.model.addresses import is_server_name
from terragraph.model.dates import today
from terragraph.model.errors import InvalidInputError, MemoryNotFoundError
from terragraph.model.events import (
    Event,
    capture_ids,
    fold,
    is_forgotten,
    is_stranded_change,
    was_moved,
)
from terragraph.model.fields import checked_count, checked_text, is_blank
from terragraph.model.memory import Memory
from terragraph.store.hook_log import HookLog, LogEntry
from terragraph.store.usage import Usage

Located: TypeAlias = tuple[Index, Memory, list[Event]]

_MAX_IDS_OFFERED = 5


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
                fate = fate or f"was moved out of {index.context.name}, to where it is not in view"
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
    return text.snippet(next(memories).content, 60)


def row_filter(workspace: Workspace, filters: Filters, *, served_only: bool) -> RowFilter:
    if filters.get("context"):
        filters = {**filters, "context": workspace.place.checked_name(filters["context"])}
    experimental = served_only and workspace.settings().experimental
    return RowFilter(filters, served_only=served_only, experimental=experimental)


def presented(workspace: Workspace, memories: Iterable[Memory]) -> tuple[Memory, ...]:
    """The memories, each marked if nobody has checked it for too long."""
    cutoff = last_stale_day(workspace.settings().stale_after_days)
    return tuple([m._replace(unexamined=True) if is_unexamined(m, cutoff) else m for m in memories])


def note_use(workspace: Workspace, memories: Iterable[Memory]) -> None:
    for memory in memories:
        if memory.retires_if_unused and not is_server_name(memory.context):
            context = next(c for c in workspace.place.contexts() if c.name == memory.context)
            Usage(context.folder).note(memory.id, today().isoformat())


@operation
def show(workspace: Workspace, memory_id: str) -> Memory:
    with workspace.reading() as indexes:
        memory = locate(indexes, memory_id)[1]
    note_use(workspace, [memory])
    return presented(workspace, [memory])[0]


@operation
def listed(
    workspace: Workspace, limit: int | None, offset: int, filters: Filters
) -> tuple[Memory, ...]:
    wanted = row_filter(workspace, filters, served_only=False)
    with workspace.reading() as indexes:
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
    return presented(workspace, (found[index][row] for (_, row), index in page))


@operation
def counted(workspace: Workspace, filters: Filters) -> int:
    wanted = row_filter(workspace, filters, served_only=False)
    with workspace.reading() as indexes:
        return sum(len(wanted.rows(index)) for index in indexes)


@operation
def hook_log(workspace: Workspace, limit: int) -> tuple[LogEntry, ...]:
    here = workspace.place.project_id()
    entries = HookLog(workspace.place.home).entries()
    # A hook that failed may not have got as far as knowing its project.
    shown = [each for each in entries if each.project == here or (each.error and not each.project)]
    return tuple(shown[::-1][: checked_count("limit", limit)])


@operation
def warnings(workspace: Workspace) -> tuple[str, ...]:
    found = []
    if path := workspace.place.terraphim_store:
        found.append(
            "This root holds a Terraphim store, which terragraph does not read or change. "
            f'To bring its memories in, run: terragraph memory import "{path}"'
        )
    with workspace.reading() as indexes:
        budgets = list(map(pinned_budget, indexes))
    found += [str(budget.warning) for budget in budgets if budget.used > budget.limit]
    for index in indexes:
        unpurged = index.records.by_id(index.state.unpurged[:1]) if index.state.unpurged else {}
        found += [_merge_warning(index, key, unpurged[key].events) for key in unpurged]
        if index.has_lost_events:
            found.append(
                f"The log in {index.log.folder} has lost some of what was saved. What the index "
                f"still had of it is in {index.log.lost_path}. `terragraph doctor --repair` puts "
                "that back; if you shortened the log yourself, delete that file."
            )
        if damage := index.state.damage:
            more = f" and {len(damage) - 1} more" if len(damage) > 1 else ""
            found.append(
                f"Line {damage[0].line}{more} of {index.log.path_of(damage[0].file)} is no event: "
                f"{damage[0].reason}. `terragraph doctor` says more."
            )
    return (*found, *workspace.notices(), *_sync_warnings(workspace))


def _merge_warning(index: Index, memory_id: str, events: list[Event]) -> str:
    name = index.context.name
    if not is_stranded_change(events):
        return (
            f"A merge brought back text of the forgotten memory {memory_id}. The next write to "
            f"{name} erases it, as does forgetting it again."
        )
    fields = {key: value for event in events for key, value in event.get("fields", {}).items()}
    change = text.snippet(", ".join(f"{key}: {value}" for key, value in fields.items()), 300)
    return (
        f"Someone changed {memory_id} ({change or 'a removal'}) while it was moved out of {name}. "
        f"Amend it if you want that, then run `terragraph memory forget {name}:{memory_id}`."
    )


def _sync_warnings(workspace: Workspace) -> Iterator[str]:
    if not os.path.isdir(workspace.place.account.folder):
        return
    from terragraph.store.refusals import Refusals
    from terragraph.store.replica import Outbox

    for context in workspace.place.contexts():
        if context.remote and (unsent := Outbox(context.folder).read()):
            memories = text.counted(len(unsent), "memory", "memories")
            yield f"Changes to {memories} of {context.name} wait for `terragraph sync`."
    refusals = Refusals(workspace.place.account.folder)
    if refusals.damaged_lines():
        yield (
            f"{refusals.path} has a damaged line, which was a change that the server refused. "
            "Read it there; `terragraph sync --discard` deletes it."
        )
    if refused := refusals.read():
        yield (
            f"{refused[-1].context} did not take a change: {refused[-1].reason} "
            f"`terragraph sync --refused` shows the {len(refused):,} kept here."
        )


@operation
def retrieve(
    workspace: Workspace,
    query: str,
    role: PathLike | None,
    page: tuple[int, int],
    filters: Filters | RowFilter,
    *,
    use_bar: bool = True,
    explain: bool = False,
    for_prompt: bool = False,
) -> Answer:
    from terragraph.graph.ranking import Request

    if is_blank(checked_text("query", query)):
        raise InvalidInputError("The query is blank. Say what you are looking for.")
    limit, offset = checked_count("limit", page[0]), checked_count("offset", page[1])
    wanted = (
        filters
        if isinstance(filters, RowFilter)
        else row_filter(workspace, filters, served_only=True)
    )
    view, indexes = workspace.view(role)
    with workspace.reading(indexes):
        allowed = [wanted.rows(index) for index in indexes]
        request = Request(query, allowed, limit, offset, use_bar, explain, for_prompt)
        answer = workspace.ranker(view, indexes).answer(request)
    memories = presented(workspace, [hit.memory for hit in answer])
    note_use(workspace, memories)
    if not any(memory.unexamined for memory in memories):
        return answer
    hits = (hit._replace(memory=memory) for hit, memory in zip(answer, memories, strict=True))
    return Answer(hits, answer.role, answer.query_concepts)
