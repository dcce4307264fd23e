"""The blocks of memory that an agent is given."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

from terragraph.checks.cautions import catch_up, cautioner, with_cautions
from terragraph.checks.findings import FOR_PROMPT, FOR_QUESTION
from terragraph.conversation.excerpts import CLOSING, TAG, passage_key, render, with_passages
from terragraph.conversation.own_words import (
    MAX_CHARACTERS,
    asks_for_no_memory,
    own_words,
    typed_in,
)
from terragraph.disk.files import PathLike
from terragraph.disk.program import as_command, program
from terragraph.graph.answer import Answer, Hit, TermMatch
from terragraph.graph.filters import RowFilter
from terragraph.graph.index import reading
from terragraph.memories.find import retrieve
from terragraph.model.credentials import MASK, credentials_in, masked
from terragraph.model.dates import today
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import checked_count, checked_text, is_blank, without_private
from terragraph.model.memory import Memory
from terragraph.model.passages import Passage
from terragraph.model.text import MIN_BUDGET_BYTES, inert
from terragraph.thesaurus.thesaurus import Thesaurus
from terragraph.workspace.workspace import Workspace, operation

DEFAULT_LIMIT = 15
MAX_FROM_HOOKS = 1
MAX_PASSAGES = 15


class Applied(NamedTuple):
    """`text` is exactly what would be added to the prompt, and holds `hits`. It may be empty."""

    text: str
    hits: tuple[Hit, ...]
    matches: tuple[TermMatch, ...]
    answer: Answer

    @property
    def masked(self) -> tuple[str, ...]:
        """The ids of the memories in which a credential was masked."""
        memories = (hit.memory for hit in self.hits)
        return tuple(each.id for each in memories if credentials_in(each.searchable_text))

    @property
    def injected_bytes(self) -> int:
        """The size of `text` in UTF-8."""
        return len(self.text.encode())

    @property
    def estimated_tokens(self) -> int:
        """A rough count, at four bytes to a token."""
        return -(-self.injected_bytes // 4)


def enclosed(text: str) -> str:
    """The tags also let extraction recognise this text, should it come back in a prompt."""
    return TAG + text + CLOSING


class Audience(NamedTuple):
    """`has` maps each memory or passage that the agent already has to its `updated_at`."""

    budget: int
    has: Mapping[str, str] = MappingProxyType({})
    is_loaded: Callable[[str], bool] | None = None

    def lacking(self, hits: Iterable[Hit]) -> tuple[Hit, ...]:
        """The hits, less the passages that it has."""
        left = []
        for hit in hits:
            version = hit.memory.updated_at
            new = tuple(p for p in hit.passages if self.has.get(passage_key(hit, p)) != version)
            if new and self.has.get(hit.memory.id) != version:
                left.append(hit._replace(passages=new))
        return tuple(left)

    def rows(self, workspace: Workspace) -> RowFilter:
        experimental = workspace.settings().experimental
        return RowFilter({}, served_only=True, experimental=experimental).for_agent(self.is_loaded)


def query_of(prompt: str) -> str:
    """What is looked up for a prompt, by the hook and by `apply` alike."""
    text = head_and_tail(without_private(prompt, hide_unclosed=True), MAX_CHARACTERS)
    # Every diff starts so, and is no more about git for that.
    return text.replace("diff --git a/", "--- a/")


def head_and_tail(text: str, size: int) -> str:
    """A pasted log is in the middle, and what is asked about it at either end."""
    return text if len(text) <= size else f"{text[: size // 2]}\n\n{text[-size // 2 :]}"


def recall_budget(workspace: Workspace, room: int) -> int:
    """The user's setting, as far as the host has room for it."""
    return min(room, workspace.settings().inject.budget)


@operation
def for_prompt(
    workspace: Workspace,
    prompt: str,
    role: PathLike | None,
    audience: Audience,
    limit: int = DEFAULT_LIMIT,
    *,
    is_typed: bool = True,
) -> Applied:
    """Leaves `matches` empty, since a hook has no use for them."""
    checked_count("budget", audience.budget, MIN_BUDGET_BYTES)
    if is_blank(checked_text("prompt", prompt)):
        raise InvalidInputError("The prompt is blank. Give its text.")
    # What matches is logged, and a credential must not be.
    query = masked(prompt).replace(MASK, "|")
    ask = partial(
        retrieve,
        workspace,
        query,
        role,
        (limit, 0),
        for_prompt=True,
        typed=typed_in(query) if is_typed else None,
    )
    answer = ask(audience.rows(workspace))
    if theirs := [hit for hit in answer if hit.is_from_repository]:
        # The user gets what they would without the repository, which has the places that are left.
        hits = [*ask(audience.rows(workspace).without_repositories()), *theirs][:limit]
        answer = Answer(hits, answer.role, answer.query_concepts, None, answer.typos)
    if not answer:
        return Applied("", (), (), answer)
    thesaurus = workspace.views.view(role, workspace.location.contexts()).thesaurus
    by_time = [with_passages(hit, lambda text: 1) for hit in answer if hit.rests_on == "time"]
    by_words = [hit for hit in answer if hit.rests_on != "time"]
    surplus = [hit for hit in by_words if hit.memory.source == "hook"][MAX_FROM_HOOKS:]
    offered = [
        with_passages(hit, partial(_concepts_shared, hit, thesaurus))
        for hit in by_words
        if hit not in surplus
    ]
    # What the agent has keeps its place, or a repeated prompt would bring ever weaker hits.
    new = audience.lacking([*map(_after_rules, by_time), *_best_passages(offered, thesaurus)])
    text, given = render(with_cautions(workspace, new), audience.budget)
    return Applied(text, given, (), answer)


