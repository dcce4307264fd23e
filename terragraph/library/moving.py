"""Move a memory to another context."""

import uuid
from typing import NamedTuple

from terragraph.disk.watch import Watch
from terragraph.graph.index import Index
from terragraph.learning.teaching import supply
from terragraph.library.finding import locate, presented
from terragraph.library.forgetting import gathered_folders, git_warning
from terragraph.library.saving import with_terms
from terragraph.library.workspace import Workspace, operation
from terragraph.library.writing import cleaner_for, writing
from terragraph.lifecycle.pinning import check_room
from terragraph.model.errors import ConflictError
from terragraph.model.events import CAPTURED, FIELD_TYPES, Event, fold, is_forgotten, new_event
from terragraph.model.memory import Memory
from terragraph.store.contexts import Context
from terragraph.thesaurus.concept import SUPPLIED, Concept
from terragraph.thesaurus.roles import DEFAULT_ROLE, Role


class Moved(NamedTuple):
    """The memory has a new id only if its own was once forgotten in the context it went to."""

    memory: Memory
    old_id: str
    old_context: str
    warnings: tuple[str, ...]


@operation
def move(workspace: Workspace, memory_id: str, to: str, *, allow_secrets: bool) -> Moved:
    workspace.place.checked_name(to)
    with workspace.reading() as indexes:
        source, memory, events = locate(indexes, memory_id)
    target = workspace.place.context_for_writing(to)
    if target == source.context:
        raise ConflictError(f"The memory {memory.id} is already in {target.name}.")
    # Locks are taken in the order of the contexts' names, so two moves cannot wait for each other.
    first, second = sorted((source.context, target), key=lambda context: context.name)
    with writing(workspace, first), writing(workspace, second):
        _, memory, events = locate([source], memory.id)
        supplied = _supplied(workspace, memory, source.context)
        if target.remote and supplied:
            concepts = [concept for each in supplied.values() for concept in each]
            memory = memory._replace(details=with_terms(memory.details, concepts))
        if target.is_shared:
            events = [_current_version(memory, target, allow_secrets=allow_secrets)]
        moved = _arrive(workspace.index(target), events)
        for role, concepts in supplied.items():
            supply(workspace.views.supplied_to(target, role), concepts)
        workspace.erase(source, [memory.id], moved=True)
    warnings = git_warning(workspace, memory.id) if source.context.shared_folder else ()
    return Moved(presented(workspace, [moved])[0], memory.id, source.context.name, warnings)


def _current_version(memory: Memory, target: Context, *, allow_secrets: bool) -> Event:
    """Earlier versions were written in private, and stay out of a shared context."""
    blank = Memory("", "")
    fields = {n: getattr(memory, n) for n in FIELD_TYPES if getattr(memory, n) != getattr(blank, n)}
    fields = cleaner_for(None, allow_secrets=allow_secrets).clean(fields)
    by = target.author if target.remote else memory.created_by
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


def _supplied(workspace: Workspace, memory: Memory, source: Context) -> dict[Role, list[Concept]]:
    """The concepts that came with the memory, by the role that they were given to."""
    found = {}
    for role, folder in gathered_folders(workspace, source, SUPPLIED) if memory.concepts else ():
        folder.refresh(Watch())
        if concepts := [each for name in memory.concepts for each in folder.concepts(name)]:
            found[workspace.views.role(DEFAULT_ROLE) if source.remote else role] = concepts
    return found
