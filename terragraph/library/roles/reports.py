"""Look at a role: its concepts, its faults, its graph, and how well it answers."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from terragraph.disk.files import PathLike
from terragraph.disk.watch import Watch
from terragraph.graph.answer import TermMatch
from terragraph.graph.cooccurrence import Graph, edge_strength
from terragraph.graph.picture import Picture, overview, surroundings
from terragraph.graph.query import term_matches
from terragraph.learning import evaluation
from terragraph.learning.audit import RoleReport, audit
from terragraph.learning.evaluation import Evaluation, Miss, Question
from terragraph.library import finding
from terragraph.library.workspace import Workspace, operation
from terragraph.model.errors import (
    InvalidInputError,
    MemoryNotFoundError,
    RoleNotFoundError,
    UnknownNameError,
    suggestion,
)
from terragraph.model.fields import MAX_FIELD_BYTES, checked_count, checked_text
from terragraph.store.contexts import PROJECT
from terragraph.thesaurus.concept import KINDS, Concept, name_key
from terragraph.thesaurus.folder import Compiled
from terragraph.thesaurus.roles import SERVER, Role

if TYPE_CHECKING:
    from terragraph.graph.network import Network

_RANKS_SEARCHED_FOR_A_MISS = 100


class RoleInfo(NamedTuple):
    """`origin` is config, repo, user, shipped, server or path. `selected` is used unasked."""

    name: str
    origin: str
    path: str | None
    language: str
    extends: tuple[str, ...]
    following: bool
    selected: bool
    problem: str | None = None


class Neighbour(NamedTuple):
    """`memories` hold both concepts. `related` is whether a `related::` link joins them."""

    concept: str
    memories: int
    strength: float
    related: bool


def _info(workspace: Workspace, role: Role) -> RoleInfo:
    extends = tuple(dict.fromkeys(parent.name for parent in role.extends))
    following = os.path.exists(workspace.views.follow_marker(role))
    is_selected = False
    # The list of roles is where one looks when the selected one is missing.
    with suppress(RoleNotFoundError, InvalidInputError):
        is_selected = role == workspace.views.role(None)
    return RoleInfo(
        role.name, role.origin, role.path, role.language, extends, following, is_selected
    )


@operation
def listed(workspace: Workspace) -> tuple[RoleInfo, ...]:
    finder, _ = workspace.views.finder(Watch())
    roles = []
    for name in finder.names():
        try:
            roles.append(_info(workspace, finder.find(name)))
        except (InvalidInputError, RoleNotFoundError) as error:
            roles.append(RoleInfo(name, "", None, "", (), False, False, str(error)))
    return tuple(roles)


@operation
def described(workspace: Workspace, name: PathLike | None) -> RoleInfo:
    return _info(workspace, workspace.views.role(name))


@operation
def concepts(workspace: Workspace, name: PathLike | None) -> tuple[Concept, ...]:
    return tuple(workspace.view(name)[0].thesaurus.as_written())


@operation
def own_concepts(workspace: Workspace, name: PathLike | None) -> list[Concept]:
    """Less those that it has from a server, which may be another team's."""
    role = workspace.views.role(name)
    role = role._replace(extends=tuple(each for each in role.extends if each.origin != SERVER))
    project = [context for context in workspace.place.contexts() if context.name == PROJECT]
    return workspace.views.view_of(role, project, Watch()).thesaurus.as_written()


@operation
def matches(workspace: Workspace, name: PathLike | None, text: str) -> tuple[TermMatch, ...]:
    return tuple(term_matches(checked_text("text", text), workspace.view(name)[0].thesaurus))


@contextmanager
def _graph(workspace: Workspace, name: PathLike | None) -> Iterator[tuple[str, Graph]]:
    view, indexes = workspace.view(name)
    with workspace.reading(indexes):
        yield view.role.name, Graph(view.thesaurus, indexes)


@operation
def check(workspace: Workspace, name: PathLike | None) -> RoleReport:
    with _graph(workspace, name) as (role, graph):
        return audit(role, graph)


@operation
def network(
    workspace: Workspace, name: PathLike | None, limit: int | None, *, only_strongest: bool = False
) -> "Network":
    from terragraph.graph.network import build_network

    with _graph(workspace, name) as (_, graph):
        return build_network(
            graph, limit and checked_count("limit", limit), only_strongest=only_strongest
        )


