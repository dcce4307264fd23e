"""What the checks put before a person, and the answer that makes them stop asking."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from pyroaring import BitMap

from terragraph.checks.findings import PATIENT, THOROUGH, Findings, mark_of
from terragraph.checks.usefulness import Unhelpful, is_unhelpful, unhelpful
from terragraph.graph import facets
from terragraph.graph.index import reading
from terragraph.memories.changes import commit
from terragraph.memories.correct import amend
from terragraph.memories.find import locate, newest
from terragraph.memories.save import capture_event
from terragraph.model.dates import today
from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.memory import Memory
from terragraph.store.contexts import Context
from terragraph.store.usage import Usage
from terragraph.workspace.workspace import Workspace, operation

MAX_LISTED = 100


class Pair(NamedTuple):
    """Two live memories that seem to say the same, or not both to be true."""

    kind: Literal["duplicate", "contradiction"]
    older: Memory
    newer: Memory

    @property
    def can_supersede(self) -> bool:
        """Whether `supersede` can replace one of them by the other."""
        return self.older.context == self.newer.context and self.older.content != self.newer.content


class Outdated(NamedTuple):
    """A memory that names what this checkout no longer has. `reasons` has a sentence for each."""

    memory: Memory
    reasons: tuple[str, ...]


class Review(NamedTuple):
    """At most 100 of each, and `has_more` if others wait behind them.

    `warnings` say what could not be checked.
    """

    pairs: tuple[Pair, ...] = ()
    outdated: tuple[Outdated, ...] = ()
    has_more: bool = False
    warnings: tuple[str, ...] = ()
    unhelpful: tuple[Unhelpful, ...] = ()


class Proposals(NamedTuple):
    """A page of the proposals that you can accept or reject, and their `total`."""

    total: int
    memories: tuple[Memory, ...]


@operation
def proposals(workspace: Workspace, limit: int | None, offset: int) -> Proposals:
    with reading(workspace.upkeep.run()) as indexes:
        writable = (each for each in indexes if each.context.can_write)
        rows = {each: each.postings.facet(facets.STATUS + "proposed") for each in writable}
        return Proposals(sum(map(len, rows.values())), newest(workspace, rows, limit, offset))


@operation
def review(workspace: Workspace, *, thorough: bool) -> Review:
    if not (indexes := workspace.upkeep.run()):
        return Review()
    findings = Findings(workspace, indexes, THOROUGH if thorough else PATIENT)
    with reading(indexes):
        pairs = tuple(islice(_pairs(findings), MAX_LISTED + 1))
        outdated = tuple(islice(_outdated(findings), MAX_LISTED + 1))
        idle = tuple(islice(unhelpful(indexes), MAX_LISTED + 1))
    has_more = max(len(pairs), len(outdated), len(idle)) > MAX_LISTED
    problems = _problems(findings)
    return Review(pairs[:MAX_LISTED], outdated[:MAX_LISTED], has_more, problems, idle[:MAX_LISTED])


def _problems(findings: Findings) -> tuple[str, ...]:
    problems = []
    if count := findings.unchecked:
        problems.append(
            f"{count:,} memories are not checked yet. `terragraph memory review` does that."
        )
    if findings.checkout and findings.checkout.problem:
        problems.append(findings.checkout.problem)
    return tuple(problems)


def _pairs(findings: Findings) -> Iterator[Pair]:
    """Contradictions first, and of each kind the latest found."""
    for kind, *places in findings.ledger.rows(
        "SELECT kind, source, row, other_source, other_row FROM pairs "
        "WHERE (source, row) < (other_source, other_row) ORDER BY kind, rowid DESC"
    ):
        if pair := findings.open_pair(*places):
            yield Pair(kind, *pair)


def _outdated(findings: Findings) -> Iterator[Outdated]:
    for index in filter(findings.is_about_checkout, reversed(findings.indexes)):
        named = findings.ledger.rows(
            "SELECT row, kind, name FROM names WHERE source = ?", index.birth
        )
        rows = BitMap(row for row, kind, name in named if findings.gone(kind, name))
        for glob, holders in index.postings.facets_starting(facets.PATH).items():
            if findings.gone_under(glob):
                rows |= holders
        for row in rows & findings.rows(index):
            memory = index.records.at([row])[row]
            if gone := findings.gone_from(memory):
                yield Outdated(memory, tuple(map(str, gone)))


@operation
def keep(workspace: Workspace, memory_id: str, other_id: str | None) -> None:
    workspace.check_is_user("decide that a memory is right as it is")
    indexes = workspace.upkeep.run()
    with reading(indexes):
        located = [locate(indexes, each) for each in (memory_id, other_id) if each is not None]
    contexts = {memory: index.context for index, memory, _ in located}
    memories = [memory for _, memory, _ in located]
    if other_id is None:
        findings = Findings(workspace, indexes, PATIENT)
        with reading(indexes):
            gone, is_idle = findings.gone_from(memories[0]), is_unhelpful(*located[0][:2])
        if is_idle:
            usage = Usage(located[0][0].context.folder)
            usage.clear_marks(memories[0].id)
            usage.note(memories[0].id, today().isoformat())
        marks = [mark_of(memories[0].content, str(each.thing)) for each in gone]
        if not (marks or is_idle):
            nothing = f"The memory {memories[0].id} names nothing that is gone."
            raise ConflictError(" ".join(_problems(findings)) or nothing)
    elif len(contexts) == 1:
        raise InvalidInputError("Those are one memory. Name the two that should both be kept.")
    else:
        marks = [mark_of(*(memory.content for memory in memories))]
    if marks:
        _record(workspace, contexts, marks)


def _record(workspace: Workspace, contexts: dict[Memory, Context], marks: list[str]) -> None:
    """A mark derives from the texts, so it goes only where no reader lacks one of them."""
    is_one_context = len({*contexts.values()}) == 1
    holders = [
        memory
        for memory, context in contexts.items()
        if context.can_write and (is_one_context or not context.is_shared)
    ]
    if holders:
        # A rule from a file is best left as its file has it.
        holder = min(holders, key=lambda memory: "file" in memory.details)
        amend(workspace, holder.address, None, {"tags": marks}, {}, False)
        return
    personal = workspace.context_for_writing(workspace.location.personal_name)
    text = "A record of memories that were reviewed and kept as they are."
    fields = {"content": text, "status": "retired", "tags": marks}
    with workspace.writing(personal) as index:
        commit(workspace, index, ([], capture_event(personal, fields)))
