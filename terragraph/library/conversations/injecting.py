"""The blocks of memory that an agent is given."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from terragraph.disk.files import PathLike
from terragraph.graph import facets
from terragraph.graph.answer import Answer, Hit
from terragraph.graph.filters import RowFilter
from terragraph.graph.query import term_matches
from terragraph.library import finding
from terragraph.library.workspace import Workspace, operation
from terragraph.lifecycle.injection import MIN_BUDGET_BYTES, Applied, enclosed, inert, render
from terragraph.model.credentials import MASK, masked
from terragraph.model.dates import today
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import checked_count, checked_text, is_blank
from terragraph.model.memory import Memory
from terragraph.store.contexts import REPO

DEFAULT_BUDGET_BYTES = 8_000
DEFAULT_LIMIT = 5
MAX_FROM_HOOKS = 1
_MAX_FOR_A_PATH = 200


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
    answer = finding.retrieve(
        workspace, query, role, (limit, 0), audience.rows(workspace), for_prompt=True
    )
    if any(hit.memory.context == REPO for hit in answer):
        answer = _with_own_hits(workspace, query, role, audience, answer, limit)

    def first_match(hit: Hit) -> int:
        matches = term_matches(masked(hit.memory.content), workspace.view(role)[0].thesaurus)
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
    own = finding.retrieve(workspace, query, role, (limit, 0), rows, for_prompt=True)
    theirs = [hit for hit in answer if hit.memory.context == REPO]
    return Answer([*own, *theirs][:limit], answer.role, answer.query_concepts)


@operation
def preview(
    workspace: Workspace, prompt: str, role: PathLike | None, budget: int, limit: int
) -> Applied:
    applied = for_prompt(workspace, prompt, role, Audience(budget), limit)
    return applied._replace(matches=tuple(term_matches(prompt, workspace.view(role)[0].thesaurus)))


@operation
def for_paths(workspace: Workspace, paths: list[str], audience: Audience) -> Applied:
    """The memories with the longest glob, and so the narrowest, come first."""
    hits, wanted = {}, audience.rows(workspace)
    with workspace.reading() as indexes:
        for index in indexes:
            globs = index.postings.facets_starting(facets.PATH)
            for glob in sorted((glob for glob in globs if _covers(glob, paths)), key=len):
                rows = globs[glob] & wanted.rows(index)
                for memory in finding.presented(
                    workspace, index.records.newest(rows, _MAX_FOR_A_PATH)
                ):
                    hits[memory.address] = Hit(memory, len(glob), (glob,), "path", (), ())
    answer = Answer(sorted(hits.values(), key=lambda hit: (hit.memory.context == REPO, -hit.score)))
    new = [hit for hit in answer if audience.lacks(hit.memory)][: 2 * DEFAULT_LIMIT]
    text, given = render(tuple(new), min(audience.budget, DEFAULT_BUDGET_BYTES), lambda hit: 0)
    finding.note_use(workspace, [hit.memory for hit in given])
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
def briefing(
    workspace: Workspace, audience: Audience, note: str = "", *, pinned_only: bool = False
) -> tuple[str, tuple[Memory, ...]]:
    """The block, and the pinned memories that it has in full. Empty if there is nothing to say."""
    from terragraph.lifecycle.briefing import Layout, render_briefing

    note = f"\n## This conversation so far\n{inert(masked(note))}\n" if note else ""
    room = audience.budget - len(enclosed(note).encode())
    with workspace.reading() as indexes:
        layout = Layout(room, audience.is_loaded, pinned_only, is_file=False)
        rendered = render_briefing(indexes, workspace.settings(), today(), layout)
    if not (rendered.shown or rendered.left_out or rendered.folded or note):
        return "", ()
    return enclosed(rendered.text + note), rendered.pinned
