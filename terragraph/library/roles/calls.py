"""`memory.roles`: the library's calls on roles. A role of None is the selected one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from terragraph.disk.files import PathLike, opened_output, storage_errors
from terragraph.graph.answer import TermMatch
from terragraph.graph.picture import Picture
from terragraph.learning.audit import RoleReport
from terragraph.library.roles import changes, reports
from terragraph.library.roles.changes import Learned, LearnOptions, Taught
from terragraph.library.roles.reports import Neighbour, RoleInfo
from terragraph.library.workspace import Workspace
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import as_texts
from terragraph.thesaurus.concept import Concept

if TYPE_CHECKING:
    import networkx

GRAPH_FORMATS = ("graphml", "json")
DEFAULT_GRAPH_CONCEPTS = 1_000


class Roles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list(self) -> tuple[RoleInfo, ...]:
        """Every role that a name can reach from here."""
        return reports.listed(self._workspace)

    def show(self, role: PathLike | None = None) -> RoleInfo:
        """Raises RoleNotFoundError, as does every call that takes a role."""
        return reports.described(self._workspace, role)

    def concepts(self, role: PathLike | None = None) -> tuple[Concept, ...]:
        """Its own, those of the roles it extends, and those gathered in the contexts in view."""
        return reports.concepts(self._workspace, role)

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
        files. So does naming a role by its path, or naming one that a repository shares.
        """
        return changes.teach(self._workspace, role, concept, as_texts(terms), everywhere)

    def learn(
        self,
        role: PathLike | None,
        *,
        related: bool = False,
        follow: bool | None = None,
        language: str | None = None,
        dry_run: bool = False,
    ) -> Learned:
        """Mine the memories in view for concepts. Creates the role if needed.

        `related` adds related terms with an embedding model, which is downloaded on first use.
        `follow` turns learning from every later memory on or off.
        """
        options = LearnOptions(related, follow, language, dry_run)
        return changes.learn(self._workspace, role, options)

    def supply(
        self,
        role: PathLike | None,
        concept: str,
        terms: Iterable[str],
        *,
        context: str | None = None,
    ) -> Concept:
        """Add an agent's terminology. It stays with one context, and is weaker than `teach`."""
        return changes.supply(self._workspace, role, concept, as_texts(terms), context)

    def matches(self, role: PathLike | None, text: str) -> tuple[TermMatch, ...]:
        """Each place where a text names one of the role's concepts."""
        return reports.matches(self._workspace, role, text)

    def promote(self, role: PathLike | None, concept: str, *, everywhere: bool = False) -> Taught:
        """Make a learned or supplied concept an authored one, for this project or `everywhere`."""
        return changes.promote(self._workspace, role, concept, everywhere)

    def check(self, role: PathLike | None = None) -> RoleReport:
        """Clashing terms, dangling links, unused concepts and unreachable memories."""
        return reports.check(self._workspace, role)

    def neighbours(
        self, role: PathLike | None, concept: str, *, limit: int = 20
    ) -> tuple[Neighbour, ...]:
        """Linked concepts first, then the strongest edges."""
        return reports.neighbours(self._workspace, role, concept, limit)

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

        It has at most `size` of them, and is quick however large the role.
        """
        return reports.picture(self._workspace, role, concept, size, (limit, offset))

    def graph(
        self, role: PathLike | None = None, *, limit: int | None = DEFAULT_GRAPH_CONCEPTS
    ) -> "networkx.Graph[str]":
        """The co-occurrence graph of the `limit` commonest concepts.

        Nodes have `kind` and `memories`. Edges have `weight`, the number of memories that hold
        both ends, `strength` from 0 to 1, and `related`.
        """
        return reports.network(self._workspace, role, limit)

    def clusters(
        self, role: PathLike | None = None, *, limit: int | None = DEFAULT_GRAPH_CONCEPTS
    ) -> tuple[tuple[str, ...], ...]:
        """The graph's communities by each concept's ten strongest edges, the largest first."""
        from terragraph.graph.network import clusters_of

        network = reports.network(self._workspace, role, limit, only_strongest=True)
        return tuple(map(tuple, clusters_of(network)))

    def export_graph(
        self,
        role: PathLike | None,
        path: PathLike,
        *,
        format: str | None = None,
        limit: int | None = DEFAULT_GRAPH_CONCEPTS,
    ) -> None:
        """Write GraphML or networkx's node-link JSON: by default, as the name's ending says."""
        from terragraph.graph.network import write_network

        path = self._workspace.checked_output(path)
        format = format or path.rpartition(".")[2].casefold()
        if format not in GRAPH_FORMATS:
            raise InvalidInputError("A graph is written as graphml or json. End the name in one.")
        network = self.graph(role, limit=limit)
        with storage_errors(f"write {path}"), opened_output(path) as file:
            write_network(network, format, file)
