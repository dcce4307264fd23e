"""Move a memory to another context."""

import uuid
from typing import NamedTuple

from terragraph.disk.watch import Watch
from terragraph.graph.index import Index
from terragraph.learning.teaching import concepts_given_with, supply
from terragraph.library.finding import locate, presented
from terragraph.library.forgetting import gathered_folders, git_warning
from terragraph.library.workspace import Workspace, check_can_write, operation
from terragraph.library.writing import cleaner_for, writing
from terragraph.lifecycle.pinning import check_room
from terragraph.model.errors import ConflictError, ServerError
from terragraph.model.events import CAPTURED, FIELD_TYPES, Event, fold, is_forgotten, new_event
from terragraph.model.memory import Memory, without_terms
from terragraph.store.contexts import Context
from terragraph.store.refusals import Refusals
from terragraph.thesaurus.concept import SUPPLIED
from terragraph.thesaurus.roles import DEFAULT_ROLE


class Moved(NamedTuple):
    """The memory has a new id only if its own was once forgotten in the context it went to."""

    memory: Memory
    old_id: str
    old_context: str
    warnings: tuple[str, ...]


class _Move(NamedTuple):
    memory_id: str
    source: Context
    target: Context
    allow_secrets: bool


def move(workspace: Workspace, memory_id: str, to: str, *, allow_secrets: bool) -> Moved:
    plan = _planned(workspace, memory_id, to, allow_secrets)
    if workspace.has_own_changes and (plan.source.remote or plan.target.remote):
        memory, warnings = _move_through_server(workspace, plan)
    else:
        memory, warnings = _copy(workspace, plan, leaves=True)[0], ()
    warnings += git_warning(workspace, plan.memory_id) if plan.source.shared_folder else ()
    return Moved(memory, plan.memory_id, plan.source.name, warnings)


@operation
def _planned(workspace: Workspace, memory_id: str, to: str, allow_secrets: bool) -> _Move:
    workspace.place.checked_name(to)
    with workspace.reading() as indexes:
        source, memory, _ = locate(indexes, memory_id)
    if (target := workspace.place.context_for_writing(to)) == source.context:
        raise ConflictError(f"The memory {memory.id} is already in {target.name}.")
    check_can_write(source.context)
    return _Move(memory.id, source.context, target, allow_secrets)


def _move_through_server(workspace: Workspace, plan: _Move) -> tuple[Memory, tuple[str, ...]]:
    """It leaves only once the server has the copy, and only if nobody has changed it since."""
    from terragraph.library.replicas.syncing import sync

    def refusal(context: Context, memory_id: str) -> str | None:
        new = (each for each in sync(workspace).refused if each not in earlier)
        found = [
            each for each in new if (each.context, each.memory_id) == (context.name, memory_id)
        ]
        Refusals(workspace.place.account.folder).remove(found.__contains__)
        return found[0].reason if found else None

    try:
        earlier = sync(workspace).refused
    except ServerError as error:
        raise ServerError(f"Nothing was moved, since that needs the server. {error}") from None
    memory, copied = _copy(workspace, plan, leaves=False)
    if reason := refusal(plan.target, memory.id):
        raise ConflictError(f"{plan.target.name} did not take it, and nothing was moved: {reason}")
    if _leave(workspace, plan, copied) and not refusal(plan.source, plan.memory_id):
        return memory, ()
    warning = f"Someone changed it meanwhile, so it is in {plan.source.name} too. Forget one."
    return memory, (warning,)


@operation
def _copy(workspace: Workspace, plan: _Move, *, leaves: bool) -> tuple[Memory, list[Event]]:
    """Also returns the events that the source had."""
    # Locks are taken in the order of the contexts' names, so two moves cannot wait for each other.
    first, second = sorted((plan.source, plan.target), key=lambda context: context.name)
    with writing(workspace, first), writing(workspace, second):
        source, memory, events = locate([workspace.index(plan.source)], plan.memory_id)
        sent = [_current_version(memory, plan)] if plan.target.is_shared else events
        arrived = _arrive(workspace.index(plan.target), sent)
        _copy_supplied(workspace, memory, plan)
        if leaves:
            workspace.erase(source, [memory.id], moved=True)
    return presented(workspace, [arrived])[0], events


@operation
def _leave(workspace: Workspace, plan: _Move, copied: list[Event]) -> bool:
    with writing(workspace, plan.source) as index:
        if is_unchanged := index.records.events_of(plan.memory_id) == copied:
            workspace.erase(index, [plan.memory_id], moved=True)
    return is_unchanged


def _current_version(memory: Memory, plan: _Move) -> Event:
    """Earlier versions were written in private, and stay out of a shared context."""
    if plan.target.shared_folder:
        memory = memory._replace(details=without_terms(memory.details))
    blank = Memory("", "")
    fields = {n: getattr(memory, n) for n in FIELD_TYPES if getattr(memory, n) != getattr(blank, n)}
    fields = cleaner_for(None, allow_secrets=plan.allow_secrets).clean(fields)
    by = plan.target.author if plan.target.remote else memory.created_by
    return new_event(CAPTURED, memory.id, 1, memory.created_at, by, fields=fields)


def _arrive(index: Index, events: list[Event]) -> Memory:
    memory_id = events[0]["memory"]
    known = index.records.events_of(memory_id)
    if is_forgotten(known):
        memory_id, known = str(uuid.uuid4()), []
    events = [{**event, "memory": memory_id} for event in events]
    memory = fold([*known, *events], index.context.name)
    assert memory is not None
    check_room(index, filter(None, [fold(known)]), [memory])
    # If this is cut short the source still has it all, and moving again completes it.
    index.append(*events)
    return memory


def _copy_supplied(workspace: Workspace, memory: Memory, plan: _Move) -> None:
    """To and from a server go only its own terms: a concept's others came with other memories."""
    if not memory.concepts:
        return
    if plan.source.remote or plan.target.remote:
        folder = workspace.views.supplied_to(plan.target, workspace.views.role(DEFAULT_ROLE))
        supply(folder, concepts_given_with(memory.details))
        return
    for role, folder in gathered_folders(workspace, plan.source, SUPPLIED):
        folder.refresh(Watch())
        if concepts := [each for name in memory.concepts for each in folder.concepts(name)]:
            supply(workspace.views.supplied_to(plan.target, role), concepts)
