"""Move a memory to another context."""

import uuid
from typing import NamedTuple

from terragraph.disk.watch import Watch
from terragraph.graph.index import Index
from terragraph.learning.teaching import concepts_given_with, supply
from terragraph.library.finding import locate, presented
from terragraph.library.forgetting import gathered_folders, git_warning
from terragraph.library.workspace import Workspace, check_can_write, operation
from terragraph.library.writing import apply_fields, cleaner_for, writing
from terragraph.lifecycle.pinning import check_room
from terragraph.model.errors import ConflictError, InvalidInputError, ServerError, TerragraphError
from terragraph.model.events import (
    CAPTURED,
    FIELD_TYPES,
    Event,
    fold,
    is_forgotten,
    new_event,
    texts_of,
)
from terragraph.model.memory import Memory, without_terms
from terragraph.store.contexts import Context
from terragraph.store.refusals import Refusal, Refusals
from terragraph.store.replica import Outbox
from terragraph.thesaurus.concept import SUPPLIED
from terragraph.thesaurus.roles import DEFAULT_ROLE


class Moved(NamedTuple):
    """The memory has a new id only if its own was taken, or once forgotten, where it went."""

    memory: Memory
    old_id: str
    old_context: str
    warnings: tuple[str, ...]


class _Move(NamedTuple):
    memory_id: str
    source: Context
    target: Context
    allow_secrets: bool


def move_all(
    workspace: Workspace, names: tuple[str, ...], to: str, *, allow_secrets: bool
) -> tuple[Moved, ...]:
    """What can be checked is, before any is moved. Those that are there already are left out."""
    plans, moves = _planned(workspace, names, to, allow_secrets), list[Moved]()
    if any(_needs_server(workspace, plan) for plan in plans):
        try:
            _sync(workspace)
        except ServerError as error:
            raise ServerError(f"Nothing was moved, since that needs the server. {error}") from None
        # A context may turn out to be gone, or to have another owner.
        plans = _planned(workspace, names, to, allow_secrets)
    for plan in plans:
        try:
            moves.append(_move(workspace, plan))
        except TerragraphError as error:
            done = f"Moved {len(moves)} of {len(plans)}, and stopped at {plan.memory_id}. "
            raise type(error)(done * bool(moves) + str(error)) from error
    return tuple(moves)


@operation
def _planned(
    workspace: Workspace, names: tuple[str, ...], to: str, allow_secrets: bool
) -> list[_Move]:
    workspace.place.checked_name(to)
    with workspace.reading() as indexes:
        found = {memory: index.context for index, memory, _ in (locate(indexes, n) for n in names)}
    target, plans = workspace.place.context_for_writing(to), []
    for memory, source in found.items():
        if source != target:
            check_can_write(source)
            plans.append(_Move(memory.id, source, target, allow_secrets))
            try:
                _arriving(memory, [], plans[-1])
            except InvalidInputError as error:
                raise type(error)(f"{memory.id}: {error}") from None
    if names and not plans:
        which = f"The memory {memory.id} is" if len(found) == 1 else "They are"
        raise ConflictError(f"{which} already in {target.name}.")
    return plans


def _needs_server(workspace: Workspace, plan: _Move) -> bool:
    return workspace.has_own_changes and bool(plan.source.remote or plan.target.remote)


def _move(workspace: Workspace, plan: _Move) -> Moved:
    if _needs_server(workspace, plan):
        memory, warnings = _move_through_server(workspace, plan)
    else:
        memory, warnings = _copy(workspace, plan, leaves=True)[0], ()
    warnings += git_warning(workspace, plan.memory_id) if plan.source.shared_folder else ()
    return Moved(memory, plan.memory_id, plan.source.name, warnings)


def _move_through_server(workspace: Workspace, plan: _Move) -> tuple[Memory, tuple[str, ...]]:
    """It leaves only once the server has the copy, and only if nobody has changed it since."""
    refusals = Refusals(workspace.place.account.folder)
    earlier = refusals.read()

    def objection(context: Context, memory_id: str) -> str | None:
        if not context.remote:
            return None
        refused, warnings = _sync(workspace)
        key = context.remote.id, memory_id
        found = [r for r in refused if (r.context_id, r.memory_id) == key and r not in earlier]
        refusals.remove(found.__contains__)
        if memory_id in Outbox(context.folder).read():
            return " ".join(warnings) or "It has not been sent yet."
        return found[0].reason if found else None

    memory, copied = _copy(workspace, plan, leaves=False)
    if reason := objection(plan.target, memory.id):
        raise ConflictError(f"{plan.target.name} did not take it, and it was not moved: {reason}")
    if _leave(workspace, plan, copied) and not objection(plan.source, plan.memory_id):
        return memory, ()
    warning = f"Someone changed it meanwhile, so it is in {plan.source.name} too. Forget one."
    return memory, (warning,)


def _sync(workspace: Workspace) -> tuple[tuple[Refusal, ...], tuple[str, ...]]:
    from terragraph.library.replicas.syncing import sync

    report = sync(workspace)
    return report.refused, report.warnings


@operation
def _copy(workspace: Workspace, plan: _Move, *, leaves: bool) -> tuple[Memory, list[Event]]:
    """Also returns the events that the source had."""
    # Locks are taken in the order of the contexts' names, so two moves cannot wait for each other.
    first, second = sorted((plan.source, plan.target), key=lambda context: context.name)
    with writing(workspace, first), writing(workspace, second):
        source, memory, events = locate([workspace.index(plan.source)], plan.memory_id)
        arrived = _arrive(workspace.index(plan.target), _arriving(memory, events, plan))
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


def _arriving(memory: Memory, events: list[Event], plan: _Move) -> list[Event]:
    """Earlier versions were written in private, and stay out of a shared context."""
    if not plan.target.is_shared:
        return events
    if plan.target.shared_folder:
        memory = memory._replace(details=without_terms(memory.details))
    blank = Memory("", "")
    fields = {n: getattr(memory, n) for n in FIELD_TYPES if getattr(memory, n) != getattr(blank, n)}
    fields = cleaner_for(None, allow_secrets=plan.allow_secrets).clean(fields)
    by = plan.target.author if plan.target.remote else memory.created_by
    return [new_event(CAPTURED, memory.id, 1, memory.created_at, by, fields=fields)]


def _arrive(index: Index, events: list[Event]) -> Memory:
    memory_id = events[0]["memory"]
    known = index.records.events_of(memory_id)
    there = fold(known, index.context.name) if index.context.is_shared else None
    if there and there.content in texts_of(events):
        # An earlier try left this copy, which gets what has changed since.
        return apply_fields(index, there, known, events[0]["fields"])
    if there or is_forgotten(known):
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