@operation
def neighbours(
    workspace: Workspace, name: PathLike | None, term: str, limit: int
) -> tuple[Neighbour, ...]:
    with _graph(workspace, name) as (role, graph):
        concepts, named = graph.all_concepts(), graph.thesaurus.named(term)
        concept = _concept_named(role, graph, term, concepts)
        own, linked = graph.holders(concept), graph.thesaurus.linked_with(concept)
        found = []
        for other in concepts:
            theirs = graph.holders(other)
            if other not in named and ((shared := own.count_shared(theirs)) or other in linked):
                strength = edge_strength(shared, own.size, theirs.size)
                found.append(Neighbour(other.name, shared, strength, other in linked))
    found.sort(key=lambda each: (not each.related, -each.strength, each.concept))
    return tuple(found[: checked_count("limit", limit)])


def _concept_named(role: str, graph: Graph, term: str, known: Iterable[Compiled] = ()) -> Compiled:
    if not (named := graph.thesaurus.named(checked_text("concept", term, MAX_FIELD_BYTES))):
        nearest = suggestion(term, (concept.name for concept in known))
        raise UnknownNameError(f"The role {role!r} has no concept {term!r}.{nearest}")
    return min(
        named, key=lambda each: (name_key(each.name) != name_key(term), KINDS.index(each.kind))
    )


@operation
def picture(
    workspace: Workspace, name: PathLike | None, term: str | None, size: int, page: tuple[int, int]
) -> Picture:
    size = checked_count("size", size, 1)
    lexicon = workspace.view(name)[0].lexicon
    with _graph(workspace, name) as (role, graph):
        if term is None:
            return overview(graph, lexicon, size)
        centre = _concept_named(role, graph, term)
        written = [c for folder in graph.thesaurus.folders for c in folder.concepts(centre.name)]
        terms = {name_key(term): term for concept in written for term in concept.synonyms}
        rows = dict(zip(graph.indexes, graph.holders(centre).rows, strict=True))
        found = surroundings(graph, centre, size)
        memories = finding.newest(workspace, rows, *page)
    return found._replace(terms=tuple(terms.values()), memories=memories)


def evaluate(
    workspace: Workspace, questions: PathLike | Iterable[Question], role: PathLike | None, k: int
) -> Evaluation:
    checked_count("k", k, 1)
    if isinstance(questions, str | os.PathLike):
        questions = evaluation.read_questions(questions)
    questions = evaluation.checked(questions)
    return evaluation.evaluate(
        questions,
        k,
        lambda each: finding.retrieve(workspace, each.query, each.role or role, (k, 0), {}),
        lambda each, memory_id: Miss(
            each.query,
            memory_id,
            *_why_missed(workspace, each.query, each.role or role, memory_id, k),
        ),
    )


@operation
def _why_missed(
    workspace: Workspace, query: str, role: PathLike | None, memory_id: str, k: int
) -> tuple[str, str]:
    try:
        memory = finding.show(workspace, memory_id)
    except MemoryNotFoundError:
        memory = None
    if memory is None or memory.id != memory_id:
        return "unknown_id", "No memory in view has this whole id."
    if not memory.is_live:
        return "dormant", f"The memory is {memory.status if memory.enabled else 'disabled'}."
    depth = k + _RANKS_SEARCHED_FOR_A_MISS
    answer = finding.retrieve(workspace, query, role, (depth, 0), {}, use_bar=False)
    if answer.reason == "no_concept":
        return "no_concept", f"{answer.explanation} Teach it the query's words."
    thesaurus = workspace.view(role)[0].thesaurus
    if not (held := thesaurus.concepts_in(memory.searchable_text)):
        return "unreachable", "The memory has none of the role's concepts."
    ids = [hit.memory.id for hit in answer]
    if memory_id in ids[:k]:
        return "below_bar", "The memory matches, but too weakly to clear the bar."
    if memory_id in ids:
        return "outranked", f"The memory ranks {ids.index(memory_id) + 1}."
    if set(held).intersection(thesaurus.concepts_in(query)):
        return "outranked", f"The memory is not among the first {depth}."
    return "no_shared_concept", "The query and the memory share no concept. Teach a synonym."
