"""Move a memory to another context."""

from functools import cache, partial
from typing import NamedTuple

from terragraph.disk.files import Watch
from terragraph.graph.index import Index, reading
from terragraph.memories.changes import apply_fields, check_may_change, cleaner_for
from terragraph.memories.find import locate, with_unexamined
from terragraph.memories.forget import git_warnings
from terragraph.memories.pins import check_room
from terragraph.model.errors import ConflictError, InvalidInputError, ServerError, TerragraphError
from terragraph.model.events import (
    CAPTURED,
    Event,
    author_of,
    fold,
    lacking_events,
    living_history,
    new_event,
    renamed,
)
from terragraph.model.memory import FIELD_TYPES, KEPT_TAG, Memory, without_terms
from terragraph.model.names import USER_SIGN
from terragraph.store.contexts import Context
from terragraph.store.log import line_of
from terragraph.store.past import with_past
from terragraph.sync.outbox import Outbox, Refusal, Refusals
from terragraph.thesaurus.concept import SUPPLIED
from terragraph.thesaurus.role_finder import DEFAULT_ROLE
from terragraph.thesaurus.vocabulary import concepts_given_with, supply
from terragraph.workspace.role_views import RoleViews
from terragraph.workspace.workspace import Workspace, operation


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
    widens: bool

    @property
    def needs_server(self) -> bool:
        return self.source.is_replica or self.target.is_replica


def move_all(
    workspace: Workspace, names: tuple[str, ...], to: str, *, allow_secrets: bool
) -> tuple[Moved, ...]:
    """What can be checked is, before any is moved. Those that are there already are left out."""
    plans, moves = _planned(workspace, names, to, allow_secrets), list[Moved]()
    if any(plan.needs_server for plan in plans):
        try:
            _sync(workspace)
        except ServerError as error:
            raise ServerError(f"Nothing was moved, since that needs the server. {error}") from None
        # A context may turn out to be gone, or to have another owner.
        plans = _planned(workspace, names, to, allow_secrets)
    adds_readers = cache(partial(_adds_readers, workspace))
    plans = [plan._replace(widens=adds_readers(plan.source, plan.target)) for plan in plans]
    for plan in plans:
        try:
            moves.append(_move(workspace, plan))
        except TerragraphError as error:
            done = f"Moved {len(moves)} of {len(plans)}, and stopped at {plan.memory_id}. "
            raise type(error)(f"{done}{error}" if moves else str(error)) from error
    return tuple(moves)


@operation
def _planned(
    workspace: Workspace, names: tuple[str, ...], to: str, allow_secrets: bool
) -> list[_Move]:
    workspace.location.checked_name(to)
    with reading(workspace.upkeep.run()) as indexes:
        located = [locate(indexes, name) for name in names]
    found = {memory: index.context for index, memory, _ in located}
    histories = {memory: living_history(events) for _, memory, events in located}
    target, plans = workspace.context_for_writing(to), []
    for memory, source in found.items():
        if source != target:
            source.check_can_write()
            check_may_change(workspace, memory)
            plans.append(_Move(memory.id, source, target, allow_secrets, target.is_shared))
            try:
                _arriving(memory, histories[memory], plans[-1])
            except InvalidInputError as error:
                raise type(error)(f"{memory.id}: {error}") from None
    if names and not plans:
        which = f"The memory {memory.id} is" if len(found) == 1 else "They are"
        raise ConflictError(f"{which} already in {target.name}.")
    pinned = {m: histories[m] for m in found if m.pinned and found[m] != target}
    with reading(workspace.caches.current(target)) as there:
        # An earlier try may have left a copy, which has its room already.
        copies = [fold(i.records.arrival(events)[1]) for i in there for events in pinned.values()]
        arriving = [memory._replace(context=target.name) for memory in pinned]
        check_room(next(iter(there), None), filter(None, copies), arriving)
    return plans


def _adds_readers(workspace: Workspace, source: Context, target: Context) -> bool:
    """In doubt it does."""
    if not (source.remote and target.remote):
        return target.is_shared
    (old, _), (new, is_whole) = (workspace.writer(each).readers() for each in (source, target))
    return not (is_whole and new <= {USER_SIGN + target.author, *old})


def _move(workspace: Workspace, plan: _Move) -> Moved:
    if plan.needs_server:
        memory, warnings = _move_through_server(workspace, plan)
    else:
        memory, warnings = _copy(workspace, plan, leaves=True)[0], ()
    if plan.source.shared_folder:
        warnings += git_warnings(workspace, [plan.memory_id]).get(plan.memory_id, ())
    return Moved(memory, plan.memory_id, plan.source.name, warnings)


