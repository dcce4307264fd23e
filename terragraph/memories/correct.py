"""Change a memory that is already saved, and list its versions."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple

from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.memories.changes import (
    apply_fields,
    changing,
    checked,
    cleaner_for,
    commit,
    event_for,
)
from terragraph.memories.find import locate, with_unexamined
from terragraph.memories.save import capture_event, given, link_to_session
from terragraph.memories.whereabouts import traced
from terragraph.model.dates import today
from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.events import (
    AMENDED,
    REINFORCED,
    Event,
    author_of,
    folds_along,
    following_event,
    in_order,
)
from terragraph.model.fields import changes_to, with_settled_status
from terragraph.model.memory import COMMITMENT_TYPES, FIELD_TYPES, STORED_FIELDS, Fields, Memory
from terragraph.store.contexts import Context
from terragraph.store.log import line_of
from terragraph.store.past import with_past
from terragraph.workspace.workspace import Workspace, operation


class Version(NamedTuple):
    """The memory as an event left it. `changed` names the fields that differ from before.

    `moved_by` is set if someone other than its author brought this version to a server's context.
    """

    number: int
    kind: Literal["captured", "amended", "reinforced", "forgotten"]
    at: str
    by: str
    changed: tuple[str, ...]
    memory: Memory
    moved_by: str | None = None


def versions_of(events: list[Event], context: str) -> tuple[Version, ...]:
    ordered = in_order(events)
    versions: list[Version] = []
    for event, memory in zip(ordered, folds_along(ordered, context), strict=True):
        if memory:
            before = versions[-1].memory if versions else Memory(memory.id, "")
            changed = tuple(n for n in FIELD_TYPES if getattr(memory, n) != getattr(before, n))
            kind, at, by = event["kind"], event["at"], author_of(event)
            mover = event["by"] if event["by"] != by else None
            versions.append(Version(len(versions) + 1, kind, at, by, changed, memory, mover))
    return tuple(versions)


@operation
def amend(
    workspace: Workspace,
    memory_id: str,
    content: str | None,
    fields: Mapping[str, Any],
    remove: Mapping[str, Iterable[str]],
    allow_secrets: bool,
) -> Memory:
    cleaner = cleaner_for(None, allow_secrets=allow_secrets)
    cleaned = cleaner.clean(given({"content": content, **fields}))
    link_to_session(workspace, cleaned)
    unwanted = cleaner_for(None, allow_secrets=True).clean(given(remove))
    if not cleaned and not any(unwanted.values()):
        raise InvalidInputError("There is nothing to amend. Give new text, or a field to change.")
    with changing(workspace, memory_id) as (index, memory, history):
        if memory.provenance and cleaned.get("provenance", memory.provenance) != memory.provenance:
            unwanted["tags"] = [*unwanted.get("tags", ()), f"provenance:{memory.provenance}"]
        held = {
            name: [m for m in unwanted[name] if m in getattr(memory, name)] for name in unwanted
        }
        removed = {name: members for name, members in held.items() if members}
        memory = apply_fields(workspace, index, memory, history, cleaned, removed)
    return with_unexamined(workspace, [memory])[0]


@operation
def amend_all(workspace: Workspace, names: tuple[str, ...], fields: Fields) -> tuple[Memory, ...]:
    """Every context is locked, and every change checked, before any is written."""
    if not (cleaned := cleaner_for(None).clean(given(fields))):
        raise InvalidInputError("There is nothing to amend. Give a field to change.")
    link_to_session(workspace, cleaned)
    wanted: dict[Context, dict[str, None]] = {}
    with reading(workspace.upkeep.run()) as indexes:
        for index, memory, _ in (locate(indexes, name) for name in names):
            index.context.check_can_write()
            wanted.setdefault(index.context, {})[memory.id] = None
    planned, amended = {}, dict[str, Memory]()
    with ExitStack() as locks:
        for context in sorted(wanted, key=lambda each: each.name):
            index, author = locks.enter_context(workspace.writing(context)), context.author
            found = [locate([index], each)[1:] for each in wanted[context]]
            changes = [(h, e) for m, h in found if (e := event_for(m, h, cleaned, author))]
            after = (*(memory for memory, _ in found), *checked(workspace, index, changes))
            amended |= {memory.address: memory for memory in after}
            planned[context] = [line_of(event) for _, event in changes]
        for context in filter(planned.get, planned):
            workspace.writer(context).append(planned[context], all_or_none=True)
    return with_unexamined(workspace, amended.values())


@operation
def supersede(
    workspace: Workspace,
    memory_id: str,
    content: str | None,
    by: str | None,
    fields: Fields,
    allow_secrets: bool,
) -> Memory:
    if (content is None) == (by is None):
        raise InvalidInputError("Give the replacement once: as text, or as a saved memory's id.")
    saved = None if by is None else _saved_replacement(workspace, memory_id, by, fields)
    cleaner = cleaner_for(fields.get("source"), allow_secrets=allow_secrets)
    cleaned = cleaner.clean(given({"content": content, **fields}))
    text = saved.content if saved else cleaned["content"]
    with changing(workspace, memory_id) as (index, old, history):
        _check_replaceable(index, old, text)
        # The replacement may have been captured a moment ago, before the old one was noticed.
        twins = [each for each in index.records.with_content(text) if each.is_live]
        twin = locate([index], saved.id)[1] if saved else next(iter(twins), None)
        new_fields = {**_inherited(old, twin), **cleaned, "supersedes": old.id}
        tags = [tag for tag in old.tags if tag != f"provenance:{old.provenance}"]
        new_fields["tags"] = [*tags, *cleaned.get("tags", ())]
        if twin:
            events = index.records.events_of(twin.id)
            changes = changes_to(twin, with_settled_status(new_fields, twin))
            arriving = events, following_event(events, AMENDED, index.context.author, changes)
        else:
            arriving = [], capture_event(index.context, new_fields)
        leaving = following_event(history, AMENDED, index.context.author, {"status": "superseded"})
        new, _ = commit(workspace, index, arriving, (history, leaving))
    return new


def _saved_replacement(workspace: Workspace, old_id: str, new_id: str, fields: Fields) -> Memory:
    with reading(workspace.upkeep.run()) as indexes:
        old, new = (locate(indexes, each)[1] for each in (old_id, new_id))
    if not (new.is_live or (new.status, fields.get("status")) == ("proposed", "active")):
        raise ConflictError(f"The replacement {new.id} is not live itself. Name a live memory.")
    if old.context != new.context:
        raise ConflictError(
            f"The replacement is in {new.context} and the old memory in {old.context}. "
            f"Run `terragraph memory move {new.id} --to {old.context}` first."
        )
    return new


def _check_replaceable(index: Index, old: Memory, content: str) -> None:
    if content == old.content:
        raise InvalidInputError("The replacement has the same text. To change a field, use amend.")
    if old.status == "superseded":
        successors = index.records.ids_at(index.postings.facet(facets.SUPERSEDES + old.id))
        step = (
            f"Supersede its replacement, {successors[-1]}." if successors else "Capture a new one."
        )
        raise ConflictError(f"The memory {old.id} is already superseded. {step}")


def _inherited(old: Memory, twin: Memory | None) -> dict[str, Any]:
    """What the old memory has set, and the replacement has not."""
    return {
        name: getattr(old, name)
        for name, default in Memory._field_defaults.items()
        if name in STORED_FIELDS
        and STORED_FIELDS[name].inherited
        and getattr(old, name) != default == getattr(twin, name, default)
    }


@operation
def verify(workspace: Workspace, memory_id: str) -> Memory:
    with changing(workspace, memory_id) as found:
        return apply_fields(workspace, *found, {"verified": today().isoformat()})


@operation
def reinforce(workspace: Workspace, memory_id: str) -> Memory:
    with changing(workspace, memory_id) as found:
        memory = apply_fields(
            workspace, *found, {"reinforced": [today().isoformat()]}, kind=REINFORCED
        )
    return with_unexamined(workspace, [memory])[0]


@operation
def resolve(
    workspace: Workspace, memory_id: str, note: str | None, *, allow_secrets: bool
) -> Memory:
    cleaner = cleaner_for(None, allow_secrets=allow_secrets)
    fields = cleaner.clean(given({"status": "resolved", "resolution": note}))
    with changing(workspace, memory_id) as (index, memory, history):
        if memory.item_type not in COMMITMENT_TYPES:
            if not memory.due:
                raise InvalidInputError(
                    f"The memory {memory.id} is of type {memory.item_type}, and only commitments "
                    "and blockers can be resolved, or what has a due date. To put it away, amend "
                    "its status to retired."
                )
            # Its type has no such status, so the note alone says that it is done.
            fields = {"resolution": fields.get("resolution") or memory.resolution or "Done."}
        return apply_fields(workspace, index, memory, history, fields)


@operation
def history(workspace: Workspace, memory_id: str) -> tuple[Version, ...]:
    with reading(workspace.upkeep.run()) as indexes:
        index, memory, events = traced(indexes, memory_id)
    past = workspace.writer(index.context).past(memory.id)
    return versions_of(with_past(past, events), memory.context)
