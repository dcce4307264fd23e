"""Memories drawn from what a user said: proposed for review, or saved because they asked."""

import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.memories.changes import cleaner_for, commit
from terragraph.memories.correct import amend, supersede
from terragraph.memories.find import locate, show
from terragraph.memories.save import capture_event
from terragraph.model.dates import today
from terragraph.model.errors import ConflictError, InvalidInputError, MemoryNotFoundError
from terragraph.model.events import timestamp
from terragraph.model.fields import checked_proposal
from terragraph.model.memory import Memory
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import is_word, tokeniser_for, without_parts
from terragraph.workspace.workspace import Workspace, operation

if TYPE_CHECKING:
    from terragraph.memories.forget import Forgotten

ASKED = "asked to remember"

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "terragraph:proposal")
_RECENT_REQUESTS = 10
_RECENT_SECONDS = 3_600
# An agent retells "I use tabs" as "The user uses tabs", and may say what for.
_RETELLING = "a an the i we my our this that is are am be user for"
_NEGATIONS = "no not never don doesn t without except only unless instead"


@operation
def propose(
    workspace: Workspace,
    statement: str,
    item_type: str,
    session: str | None,
    corrects: Memory | None = None,
) -> str | None:
    """Returns the new memory's id. A statement is proposed once, whatever becomes of it.

    A correction is proposed once for each memory that it `corrects`, since a fact can change back.
    """
    tokeniser = tokeniser_for(DEFAULT_LANGUAGE)
    words = filter(is_word, without_parts(tokeniser.tokens(statement)))
    memory_id = str(uuid.uuid5(_NAMESPACE, " ".join([*words, corrects.id] if corrects else words)))
    with reading(workspace.upkeep.run()) as indexes:
        is_known = not corrects and any(i.records.with_content(statement) for i in indexes)
        if is_known or any(i.records.by_id([memory_id]) for i in indexes):
            return None
    fields = {"content": statement, "item_type": item_type, "distilled_from": session}
    if corrects:
        fields["supersedes"] = corrects.id
    fields = cleaner_for("auto").clean({**fields, "source": "auto", "status": "proposed"})
    with workspace.writing(workspace.context_for_writing(None)) as index:
        if not index.records.by_id([memory_id]):
            commit(workspace, index, ([], capture_event(index.context, fields, memory_id)))
    return memory_id


@operation
def retold_request(workspace: Workspace, content: str, concepts: tuple[str, ...]) -> Memory | None:
    """The memory that the user has just asked for, if `content` adds no word and moves none.

    The words of `concepts` do not count as added, since they are kept with the memory.
    """
    with reading(workspace.upkeep.run()) as indexes:
        recent = [memory for i in indexes if not i.context.remote for memory in _latest_requests(i)]
    tokeniser = tokeniser_for(DEFAULT_LANGUAGE)
    idle, subjects = map(tokeniser.distinct_tokens, (_RETELLING, " ".join(concepts)))
    subjects = subjects - tokeniser.distinct_tokens(_NEGATIONS)

    def gist(text: str) -> list[str]:
        return [each for each in tokeniser.tokens(text) if is_word(each) and each not in idle]

    told = gist(content)
    since = timestamp(datetime.now(UTC) - timedelta(seconds=_RECENT_SECONDS))
    for memory in (each for each in recent if each.created_at > since):
        asked = gist(memory.content)
        if told[: len(asked)] == asked and subjects.issuperset(told[len(asked) :]):
            return memory
    return None


def _latest_requests(index: Index) -> list[Memory]:
    rows = index.postings.facet(f"{facets.TAG}provenance:{ASKED}") & index.postings.facet(
        facets.LIVE
    )
    return index.records.newest(rows, _RECENT_REQUESTS)


@operation
def replaced_by(workspace: Workspace, memory_id: str) -> Memory | None:
    """What accepting a proposal would supersede: what it corrects, or that memory's successor."""
    proposal = checked_proposal(show(workspace, memory_id))
    wanted, seen = proposal.supersedes, set[str]()
    with reading(workspace.upkeep.run()) as indexes, suppress(MemoryNotFoundError):
        # What someone else may have proposed has no say over another context.
        own = [i for i in indexes if i.context.name == proposal.context and i.context.is_shared]
        while wanted and wanted not in seen:
            seen.add(wanted)
            index, old, _ = locate(own or indexes, wanted)
            if wanted != proposal.supersedes and old.created_at > proposal.created_at:
                # The user has corrected it again since, and the later word stands.
                return None
            if old.is_live:
                return old if index.context.can_write else None
            rows = index.postings.facet(facets.SUPERSEDES + old.id)
            later = index.records.ids_at(rows - index.postings.facet(facets.STATUS + "proposed"))
            wanted = later[-1] if later else None
    return None


def accept(workspace: Workspace, memory_id: str, content: str | None, to: str | None) -> Memory:
    workspace.check_is_user("accept a proposal")
    proposal = checked_proposal(show(workspace, memory_id))
    old = replaced_by(workspace, proposal.address)
    target = _target(workspace, proposal, old, to)
    fields: Any = {"status": "active", "verified": today()}
    twin = _saved_twin(workspace, proposal, target)
    new = twin or proposal
    if old and old.context == target and old.address != new.address:
        if content == old.content:
            raise InvalidInputError("That is the text that it corrects. To keep that, reject it.")
        if content is not None:
            amend(workspace, new.address, content, {}, {}, False)
        if new.context != target:
            from terragraph.memories.move import move_all

            # Whoever had the old fact needs the new one.
            new = move_all(workspace, (new.address,), target, allow_secrets=False)[0].memory
        accepted = supersede(workspace, old.address, None, new.address, fields, False)
    else:
        accepted = amend(workspace, new.address, content, fields, {}, False)
    if twin:
        reject(workspace, proposal.address)
    return accepted


def _target(workspace: Workspace, proposal: Memory, old: Memory | None, to: str | None) -> str:
    """What was said in private reaches other people only if the user names their context."""
    places = dict.fromkeys([proposal.context, *([old.context] if old else [])])
    if to is not None:
        if (name := workspace.location.checked_name(to)) not in places:
            raise ConflictError(f"The proposal can be accepted only into {' or '.join(places)}.")
        return name
    *own, usual = places
    if own and any(c.is_shared for c in workspace.location.contexts() if c.name == usual):
        raise ConflictError(
            f"The proposal {proposal.id} corrects a memory in {usual}, which others can read. Add "
            f"`--to {usual}` to share it and replace that, or `--to {own[0]}` to keep it private."
        )
    return usual


@operation
def _saved_twin(workspace: Workspace, proposal: Memory, target: str) -> Memory | None:
    """A correction that the user asked to remember is live already, and proposes only the swap.

    The same words in any third context stay there, for those who read it.
    """
    with reading(workspace.upkeep.run()) as indexes:
        near = (i for i in indexes if i.context.name in (proposal.context, target))
        same = [each for i in near for each in i.records.with_content(proposal.content)]
    twins = (each for each in same if each.is_live and proposal.supersedes)
    return min(twins, key=lambda each: each.context != target, default=None)


def reject(workspace: Workspace, memory_id: str) -> "Forgotten":
    from terragraph.memories.forget import forget

    return forget(workspace, (checked_proposal(show(workspace, memory_id)).address,))[0]