def _after_rules(hit: Hit) -> Hit:
    """Its passages get the room that is left by those which the prompt's words found."""
    return hit._replace(passages=tuple(p._replace(score=p.score - 1) for p in hit.passages))


def _concepts_shared(hit: Hit, thesaurus: Thesaurus, text: str) -> int:
    return len({each.name for each in thesaurus.concepts_in(text)} & {*hit.matched_concepts})


def _best_passages(hits: list[Hit], thesaurus: Thesaurus) -> list[Hit]:
    """Of passages that say the same, the first takes the one place."""
    from terragraph.graph.similarity import says_the_same, words_in

    scores = sorted((p.score for hit in hits for p in hit.passages), reverse=True)
    least, said, kept = min(scores[:MAX_PASSAGES], default=0), list[list[str]](), []
    for hit in hits:
        passages = []
        for passage in (each for each in hit.passages if each.score >= least):
            text = Passage(*passage[:3]).read_from(hit.memory.content)
            words = words_in(f"{hit.memory.title or ''} {text}", thesaurus.tokeniser)
            if not any(says_the_same(words, other) for other in said):
                said.append(words)
                passages.append(passage)
        kept += [hit._replace(passages=tuple(passages))] if passages else []
    return kept


@operation
def preview(
    workspace: Workspace,
    prompt: str,
    role: PathLike | None,
    *,
    limit: int,
    budget: int | None,
    host_budget: int | None,
    is_loaded: Callable[[str], bool] | None,
) -> Applied:
    """What `Conversation.prompt` recalls for a first prompt. Nothing is saved from the prompt."""
    from terragraph.graph.query import term_matches

    if is_blank(checked_text("prompt", prompt)):
        raise InvalidInputError("The prompt is blank. Give its text.")
    if budget is None:
        budget = workspace.settings().inject.budget
    audience = Audience(checked_count("budget", budget, MIN_BUDGET_BYTES), is_loaded=is_loaded)
    catch_up(workspace, FOR_QUESTION)
    if host_budget is not None:
        checked_count("host_budget", host_budget, MIN_BUDGET_BYTES)
        # A conversation starts with the briefing, whose pinned memories are not given again.
        _, pinned = for_briefing(workspace, audience._replace(budget=host_budget))
        has = {memory.id: memory.updated_at for memory in pinned}
        audience = Audience(min(budget, host_budget), has, is_loaded)
    view, _ = workspace.upkeep.run_for(role)
    if is_blank(query := query_of(prompt)) or asks_for_no_memory(own_words(prompt)):
        return Applied("", (), (), Answer([], view.role.name))
    applied = for_prompt(workspace, query, role, audience, limit)
    return applied._replace(matches=tuple(term_matches(prompt, view.thesaurus)))


@operation
def for_briefing(
    workspace: Workspace, audience: Audience, note: str = "", *, pinned_only: bool = False
) -> tuple[str, tuple[Memory, ...]]:
    """The block, and the pinned memories that it has in full. Empty if there is nothing to say."""
    from terragraph.memories.briefing import Layout, render_briefing

    note = f"\n## This conversation so far\n{inert(masked(note))}\n" if note else ""
    room = audience.budget - len(enclosed(note).encode())
    cautions = cautioner(workspace, indexes := workspace.upkeep.run(), FOR_PROMPT)
    location = workspace.location
    start = as_command(program(location.home if location.is_isolated else None))
    with reading(indexes):
        layout = Layout(room, audience.is_loaded, pinned_only, False, cautions, start)
        rendered = render_briefing(indexes, workspace.settings(), today(), layout)
    if not (rendered.shown or rendered.left_out or rendered.folded or note):
        return "", ()
    return enclosed(rendered.text + note), rendered.pinned
