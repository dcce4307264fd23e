"""A clone of a repository, or a plain folder, and the marker that ties it to its project."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from terragraph.disk.files import Watch, file_name_for, make_private_folder, replacing, stamp_of
from terragraph.store.repository import Repository

MARKER_FILE = "terragraph-project"
# Stands for a clone in which memories were saved before clones were recorded.
EARLIER = "earlier"


class Clone(NamedTuple):
    """`folder` is a repository's git folder, or else a plain folder that is a project.

    `inode` is that of its top folder. A plain folder `is_chosen` if a person made it a project.
    """

    id: str
    name: str
    folder: str
    is_git: bool
    origin: str | None = None
    inode: int = 0
    is_chosen: bool = False

    @property
    def top_folder(self) -> str:
        return os.path.dirname(self.folder) if self.is_git else self.folder


class Marker(NamedTuple):
    """Says which project a clone belongs to. `written_in` shows if it has been moved or copied."""

    project: str
    clone: str
    written_in: str


def is_project_id(text: str) -> bool:
    """An id becomes a path, and a repository can arrive as an archive with any marker."""
    return len(text) == 16 and not text.strip("0123456789abcdef")


def clone_at(place: Repository | str) -> Clone:
    """With an id for the case that it is new."""
    if isinstance(place, Repository):
        clone = Clone(new_id(), readable(place.name), place.common_folder, is_git=True)
    else:
        clone = Clone(new_id(), readable(os.path.basename(place)), place, is_git=False)
    return clone._replace(inode=inode_of(clone.top_folder))


def inode_of(folder: str) -> int:
    return stamp[3] if (stamp := stamp_of(folder)) else 0


def read_marker(path: str) -> Marker | None:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        ids, _, written_in = os.fsdecode(file.read(5_000)).strip().partition("\n")
        project_id, _, clone_id = ids.partition(" ")
        if is_project_id(project_id):
            return Marker(project_id, clone_id if is_project_id(clone_id) else EARLIER, written_in)
    return None


def readable(name: str) -> str:
    return name.encode(errors="replace").decode()


def new_id() -> str:
    return os.urandom(8).hex()


class Markers:
    """`folder` has those of plain folders, and of repositories that cannot be written."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def is_there(self, project_id: str, clone: Clone) -> bool:
        marker = self.of(clone, Watch()) if os.path.isdir(clone.folder) else None
        return marker is not None and marker[:2] == (project_id, clone.id)

    def any_is_there(self, project_id: str, clones: Iterable[Clone]) -> bool:
        return any(self.is_there(project_id, clone) for clone in clones)

    def of(self, clone: Clone, watch: Watch) -> Marker | None:
        for path in self._paths(clone):
            if watch.note(path) and (marker := read_marker(path)):
                return marker
        return None

    def write(self, project_id: str, clone: Clone) -> None:
        """A marker in a git folder survives a rename. One in the data folder is the last resort."""
        text = os.fsencode(f"{project_id} {clone.id}\n{clone.folder}\n")
        outside = self.outside_path(clone.folder)
        if clone.is_git:
            with suppress(OSError):
                with replacing(os.path.join(clone.folder, MARKER_FILE), private=False) as draft:
                    draft.write(text)
                os.remove(outside)
            if read_marker(self._paths(clone)[-1]) == (project_id, clone.id, clone.folder):
                return
        make_private_folder(os.path.dirname(outside))
        with replacing(outside) as draft:
            draft.write(text)

    def _paths(self, clone: Clone) -> list[str]:
        inside = [os.path.join(clone.folder, MARKER_FILE)] if clone.is_git else []
        return [self.outside_path(clone.folder), *inside]

    def outside_path(self, folder: str) -> str:
        return os.path.join(self._folder, file_name_for(folder))
