"""`memory.contexts`: the library's calls on contexts and projects."""

import os
from typing import NamedTuple

from terragraph.disk.files import write_text
from terragraph.graph import facets
from terragraph.graph.index import reading
from terragraph.model.errors import InvalidInputError
from terragraph.model.names import PROJECT, REPO, is_from_repository, is_parents, is_server_name
from terragraph.store.contexts import Context
from terragraph.store.repository import SHARED_FOLDER, Repository
from terragraph.workspace.workspace import HasWorkspace, Workspace, operation

_SHARED_FILES = {
    "README.md": (
        "This folder holds what the project shares through terragraph. Commit it.\n\n"
        "- `evolution/` has the memories: `terragraph memory capture --context repo` adds one.\n"
        "- `roles/` has a folder of Markdown concepts for each shared role.\n"
        "- `settings.toml`, if there is one, has the project's settings.\n"
    ),
    ".gitignore": "*.draft\n",
    ".gitattributes": "*.jsonl text eol=lf\n",
    os.path.join("roles", ".gitkeep"): "",
}


class ContextInfo(NamedTuple):
    """`folder` holds its log. `project` and `project_id` are None outside a project."""

    name: str
    project: str | None
    project_id: str | None
    memories: int
    folder: str
    in_view: bool
    takes_captures: bool
    can_write: bool = True


class Linked(NamedTuple):
    """`previous_id` is the project that the repository had until now, which keeps its memories."""

    project: str
    project_id: str
    previous_id: str | None


class Readers(NamedTuple):
    """The `@user` and each `+team` that read a server's context. A private one has no `names`.

    Unless it `is_whole`, others read it too: teams that are hidden from you, or for `repo`
    everyone who has the repository.
    """

    names: frozenset[str]
    is_whole: bool


class Contexts(HasWorkspace):
    """`memory.contexts`: the calls on contexts and projects."""

    @operation
    def list(self, *, in_view: bool = False) -> tuple[ContextInfo, ...]:
        """The contexts in view and then, unless `in_view`, the user's other projects."""
        location = self._workspace.location
        seen, default = location.contexts(), location.default_name
        projects = {project.id: project.name for project in location.projects.all()}
        owners = {c: location.project_id() if c.name in (PROJECT, REPO) else None for c in seen}
        owners |= {c: location.owner_of(c).project_id() for c in seen if is_parents(c.name)}
        owners |= {
            Context(PROJECT, location.projects.folder_of(each)): each
            for each in projects
            if not in_view and each not in owners.values()
        }
        found = []
        for context, owner in owners.items():
            with reading(self._workspace.upkeep.run([context])) as indexes:
                count = sum(len(index.postings.facet(facets.ALL)) for index in indexes)
            is_seen, name = context in seen, projects.get(owner or "")
            takes = is_seen and context.name == default
            folder, can_write = context.log().folder, context.can_write
            found.append(
                ContextInfo(context.name, name, owner, count, folder, is_seen, takes, can_write)
            )
        if location.repository and PROJECT not in (context.name for context in seen):
            # Its folder is made by the first capture.
            found.insert(1, ContextInfo(PROJECT, location.repository.name, None, 0, "", True, True))
        return tuple(found)

    @operation
    def readers(self, context: str) -> Readers:
        """Who can read a context in view. For a replica it asks, and may raise ServerError."""
        location = self._workspace.location
        if not is_server_name(name := location.checked_name(context)):
            return Readers(frozenset(), not is_from_repository(name))
        names, is_whole = self._workspace.writer(_named(self._workspace, name)).readers()
        return Readers(frozenset(names), is_whole)

    @operation
    def link(self, project: str) -> Linked:
        """Make this repository or folder use an existing project, given by name or id.

        Raises InvalidInputError for an unknown project, in the home folder, or in an isolated root.
        """
        location, projects = self._workspace.location, self._workspace.location.projects
        if location.is_isolated:
            raise InvalidInputError("An isolated data root has no projects. Run this without one.")
        if not location.repository and location.holds_home:
            raise InvalidInputError("The home folder cannot be a project. Run this in a project's.")
        previous = location.project_id()
        others = [each for each in projects.all() if each.id != previous]
        is_other = any(project.casefold() in (each.id, each.name.casefold()) for each in others)
        found = projects.named(project, other_than=previous if is_other else None)
        projects.link(location.checkout, found.id)
        return Linked(found.name, found.id, previous if previous != found.id else None)

    @operation
    def share(self) -> str:
        """Give this repository a `repo` context, and return its folder. Harmless to repeat.

        Raises InvalidInputError outside a git repository.
        """
        folder = os.path.join(_repository(self._workspace).worktree, SHARED_FOLDER)
        if any(map(os.path.islink, (folder, os.path.join(folder, "roles")))):
            raise InvalidInputError(
                f"{folder} or its roles folder is a link. Remove the link first."
            )
        os.makedirs(os.path.join(folder, "roles"), exist_ok=True)
        for name, text in _SHARED_FILES.items():
            if not os.path.lexists(path := os.path.join(folder, name)):
                write_text(path, text, private=False)
        return folder


def _named(workspace: Workspace, name: str) -> Context:
    return next(each for each in workspace.location.contexts() if each.name == name)


def _repository(workspace: Workspace) -> Repository:
    if workspace.location.is_isolated:
        raise InvalidInputError("An isolated data root has no projects. Run this without one.")
    if not workspace.location.repository:
        raise InvalidInputError("This is not a git repository. Run this inside one.")
    return workspace.location.repository
