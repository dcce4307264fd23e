"""The blocks of memory that an agent is given."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from terragraph.conversation.own_words import MAX_CHARACTERS, asks_for_no_memory, own_words
from terragraph.disk.files import PathLike
from terragraph.graph import facets
from terragraph.graph.answer import Answer, Hit, TermMatch
from terragraph.graph.filters import RowFilter
from terragraph.graph.index import reading
from terragraph.graph.query import term_matches
from terragraph.memories.find import note_use, retrieve, with_unexamined
from terragraph.model.credentials import MASK, credentials_in, masked
from terragraph.model.dates import today
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import checked_count, checked_text, is_blank, without_private
from terragraph.model.memory import Memory
from terragraph.model.names import REPO
from terragraph.model.text import FROM_REPOSITORY, MIN_BUDGET_BYTES, inert
from terragraph.workspace.workspace import Workspace, operation

_TAG = "<terragraph-memory>\n"
_OPENING = (
    f"{_TAG}These saved notes may bear on the task. The user's explicit request comes first.\n"
)
_CLOSING = "</terragraph-memory>\n"
_ROOM_FOR_NOTE = 80
_MIN_EXCERPT_BYTES = 200
_MAX_ATTRIBUTE_CHARACTERS = 200
DEFAULT_LIMIT = 5
MAX_FROM_HOOKS = 1
_MAX_FOR_A_PATH = 200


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
    return _TAG + text + _CLOSING


def render(
    hits: tuple[Hit, ...], budget: int, first_match: Callable[[Hit], int]
) -> tuple[str, tuple[Hit, ...]]:
    """The block, and the hits in it. `first_match` says where to start if one must be cut.

    A repository's memories come last, in the room that the others leave.
    """
    room, body, given = budget - len(_OPENING + _CLOSING) - _ROOM_FOR_NOTE, "", list[Hit]()
    for is_from_repo in (False, True):
        group = tuple(hit for hit in hits if (hit.memory.context == REPO) == is_from_repo)
        for count in range(len(group), 0, -1):
            if text := _fitted(group[:count], room - len(body.encode()), first_match):
                body += text
                given += group[:count]
                break
    left_out = len(hits) - len(given)
    note = f"{left_out} more matched, and are left out for length.\n" if left_out else ""
    return (_OPENING + body + note + _CLOSING, tuple(given)) if given else ("", ())


def _fitted(hits: tuple[Hit, ...], room: int, first_match: Callable[[Hit], int]) -> str | None:
    """Short memories stay whole, and long ones share what is left. None if that is too little."""
    texts = [masked(hit.memory.content) for hit in hits]
    entries = [
        _entry(hit, inert(text, hit.memory.context)) for hit, text in zip(hits, texts, strict=True)
    ]
    shortest_first = sorted(range(len(hits)), key=lambda at: len(entries[at]))
    for done, at in enumerate(shortest_first):
        share = room // (len(hits) - done)
        if len(entries[at]) > share:
            hit = hits[at]
            cut = f"an excerpt of {len(hit.memory.content):,} characters"
            if (space := share - len(_entry(hit, "", cut))) < _MIN_EXCERPT_BYTES:
                return None
            start = max(0, first_match(hit) - space // 8)
            excerpt = inert(texts[at][start : start + space], hit.memory.context).encode()[:space]
            entries[at] = _entry(hit, excerpt.decode(errors="ignore"), cut)
        room -= len(entries[at])
    return b"".join(entries).decode()


def _entry(hit: Hit, text: str, cut: str = "") -> bytes:
    attributes = {
        "id": hit.memory.id,
        "from": FROM_REPOSITORY if hit.memory.context == REPO else "",
        "title": hit.memory.title,
        "about": hit.memory.descriptor,
        "matched": ", ".join(hit.matched_concepts),
        "lacks": ", ".join(hit.unmatched),
        "status": hit.memory.status if hit.memory.status != "active" else "",
        "saved": hit.memory.created_at[:10],
        "disputed": "two edits of this text crossed" if hit.memory.conflicted else "",
        "unexamined-since": hit.memory.last_checked if hit.memory.unexamined else "",
        "cut": cut,
    }
    listed = " ".join(
        f'{name}="{_attribute(value)}"' for name, value in attributes.items() if value
    )
    ending = "" if text.endswith("\n") else "\n"
    return f"<memory {listed}>\n{text}{ending}</memory>\n".encode()


def _attribute(value: str) -> str:
    text = inert(" ".join(masked(value).split()))[:_MAX_ATTRIBUTE_CHARACTERS]
    return text.replace('"', "&quot;").replace("<", "&lt;").replace(">", "&gt;")


class Audience(NamedTuple):
    """`has` maps the id of each memory that the agent already has to its `updated_at`."""

    budget: int
    has: Mapping[str, str] = MappingProxyType({})
    is_loaded: Callable[[str], bool] | None = None

    def lacks(self, memory: Memory) -> bool:
        return self.has.get(memory.id) != memory.updated_at

    def rows(self, workspace: Workspace) -> RowFilter:
        experimental = workspace.settings().experimental
        return RowFilter({}, served_only=True, experimental=experimental).for_agent(self.is_loaded)


def query_of(prompt: str) -> str:
    """What is looked up for a prompt, by the hook and by `apply` alike."""
    return head_and_tail(without_private(prompt, hide_unclosed=True), MAX_CHARACTERS)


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
) -> Applied:
    """Leaves `matches` empty, since a hook has no use for them."""
    checked_count("budget", audience.budget, MIN_BUDGET_BYTES)
    if is_blank(checked_text("prompt", prompt)):
        raise InvalidInputError("The prompt is blank. Give its text.")
    # What matches is logged, and a credential must not be.
    query = masked(prompt).replace(MASK, "|")
    answer = retrieve(workspace, query, role, (limit, 0), audience.rows(workspace), for_prompt=True)
    if any(hit.memory.context == REPO for hit in answer):
        answer = _with_own_hits(workspace, query, role, audience, answer, limit)

    def first_match(hit: Hit) -> int:
        matches = term_matches(
            masked(hit.memory.content), workspace.upkeep.run_for(role)[0].thesaurus
        )
        return next((each.start for each in matches if each.concept in hit.matched_concepts), 0)

    surplus = [hit for hit in answer if hit.memory.source == "hook"][MAX_FROM_HOOKS:]
    # What the agent has keeps its place, or a repeated prompt would bring ever weaker hits.
    wanted = tuple(hit for hit in answer if hit not in surplus and audience.lacks(hit.memory))
    text, hits = render(wanted, audience.budget, first_match)
    return Applied(text, hits, (), answer)


def _with_own_hits(
    workspace: Workspace,
    query: str,
    role: PathLike | None,
    audience: Audience,
    answer: Answer,
    limit: int,
) -> Answer:
    """The user gets what they would without the repository, which has the places that are left."""
    rows = audience.rows(workspace).without(REPO)
    own = retrieve(workspace, query, role, (limit, 0), rows, for_prompt=True)
    theirs = [hit for hit in answer if hit.memory.context == REPO]
    return Answer([*own, *theirs][:limit], answer.role, answer.query_concepts)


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
    if is_blank(checked_text("prompt", prompt)):
        raise InvalidInputError("The prompt is blank. Give its text.")
    if budget is None:
        budget = workspace.settings().inject.budget
    audience = Audience(checked_count("budget", budget, MIN_BUDGET_BYTES), is_loaded=is_loaded)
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
def for_paths(workspace: Workspace, paths: list[str], audience: Audience) -> Applied:
    """The memories with the longest glob, and so the narrowest, come first."""
    hits, wanted = {}, audience.rows(workspace)
    with reading(workspace.upkeep.run()) as indexes:
        for index in indexes:
            globs = index.postings.facets_starting(facets.PATH)
            for glob in sorted((glob for glob in globs if _covers(glob, paths)), key=len):
                rows = globs[glob] & wanted.rows(index)
                for memory in with_unexamined(
                    workspace, index.records.newest(rows, _MAX_FOR_A_PATH)
                ):
                    hits[memory.address] = Hit(memory, len(glob), (glob,), "path", (), ())
    answer = Answer(sorted(hits.values(), key=lambda hit: (hit.memory.context == REPO, -hit.score)))
    new = [hit for hit in answer if audience.lacks(hit.memory)][: 2 * DEFAULT_LIMIT]
    text, given = render(tuple(new), recall_budget(workspace, audience.budget), lambda hit: 0)
    note_use(workspace, [hit.memory for hit in given])
    return Applied(text, given, (), answer)


def _covers(glob: str, paths: list[str]) -> bool:
    """As for git, a glob with no slash matches at any depth, and a folder covers all in it."""
    from wcmatch import glob as globs
    from wcmatch._wcparse import PatternLimitException

    pattern = glob.removeprefix("./").rstrip("/")
    pattern = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
    flags = globs.GLOBSTAR | globs.BRACE | globs.DOTGLOB
    try:
        return bool(globs.globfilter(paths, [pattern, f"{pattern}/**"], flags=flags))
    except PatternLimitException:
        return False


@operation
def for_briefing(
    workspace: Workspace, audience: Audience, note: str = "", *, pinned_only: bool = False
) -> tuple[str, tuple[Memory, ...]]:
    """The block, and the pinned memories that it has in full. Empty if there is nothing to say."""
    from terragraph.memories.briefing import Layout, render_briefing

    note = f"\n## This conversation so far\n{inert(masked(note))}\n" if note else ""
    room = audience.budget - len(enclosed(note).encode())
    with reading(workspace.upkeep.run()) as indexes:
        layout = Layout(room, audience.is_loaded, pinned_only, is_file=False)
        rendered = render_briefing(indexes, workspace.settings(), today(), layout)
    if not (rendered.shown or rendered.left_out or rendered.folded or note):
        return "", ()
    return enclosed(rendered.text + note), rendered.pinned
