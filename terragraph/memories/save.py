"""Save a new memory."""

import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from terragraph.disk.files import PathLike
from terragraph.graph.index import Index, reading
from terragraph.graph.similarity import closest
from terragraph.memories.changes import apply_fields, cleaner_for, commit
from terragraph.memories.find import locate
from terragraph.memories.pins import PinnedBudget, check_size, pinned_budget
from terragraph.model.errors import TerragraphError
from terragraph.model.events import CAPTURED, Event, new_event, timestamp
from terragraph.model.fields import with_settled_status
from terragraph.model.memory import FIELD_TYPES, TERMS_DETAIL, Fields, Memory
from terragraph.store.contexts import Context
from terragraph.thesaurus.concept import SUPPLIED, Concept
from terragraph.thesaurus.folder import distinct_names
from terragraph.thesaurus.role_finder import DEFAULT_ROLE, Role
from terragraph.thesaurus.text import tokeniser_for
from terragraph.workspace.workspace import Workspace, operation


class Receipt(NamedTuple):
    """What a save did.

    `created` is false if the text was already there. `redacted` and `masked` say whether private
    parts and credentials were taken out. `concepts` are those through which `role` can find the
    memory. `similar` is a near-identical memory. `warnings` are sentences for the user.
    `previous` is the memory as it was, if it was already there and this save changed it.
    """

    memory: Memory
    created: bool
    redacted: bool
    masked: bool = False
    role: str | None = None
    concepts: tuple[str, ...] = ()
    similar: Memory | None = None
    budget: PinnedBudget | None = None
    warnings: tuple[str, ...] = ()
    previous: Memory | None = None

    @property
    def changes(self) -> tuple[str, ...]:
        """A sentence for each field that this save changed in a memory that was already there."""
        if not self.previous:
            return ()
        values = {n: (getattr(self.previous, n), getattr(self.memory, n)) for n in FIELD_TYPES}
        return tuple(_change(name, old, new) for name, (old, new) in values.items() if old != new)


def _change(name: str, old: object, new: object) -> str:
    label = {"due": "due date", "item_type": "type"}.get(name, name.replace("_", " "))
    if isinstance(old, tuple) and isinstance(new, tuple):
        return f"Added to its {label}: {', '.join(each for each in new if each not in old)}."
    if isinstance(new, bool):
        return f"It is {'now' if new else 'no longer'} {label}."
    if isinstance(new, Mapping):
        return f"Changed its {label}."
    return f"Changed its {label} from {old or 'none'!r} to {new or 'none'!r}."


class Capture(NamedTuple):
    content: str
    fields: Fields
    context: str | None
    role: PathLike | None
    concepts: tuple[str, ...]
    allow_secrets: bool


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and value != ()}


def capture_event(context: Context, fields: dict[str, Any], memory_id: str | None = None) -> Event:
    fields = with_settled_status(fields)
    return new_event(
        CAPTURED, memory_id or str(uuid.uuid4()), 1, timestamp(), context.author, fields=fields
    )


@operation
def capture(workspace: Workspace, request: Capture) -> Receipt:
    cleaner = cleaner_for(request.fields.get("source"), allow_secrets=request.allow_secrets)
    fields = cleaner.clean({"content": request.content, **given(request.fields)})
    link_to_session(workspace, fields)
    if fields.get("due"):
        fields.setdefault("item_type", "Commitment")
    # Whatever can be refused without the store is, so that a refusal creates no file.
    check_size(Memory("", **with_settled_status(fields)))
    role = (
        workspace.views.role(request.role) if request.role is not None or request.concepts else None
    )
    supplied = _parsed([cleaner.text("concept", each) for each in request.concepts], role)
    if supplied:
        fields["concepts"] = [concept.name for concept in supplied]
    is_personal = request.context is None and fields.get("item_type") == "User"
    name = workspace.location.personal_name if is_personal else request.context
    context = workspace.context_for_writing(name)
    with workspace.writing(context) as index:
        twin = live_twin(index, fields)
        if not context.shared_folder and any(concept.synonyms for concept in supplied):
            details = {**(twin.details if twin else {}), **fields.get("details", {})}
            fields["details"] = _with_terms(details, supplied)
        if twin:
            memory = _apply_to(workspace, index, twin, fields)
        else:
            memory = commit(workspace, index, ([], capture_event(context, fields)))[0]
    receipt = Receipt(memory, not twin, bool(cleaner.redacted), bool(cleaner.masked))
    receipt = receipt._replace(previous=twin if twin != memory else None)
    if role and supplied:
        _supply(workspace, index, role, supplied)
    return receipt