def _move_through_server(workspace: Workspace, plan: _Move) -> tuple[Memory, tuple[str, ...]]:
    """It leaves only once the server has the copy, and only if nobody has changed it since."""
    refusals = Refusals(workspace.location.account.folder)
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
    from terragraph.sync.replicas import sync

    report = sync(workspace)
    return report.refused, report.warnings


@operation
def _copy(workspace: Workspace, plan: _Move, *, leaves: bool) -> tuple[Memory, list[Event]]:
    """Also returns the events that the source had."""
    # Locks are taken in the order of the contexts' names, so two moves cannot wait for each other.
    first, second = sorted((plan.source, plan.target), key=lambda context: context.name)
    with workspace.writing(first), workspace.writing(second):
        _, memory, events = locate([workspace.caches.index(plan.source)], plan.memory_id)
        whole = with_past(workspace.writer(plan.source).past(memory.id), events)
        arriving = _arriving(
            memory, living_history(events) if plan.target.is_shared else whole, plan
        )
        arrived = _arrive(workspace, workspace.caches.index(plan.target), arriving)
        if len(whole) > len(arriving):
            workspace.writer(plan.target).keep_past(arrived.id, renamed(whole, arrived.id))
        copy_supplied(workspace.views, [memory], plan.source, plan.target)
        if leaves:
            # If the branch is abandoned, an export can bring it back.
            may_return = plan.target.shared_folder and arrived.id == memory.id
            marks = {"to": str(workspace.location.project_id())} if may_return else {}
            workspace.writer(plan.source).erase([memory.id], moved=True, **marks)
    return with_unexamined(workspace, [arrived])[0], events


@operation
def _leave(workspace: Workspace, plan: _Move, copied: list[Event]) -> bool:
    with workspace.writing(plan.source) as index:
        if is_unchanged := index.records.events_of(plan.memory_id) == copied:
            workspace.writer(plan.source).erase([plan.memory_id], moved=True)
    return is_unchanged


def _arriving(memory: Memory, events: list[Event], plan: _Move) -> list[Event]:
    """Earlier versions were not written for new readers, who get only the current one."""
    if plan.widens:
        if plan.target.shared_folder:
            memory = memory._replace(details=without_terms(memory.details))
        # Such a tag can derive from the text of a memory that stays behind.
        memory = memory._replace(tags=tuple(t for t in memory.tags if not t.startswith(KEPT_TAG)))
        blank = Memory("", "")
        values = {name: getattr(memory, name) for name in FIELD_TYPES}
        fields = {name: value for name, value in values.items() if value != getattr(blank, name)}
        fields = cleaner_for(None, allow_secrets=plan.allow_secrets).clean(fields)
        first = next(event for event in events if event["kind"] == CAPTURED)
        envelope = CAPTURED, memory.id, 1, memory.created_at, memory.created_by
        events = [new_event(*envelope, id=first["id"], fields=fields)]
    if not plan.target.remote:
        return events
    # A server records its user as the sender. The author of a private memory is that user too.
    mover = plan.target.author
    return [
        {**event, "by": mover, "author": author_of(event)}
        if author_of(event) != mover and (plan.source.is_shared or "author" in event)
        else {**event, "by": mover}
        for event in events
    ]


def _arrive(workspace: Workspace, index: Index, events: list[Event]) -> Memory:
    memory_id, known = index.records.arrival(events)
    there = fold(known, index.context.name)
    if there and index.context.is_shared and len(events) == 1:
        # An earlier try left this copy, which gets what has changed since.
        return apply_fields(workspace, index, there, known, events[0]["fields"])
    events = lacking_events(known, renamed(events, memory_id))
    memory = fold([*known, *events], index.context.name)
    assert memory is not None
    check_room(index, filter(None, [there]), [memory])
    # If this is cut short the source still has it all, and moving again completes it.
    if events:
        workspace.writer(index.context).append(map(line_of, events))
    return memory


def copy_supplied(
    views: RoleViews, memories: list[Memory], source: Context, target: Context
) -> None:
    """To and from a server go only their own terms: a concept's others came with other memories."""
    if not (names := dict.fromkeys(name for memory in memories for name in memory.concepts)):
        return
    if source.remote or target.remote:
        folder = views.supplied_to(target, views.role(DEFAULT_ROLE))
        supply(folder, [each for m in memories for each in concepts_given_with(m.details)])
        return
    for role, folder in views.all_gathered(source, SUPPLIED):
        folder.refresh(Watch())
        if concepts := [each for name in names for each in folder.concepts(name)]:
            supply(views.supplied_to(target, role), concepts)
