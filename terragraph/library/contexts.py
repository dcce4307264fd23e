"""`memory.contexts`: the library's calls on contexts and projects."""

import os
from typing import NamedTuple

from terragraph.disk.files import write_text
from terragraph.graph import facets
from terragraph.library.workspace import Workspace, operation
from terragraph.model.errors import InvalidInputError
from terragraph.store.contexts import PROJECT, REPO, Context
from terragraph.store.repository import SHARED_FOLDER, Repository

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


class Contexts:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list(self, *, in_view: bool = False) -> tuple[ContextInfo, ...]:
        """The contexts in view and then, unless `in_view`, the user's other projects."""
        return _listed(self._workspace, with_others=not in_view)

    def link(self, project: str) -> Linked:
        """Make this repository or folder use an existing project, given by name or id."""
        return _link(self._workspace, project)

    def share(self) -> str:
        """Give this repository a `repo` context, and return its folder. Harmless to repeat."""
        return _share(self._workspace)


@operation
def _listed(workspace: Workspace, *, with_others: bool) -> tuple[ContextInfo, ...]:
    place = workspace.place
    in_view, default = place.contexts(), place.default_name
    projects = {project.id: project.name for project in place.projects.all()}
    owners = {c: place.project_id() if c.name in (PROJECT, REPO) else None for c in in_view}
    owners |= {
        Context(PROJECT, place.projects.folder_of(each)): each for each in projects if with_others
    }
    found = []
    for context, owner in owners.items():
        with workspace.reading(workspace.refreshed([context])) as indexes:
            count = sum(len(index.postings.facet(facets.ALL)) for index in indexes)
        is_seen, name = context in in_view, projects.get(owner or "")
        takes = is_seen and context.name == default
        folder, can_write = context.log().folder, not context.remote or context.remote.can_write
        found.append(
            ContextInfo(context.name, name, owner, count, folder, is_seen, takes, can_write)
        )
    if place.repository and PROJECT not in (context.name for context in in_view):
        # Its folder is made by the first capture.
        found.insert(1, ContextInfo(PROJECT, place.repository.name, None, 0, "", True, True))
    return tuple(found)


@operation
def _link(workspace: Workspace, name: str) -> Linked:
    place, projects = workspace.place, workspace.place.projects
    if place.is_isolated:
        raise InvalidInputError("An isolated data root has no projects. Run this without one.")
    if not place.repository and place.holds_home:
        raise InvalidInputError("The home folder cannot be a project. Run this in a project's.")
    previous = place.project_id()
    others = [each for each in projects.all() if each.id != previous]
    is_other = any(name.casefold() in (each.id, each.name.casefold()) for each in others)
    project = projects.named(name, other_than=previous if is_other else None)
    projects.link(place.checkout, project.id)
    return Linked(project.name, project.id, previous if previous != project.id else None)


@operation
def _share(workspace: Workspace) -> str:
    folder = os.path.join(_repository(workspace).worktree, SHARED_FOLDER)
    if any(map(os.path.islink, (folder, os.path.join(folder, "roles")))):
        raise InvalidInputError(f"{folder} or its roles folder is a link. Remove the link first.")
    os.makedirs(os.path.join(folder, "roles"), exist_ok=True)
    for name, text in _SHARED_FILES.items():
        if not os.path.lexists(path := os.path.join(folder, name)):
            write_text(path, text, private=False)
    return folder


def _repository(workspace: Workspace) -> Repository:
    if workspace.place.is_isolated:
        raise InvalidInputError("An isolated data root has no projects. Run this without one.")
    if not workspace.place.repository:
        raise InvalidInputError("This is not a git repository. Run this inside one.")
    return workspace.place.repository