def _with_terms(details: Mapping[str, Any], concepts: list[Concept]) -> dict[str, Any]:
    known = details.get(TERMS_DETAIL)
    terms = dict(known) if isinstance(known, dict) else {}
    for concept in concepts:
        earlier = terms.get(concept.name)
        merged = (*earlier, *concept.synonyms) if isinstance(earlier, list) else concept.synonyms
        terms[concept.name] = list(dict.fromkeys(map(str, merged)))
    return {**details, TERMS_DETAIL: terms}


def link_to_session(workspace: Workspace, fields: dict[str, Any]) -> None:
    if fields.get("distilled_from"):
        with reading(workspace.upkeep.run()) as indexes:
            fields["distilled_from"] = locate(indexes, fields["distilled_from"])[1].id


def live_twin(index: Index, fields: dict[str, Any]) -> Memory | None:
    item_type = fields.get("item_type", Memory._field_defaults["item_type"])
    for memory in index.records.with_content(fields["content"]):
        is_open = memory.is_live and memory.status != "resolved"
        # The same promise for another day is a second promise.
        is_for_same_day = not memory.due or fields.get("due") in (None, memory.due)
        if is_open and memory.item_type == item_type and is_for_same_day:
            return memory
    return None


def _apply_to(workspace: Workspace, index: Index, twin: Memory, fields: dict[str, Any]) -> Memory:
    with suppress(OSError):
        workspace.location.note_saved(index.context, [twin.id])
    # Once a person has saved it, it is theirs, and nothing automatic may change it.
    if fields.get("source", "manual") != "manual":
        return twin
    fields = {name: fields[name] for name in fields if name != "content"}
    if workspace.is_agent and (provenance := fields.pop("provenance", None)):
        # Saying it again does not make the agent its source.
        fields["tags"] = [tag for tag in fields["tags"] if tag != f"provenance:{provenance}"]
    if workspace.is_agent and twin.title and not twin.pinned:
        # Hosts are told that an agent's save only adds.
        fields.pop("title", None)
    if not (workspace.is_agent and twin.pinned):
        fields["source"] = "manual"
    return apply_fields(workspace, index, twin, index.records.events_of(twin.id), fields)


def _parsed(texts: list[str], role: Role | None) -> list[Concept]:
    if not (texts and role):
        return []
    from terragraph.thesaurus.vocabulary import parse_concept

    return [parse_concept(text, tokeniser_for(role.language)) for text in texts]


@operation
def _supply(workspace: Workspace, index: Index, role: Role, concepts: list[Concept]) -> None:
    from terragraph.thesaurus.vocabulary import supply

    with index.log.lock():
        supply(workspace.views.supplied_to(index.context, role), concepts)
        # Only the default role takes in what a server's context carries.
        if index.context.remote and role.key != DEFAULT_ROLE:
            supply(workspace.views.gathered(role, index.context, SUPPLIED), concepts)


def with_advice(workspace: Workspace, receipt: Receipt, role: PathLike | None) -> Receipt:
    """The memory is saved by now, so trouble with the role is only a warning."""
    try:
        return _with_advice(workspace, receipt, role)
    except TerragraphError as error:
        warning = f"The memory is saved, but cannot be checked against the role: {error}"
        return receipt._replace(warnings=(*receipt.warnings, warning))


@operation
def _with_advice(workspace: Workspace, receipt: Receipt, role: PathLike | None) -> Receipt:
    view, indexes = workspace.upkeep.run_for(role)
    memory, name, warnings = receipt.memory, view.role.name, list(receipt.warnings)
    found = view.thesaurus.concepts_in(memory.searchable_text)
    if not found:
        step = f"Teach it one with `terragraph role teach {name!r} CONCEPT TERM...`"
        if view.role.key == DEFAULT_ROLE and not view.followers:
            step = "`terragraph role learn default --follow` turns its learning on again"
        warnings.append(
            f"The role {name!r} cannot reach this memory: it has none of its concepts. {step}."
        )
    similar = budget = None
    with reading(indexes):
        if receipt.created and not memory.supersedes:
            similar = closest(
                memory, indexes, view.thesaurus.tokeniser, view.lexicon.is_content_word
            )
        if memory.pinned:
            budget = pinned_budget(next(i for i in indexes if i.context.name == memory.context))
    if budget and budget.warning:
        warnings.append(budget.warning)
    return receipt._replace(
        role=name,
        concepts=distinct_names(found),
        similar=similar,
        budget=budget,
        warnings=tuple(warnings),
    )
