"""Save a new memory."""

import uuid
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple, TypedDict

from terragraph.disk.files import PathLike
from terragraph.graph.index import Index
from terragraph.library.workspace import Workspace, operation
from terragraph.model.errors import TerragraphError
from terragraph.model.events import (
    AMENDED,
    CAPTURED,
    Event,
    fold,
    following_event,
    new_event,
    timestamp,
)
from terragraph.model.fields import FieldCleaner, changes_to, with_settled_status
from terragraph.model.memory import Memory
from terragraph.store.author import current_author
from terragraph.thesaurus.concept import SUPPLIED, Concept
from terragraph.thesaurus.folder import distinct_names
from terragraph.thesaurus.roles import DEFAULT_ROLE, Role
from terragraph.thesaurus.text import tokeniser_for


class Fields(TypedDict, total=False):
    """The fields of a memory that a caller can set."""

    title: str | None
    descriptor: str | None
    item_type: str | None
    status: str | None
    source: str | None
    tags: Iterable[str] | None
    provenance: str | None
    paths: Iterable[str] | None
    importance: str | None
    pinned: bool | None
    enabled: bool | None
    experimental: bool | None
    favourite: bool | None
    due: str | date | None
    details: Mapping[str, Any] | None


class Receipt(NamedTuple):
    """What a save did.

    `created` is false if the text was already there. `concepts` are those through which `role`
    can find the memory. `warnings` are sentences for the user.
    """

    memory: Memory
    created: bool
    redacted: bool
    role: str | None = None
    concepts: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@operation
def capture(
    workspace: Workspace,
    content: str,
    fields: Fields,
    context: str | None,
    role: PathLike | None,
    concepts: tuple[str, ...],
) -> Receipt:
    cleaner = FieldCleaner()
    given = {name: value for name, value in fields.items() if value is not None}
    cleaned = cleaner.clean({"content": content, **given})
    with_settled_status(cleaned)
    chosen = workspace.views.role(role) if role is not None or concepts else None
    supplied = _parsed(concepts, chosen) if chosen and concepts else []
    if supplied:
        cleaned["concepts"] = [concept.name for concept in supplied]
    index = workspace.index(workspace.place.context_for_writing(context))
    with index.writing():
        if chosen and supplied:
            from terragraph.learning.teaching import supply

            supply(workspace.views.gathered(chosen, index.context, SUPPLIED), supplied)
        twin = _twin(index, cleaned)
        memory = _apply_to(index, twin, cleaned) if twin else _create(index, cleaned)
    return Receipt(memory, not twin, bool(cleaner.redacted))


def with_reach(workspace: Workspace, receipt: Receipt, role: PathLike | None) -> Receipt:
    """The memory is saved by now, so trouble with the role is only a warning."""
    try:
        return _with_reach(workspace, receipt, role)
    except TerragraphError as error:
        warning = f"The memory is saved, but the role cannot be used: {error}"
        return receipt._replace(warnings=(*receipt.warnings, warning))


@operation
def _with_reach(workspace: Workspace, receipt: Receipt, role: PathLike | None) -> Receipt:
    view, _ = workspace.view(role)
    found = view.thesaurus.concepts_in(receipt.memory.searchable_text)
    name, warnings = view.role.name, receipt.warnings
    if not found:
        step = f"Teach it one with `terragraph role teach {name!r} CONCEPT TERM...`"
        if view.role.key == DEFAULT_ROLE and not view.followers:
            step = "Run `terragraph init`, and it will learn the words of your memories"
        warnings += (
            f"The role {name!r} cannot reach this memory: it has none of its concepts. {step}.",
        )
    return receipt._replace(role=name, concepts=distinct_names(found), warnings=warnings)


def _parsed(texts: tuple[str, ...], role: Role) -> list[Concept]:
    from terragraph.learning.teaching import parse_concept

    return [parse_concept(text, tokeniser_for(role.language)) for text in texts]


def _twin(index: Index, fields: dict[str, Any]) -> Memory | None:
    item_type = fields.get("item_type", Memory._field_defaults["item_type"])
    for memory in index.records.with_content(fields["content"]):
        if memory.is_live and memory.status != "resolved" and memory.item_type == item_type:
            return memory
    return None


def _create(index: Index, fields: dict[str, Any]) -> Memory:
    fields = with_settled_status(fields)
    event = new_event(CAPTURED, str(uuid.uuid4()), 1, timestamp(), current_author(), fields=fields)
    return commit(index, [], event)


def _apply_to(index: Index, memory: Memory, fields: dict[str, Any]) -> Memory:
    if not (changes := changes_to(memory, with_settled_status(fields, memory))):
        return memory
    history = index.records.by_id([memory.id])[memory.id].events
    return commit(index, history, following_event(history, AMENDED, current_author(), changes))


def commit(index: Index, history: list[Event], event: Event) -> Memory:
    """Write the event, and give the memory as it then is."""
    memory = fold([*history, event], index.context.name)
    assert memory is not None
    index.append(event)
    return memory
