"""`memory.roles`: look at a role, and grow its vocabulary."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

import terragraph
from terragraph.disk.documents import read_toml, set_toml_values
from terragraph.disk.files import (
    PathLike,
    Watch,
    check_in_worktree,
    make_private_folder,
    opened_output,
    replacing,
    storage_errors,
)
from terragraph.graph.answer import TermMatch
from terragraph.graph.cooccurrence import Graph, edge_strength
from terragraph.graph.index import reading
from terragraph.graph.passage_index import BY_MODEL
from terragraph.graph.picture import Picture, overview, surroundings
from terragraph.graph.query import term_matches
from terragraph.memories.correct import amend
from terragraph.memories.find import newest
from terragraph.model.errors import (
    InvalidInputError,
    RoleNotFoundError,
    UnknownNameError,
    suggestion,
)
from terragraph.model.fields import MAX_FIELD_BYTES, as_texts, checked_count, checked_text
from terragraph.model.names import PROJECT, REPO
from terragraph.roles.audit import RoleReport, audit
from terragraph.roles.authored import (
    Taught,
    checked_concept,
    found_or_new,
    gathered_concept,
    own_folder,
    project_for,
    remove_gathered,
    write_concept,
)
from terragraph.thesaurus.concept import ENGLISH, KINDS, SOFTWARE, SUPPLIED, Concept, name_key
from terragraph.thesaurus.folder import Compiled
from terragraph.thesaurus.role_finder import (
    DEFAULT_ROLE,
    IN_REPO,
    PATH,
    ROLE_FILE,
    Role,
    RoleOrigin,
)
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE, checked_language
from terragraph.workspace.role_views import RoleView
from terragraph.workspace.workspace import HasWorkspace, operation

GRAPH_FORMATS = ("graphml", "json")
DEFAULT_GRAPH_CONCEPTS = 1_000


class RoleInfo(NamedTuple):
    """The `selected` role is used when none is named. One with a `problem` has no `origin`."""

    name: str
    origin: RoleOrigin | Literal[""]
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


class Association(NamedTuple):
    """A word that `english` finds near another.

    If a weight for the pair `is_written` in the role, `strength` is that weight. 0 cuts the tie.
    """

    word: str
    strength: float
    is_written: bool = False


class Learned(NamedTuple):
    """`concepts` are new, and were written into `folders` unless it was a dry run.

    `related` is how many memories the embedding model read.
    """

    role: str
    created: bool
    following: bool
    concepts: tuple[Concept, ...]
    related: int
    folders: tuple[str, ...]


class Roles(HasWorkspace):
    """A role of None is the selected one. A role that does not exist raises RoleNotFoundError.

    A file that cannot be read is skipped, and `warnings()` names it. If that leaves the role no
    concept, InvalidInputError names the file and the line.
    """

    @operation
    def list(self) -> tuple[RoleInfo, ...]:
        """Every role that a name can reach from here. A faulty one has a `problem`."""
        finder, _ = self._workspace.views.finder(Watch())
        roles = []
        for name in finder.names():
            try:
                roles.append(self._info(finder.find(name)))
            except (InvalidInputError, RoleNotFoundError) as error:
                roles.append(RoleInfo(name, "", None, "", (), False, False, str(error)))
        return tuple(roles)

    @operation
    def show(self, role: PathLike | None = None) -> RoleInfo:
        """Where a role comes from, what it extends, and whether it follows the store."""
        return self._info(self._workspace.views.role(role))

    @operation
    def concepts(self, role: PathLike | None = None) -> tuple[Concept, ...]:
        """Its own, those of the roles it extends, and those gathered in the contexts in view."""
        view, _ = self._workspace.upkeep.run_for(role)
        return tuple(view.thesaurus.as_written())

    @operation
    def matches(self, role: PathLike | None, text: str) -> tuple[TermMatch, ...]:
        """Each place where a text names one of the role's concepts."""
        view, _ = self._workspace.upkeep.run_for(role)
        return tuple(term_matches(checked_text("text", text), view.thesaurus))

    @operation
    def teach(
        self,
        role: PathLike | None,
        concept: str,
        terms: Iterable[str] = (),
        *,
        everywhere: bool = False,
    ) -> Taught:
        """Add a concept to a role, or terms to one. Creates the role if needed.

        Inside a project it holds for that project, unless `everywhere` puts it in the role's own
        files. So does naming a role by its path, or naming one that a repository shares. Raises
        InvalidInputError for a term that could never match, and AccessError for an agent.
        """
        workspace = self._workspace
        workspace.check_is_user("change a role's own concepts")
        found, is_new = found_or_new(workspace, role)
        given = checked_concept(concept, as_texts(terms), found)
        project = project_for(workspace, found, everywhere or _is_named_place(role, found))
        return write_concept(workspace, found, is_new, given, project)

    @operation
    def preview(
        self,
        role: PathLike | None,
        concept: str,
        terms: Iterable[str] = (),
        *,
        filed: str | None = None,
        limit: int = 10,
    ) -> terragraph.Effect:
        """What the terms would lead to after `teach`, and with the memory `filed` under them."""
        from terragraph.roles.lessons import effect_of

        given = checked_concept(concept, as_texts(terms), self._workspace.views.role(role))
        return effect_of(self._workspace, role, given, filed, limit)

    def file(self, memory_id: str, concept: str, *, is_filed: bool = True) -> terragraph.Memory:
        """Put a memory under a concept that its text does not name, or take it out again."""
        change = {"concepts": [concept]}
        added, removed = (change, {}) if is_filed else ({}, change)
        return amend(self._workspace, memory_id, None, added, removed, False)

    @operation
    def taught(self, role: PathLike | None = None) -> tuple[Concept, ...]:
        """The concepts that people gave the role itself, here or in its own files, by name."""
        from terragraph.roles.lessons import taught_to

        return taught_to(self._workspace, role)

    @operation
    def remove(
        self,
        role: PathLike | None,
        concept: str,
        terms: Iterable[str] = (),
        *,
        everywhere: bool = False,
        keep_supplied: bool = False,
    ) -> terragraph.Removed:
        """Take authored or supplied terms from a concept, or with no terms the whole concept.

        It reaches the role's own files where `teach` would. `keep_supplied` leaves what agents
        gave. Raises UnknownNameError for what was not taught, InvalidInputError if a file needs a
        person's edit, and AccessError for an agent.
        """
        from terragraph.roles.removal import remove_taught

        workspace = self._workspace
        workspace.check_is_user("change a role's own concepts")
        found, terms = workspace.views.role(role), as_texts(terms)
        given = checked_concept(concept, terms, found)
        if name_key(given.name) in map(name_key, terms):
            raise InvalidInputError(f"{concept!r} names the concept. Give no terms to remove it.")
        is_wide = everywhere or _is_named_place(role, found) or not workspace.location.is_in_project
        with storage_errors("change the role"):
            return remove_taught(
                workspace, found, given, from_own_files=is_wide, keep_supplied=keep_supplied
            )

    @operation
    def supply(
        self,
        role: PathLike | None,
        concept: str,
        terms: Iterable[str],
        *,
        context: str | None = None,
    ) -> Concept:
        """Add an agent's terminology. It stays with one context, and is weaker than `teach`."""
        workspace = self._workspace
        found = workspace.views.role(role)
        given = checked_concept(concept, as_texts(terms), found)
        workspace.writer(workspace.context_for_writing(context)).teach(given, SUPPLIED, found)
        return given

    @operation
    def learn(
        self,
        role: PathLike | None,
        *,
        related: bool | None = None,
        follow: bool | None = None,
        language: str | None = None,
        dry_run: bool = False,
    ) -> Learned:
        """Mine the memories in view for concepts. Creates the role if needed.

        `related` makes the role extend `english` and use an embedding model, which is downloaded
        on first use. Without the extra `[related]` it raises MissingExtraError, and False stops
        using the model. `follow` turns learning from every later memory on or off; at first it is
        on for `default` only.
        """
        from terragraph.roles.learner import Learner

        workspace, views = self._workspace, self._workspace.views
        found, is_new = found_or_new(workspace, role)
        language = checked_language(language) if language else found.language
        # A missing extra or model should stop the command before it has changed anything.
        model = _model_folder(language) if related and not dry_run else None
        if not dry_run:
            self._set_up(found, language, follow, is_new=is_new)
        if not dry_run and related is not None:
            self._use_model(found, model)
        indexes = workspace.upkeep.run(language=language)
        view = views.view_of(found._replace(language=language), [], Watch())
        learners = [Learner(index, views, view) for index in indexes]
        concepts = [c for each in learners for c in each.learn_all(workspace.progress, dry_run)]
        embedded = 0
        if not dry_run:
            # Compile now what the first query would otherwise have to.
            view.lexicon.prepare()
            with reading(workspace.upkeep.run_for(role)[1]) as indexes:
                embedded = sum(len(each.passages.unfiled(BY_MODEL)) for each in indexes if model)
            workspace.upkeep.run_to_ask(role)
        following = views.follows(found, Watch())
        folders = tuple(learner.vocabulary.folder.path for learner in learners)
        return Learned(found.name, is_new, following, tuple(concepts), embedded, folders)

    @operation
    def promote(self, role: PathLike | None, concept: str, *, everywhere: bool = False) -> Taught:
        """Make a learned or supplied concept an authored one, for this project or `everywhere`.

        Raises InvalidInputError if the role has no such concept, and AccessError for an agent.
        """
        workspace = self._workspace
        workspace.check_is_user("change a role's own concepts")
        view, indexes = workspace.upkeep.run_for(role)
        promoted, prose = gathered_concept(view, indexes, concept)
        project = project_for(workspace, view.role, everywhere or view.role.origin == PATH)
        taught = write_concept(workspace, view.role, False, promoted, project, prose)
        for context in workspace.location.contexts():
            # Other projects still need what was learned from the contexts that they see too.
            if not project or context.name in (PROJECT, REPO):
                remove_gathered(workspace, view, context, promoted.name)
        return taught

    @operation
    def check(self, role: PathLike | None = None) -> RoleReport:
        """Skipped files, clashes, dangling links, unused concepts and unreachable memories."""
        with self._graph(role) as (view, graph):
            return audit(view.role.name, graph)

    @operation
    def neighbours(
        self, role: PathLike | None, concept: str, *, limit: int = 20
    ) -> tuple[Neighbour, ...]:
        """Linked concepts first, then the strongest edges. Raises UnknownNameError."""
        with self._graph(role) as (view, graph):
            concepts, named = graph.all_concepts(), graph.thesaurus.named(concept)
            if not named and self.associations(role, concept):
                return ()
            centre = _concept_named(view.role.name, graph, concept, concepts)
            own, linked = graph.holders(centre), graph.thesaurus.linked_with(centre)
            found = []
            for other in concepts:
                theirs = graph.holders(other)
                if other not in named and ((shared := own.count_shared(theirs)) or other in linked):
                    strength = edge_strength(shared, own.size, theirs.size)
                    found.append(Neighbour(other.name, shared, strength, other in linked))
        found.sort(key=lambda each: (not each.related, -each.strength, each.concept))
        return tuple(found[: checked_count("limit", limit)])

    @operation
    def associations(self, role: PathLike | None, word: str) -> tuple[Association, ...]:
        """A word's strongest associations. None unless the role extends `english` and it has it."""
        thesaurus = self._workspace.upkeep.run_for(role)[0].thesaurus
        tokens = thesaurus.tokeniser.tokens(checked_text("word", word, MAX_FIELD_BYTES))
        if not thesaurus.table or len(tokens) != 1:
            return ()
        thesaurus.matches(tokens)
        ties = thesaurus.written_ties(tokens[0])
        return tuple(
            Association(spelling, ties.get(token, strength), token in ties)
            for token, spelling, strength in thesaurus.table.associations(tokens[0])
        )

    @operation
    def picture(
        self,
        role: PathLike | None = None,
        concept: str | None = None,
        *,
        size: int = 30,
        limit: int = 20,
        offset: int = 0,
    ) -> Picture:
        """The role's main concepts, or one concept's neighbours and a page of its memories.

        It has at most `size` of them, and is quick however large the role. Raises
        UnknownNameError for a concept that the role does not have.
        """
        size = checked_count("size", size, 1)
        with self._graph(role) as (view, graph):
            if concept is None:
                return overview(graph, view.lexicon, size)
            centre = _concept_named(view.role.name, graph, concept)
            written = [c for folder in view.thesaurus.folders for c in folder.concepts(centre.name)]
            terms = {name_key(term): term for each in written for term in each.synonyms}
            rows = dict(zip(graph.indexes, graph.holders(centre).rows, strict=True))
            found = surroundings(graph, view.lexicon, centre, size)
            memories = newest(self._workspace, rows, limit, offset)
        return found._replace(terms=tuple(terms.values()), memories=memories)

    def graph(
        self, role: PathLike | None = None, *, limit: int | None = DEFAULT_GRAPH_CONCEPTS
    ) -> terragraph.Network:
        """The co-occurrence graph of the `limit` commonest concepts, as a `networkx.Graph`.

        Nodes have `kind` and `memories`. Edges have `weight`, the number of memories that hold
        both ends, `strength` from 0 to 1, and `related`.
        """
        return self._network(role, limit, only_strongest=False)

    def clusters(
        self, role: PathLike | None = None, *, limit: int | None = DEFAULT_GRAPH_CONCEPTS
    ) -> tuple[tuple[str, ...], ...]:
        """The graph's communities by each concept's ten strongest edges, the largest first."""
        from terragraph.graph.network import clusters_of

        return tuple(map(tuple, clusters_of(self._network(role, limit, only_strongest=True))))

    def export_graph(
        self,
        role: PathLike | None,
        path: PathLike,
        *,
        format: Literal["graphml", "json"] | None = None,
        limit: int | None = DEFAULT_GRAPH_CONCEPTS,
    ) -> None:
        """Write GraphML or networkx's node-link JSON: by default, as the name's ending says.

        Raises InvalidInputError for another format, or a path inside the store.
        """
        from terragraph.graph.network import write_network

        path = self._workspace.location.checked_output(path)
        if (chosen := format or path.rpartition(".")[2].casefold()) not in GRAPH_FORMATS:
            raise InvalidInputError("A graph is written as graphml or json. End the name in one.")
        network = self.graph(role, limit=limit)
        with storage_errors(f"write {path}"), opened_output(path) as file:
            write_network(network, chosen, file)

    def _info(self, role: Role) -> RoleInfo:
        views, is_selected = self._workspace.views, False
        extends = tuple(dict.fromkeys(parent.name for parent in role.extends))
        following = views.follows(role, Watch())
        # The list of roles is where one looks when the selected one is missing.
        with suppress(RoleNotFoundError, InvalidInputError):
            is_selected = role == views.role(None)
        return RoleInfo(
            role.name, role.origin, role.path, role.language, extends, following, is_selected
        )

    def _set_up(self, role: Role, language: str, follow: bool | None, *, is_new: bool) -> None:
        if is_new or language != role.language:
            folder = own_folder(self._workspace, role)
        if language != role.language:
            check_in_worktree(path := os.path.join(folder, ROLE_FILE), role.worktree)
            set_toml_values(path, {"language": language})
        if follow is not None:
            self._workspace.views.set_following(role, follow)
        make_private_folder(self._workspace.location.home_context.cache_folder)

    def _use_model(self, role: Role, model: str | None) -> None:
        marker = self._workspace.views.model_marker(role)
        if model is None:
            with suppress(FileNotFoundError):
                os.remove(marker)
            return
        if all(each.kind != ENGLISH for each in (role, *role.extends)):
            path = os.path.join(own_folder(self._workspace, role), ROLE_FILE)
            check_in_worktree(path, role.worktree)
            named = read_toml(path).get("extends") if os.path.exists(path) else None
            default = [SOFTWARE] if role.key == DEFAULT_ROLE else []
            parents = [named] if isinstance(named, str) else default if named is None else named
            set_toml_values(path, {"extends": [*parents, ENGLISH]})
        make_private_folder(os.path.dirname(marker))
        with replacing(marker) as draft:
            draft.write(os.fsencode(model))

    @contextmanager
    def _graph(self, role: PathLike | None) -> Iterator[tuple[RoleView, Graph]]:
        view, indexes = self._workspace.upkeep.run_for(role)
        with reading(indexes):
            yield view, Graph(view.thesaurus, indexes)

    @operation
    def _network(
        self, role: PathLike | None, limit: int | None, *, only_strongest: bool
    ) -> terragraph.Network:
        from terragraph.graph.network import build_network

        with self._graph(role) as (_, graph):
            size = limit and checked_count("limit", limit)
            return build_network(graph, size, only_strongest=only_strongest)


def _model_folder(language: str) -> str:
    if language != DEFAULT_LANGUAGE:
        raise InvalidInputError(
            f"The embedding model reads English, and this role is in {language}."
        )
    from terragraph.thesaurus.embedder import Embedder, download

    Embedder(folder := download())
    return folder


def _is_named_place(name: PathLike | None, role: Role) -> bool:
    """To name a folder, or a role that is there to be shared, is to say where a change goes."""
    return name is not None and role.key != DEFAULT_ROLE and role.origin in (PATH, IN_REPO)


def _concept_named(role: str, graph: Graph, term: str, known: Iterable[Compiled] = ()) -> Compiled:
    if not (named := graph.thesaurus.named(checked_text("concept", term, MAX_FIELD_BYTES))):
        nearest = suggestion(term, (concept.name for concept in known))
        raise UnknownNameError(f"The role {role!r} has no concept {term!r}.{nearest}")
    return min(
        named, key=lambda each: (name_key(each.name) != name_key(term), KINDS.index(each.kind))
    )
