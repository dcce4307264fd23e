"""What the checks add when memories are served."""

from collections.abc import Callable, Iterable
from functools import partial

from terragraph.checks.findings import FOR_PROMPT, FOR_QUESTION, Effort, Findings
from terragraph.graph.answer import Answer, Hit
from terragraph.graph.index import Index, reading
from terragraph.model.credentials import masked
from terragraph.model.memory import Memory
from terragraph.model.names import is_from_repository
from terragraph.model.text import counted, snippet
from terragraph.workspace.workspace import Workspace, operation

_MAX_GONE = 3
_ID_WIDTH, _QUOTE_WIDTH = 40, 80


@operation
def catch_up(workspace: Workspace, effort: Effort) -> bool:
    """Do ahead of a conversation what its prompts have no time for. False if some is left."""
    return not Findings(workspace, workspace.upkeep.run(), effort).is_unfinished


def cautioner(
    workspace: Workspace, indexes: list[Index], effort: Effort = FOR_QUESTION
) -> Callable[[Memory], tuple[str, ...]]:
    """Gives the cautions of a memory. Make it before reading, and call it while reading."""
    return partial(_cautions, Findings(workspace, indexes, effort))


@operation
def with_cautions(
    workspace: Workspace, hits: Iterable[Hit], effort: Effort = FOR_PROMPT
) -> tuple[Hit, ...]:
    if not (hits := list(hits)):
        return ()
    indexes = workspace.upkeep.run(follow=False)
    findings = Findings(workspace, indexes, effort, [hit.memory.id for hit in hits])
    cautions_of, in_view = partial(_cautions, findings), {each.context.name for each in indexes}
    with reading(indexes):
        found = [cautions_of(h.memory) if h.memory.context in in_view else () for h in hits]
    return tuple(hit._replace(cautions=each) for hit, each in zip(hits, found, strict=True))


def cautioned(workspace: Workspace, answer: Answer) -> Answer:
    hits = with_cautions(workspace, answer, FOR_QUESTION)
    return Answer(hits, answer.role, answer.query_concepts, answer.reason, answer.typos)


def _cautions(findings: Findings, memory: Memory) -> tuple[str, ...]:
    gone = tuple(map(str, findings.gone_from(memory)[:_MAX_GONE]))
    rivals = [a if b.address == memory.address else b for a, b in findings.rivals(memory)]
    return (_conflict(findings, memory, rivals), *gone) if rivals else gone


def _conflict(findings: Findings, memory: Memory, rivals: list[Memory]) -> str:
    """It names only the newest, so that a caution does not crowd out what it is about."""
    other = max(rivals, key=findings.written_at)
    ours, theirs = findings.written_at(memory), findings.written_at(other)
    age = "equally old" if ours == theirs else "newer" if ours < theirs else "older"
    more = f"{counted(len(rivals) - 1, 'other')} and " if rivals[1:] else ""
    start = f"It may conflict with {more}the {age} memory {snippet(other.id, _ID_WIDTH)}"
    # A repository's words must not appear inside what is the user's own.
    if is_from_repository(other.context) and not is_from_repository(memory.context):
        return f"{start}, from the repository's files."
    return f"{start}: {snippet(masked(other.content), _QUOTE_WIDTH)}"
