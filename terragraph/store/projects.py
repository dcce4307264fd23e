"""Which folder of the user's data belongs to which clones of a repository, or to which folder.

A project is the clones that have one origin. When a clone gets another origin, it leaves with what
was saved in it. This module decides that, and records it as a `Handover` for the library to do.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

import orjson

from terragraph.disk.documents import read_record
from terragraph.disk.files import (
    Watch,
    file_name_for,
    locked,
    make_private_folder,
    private_opener,
    replacing,
    write_text,
)
from terragraph.model.errors import InvalidInputError, StorageError, suggestion
from terragraph.store.origins import Origins
from terragraph.store.repository import Repository

RECORD_FILE = "project.json"
SAVED_FOLDER = "saved"
_MARKER_FILE = "terragraph-project"
# Stands for the clone in which a project's memories were saved before clones were recorded.
_EARLIER = "earlier"


class Clone(NamedTuple):
    """`folder` is a repository's git folder, or else a plain folder that is a project."""

    id: str
    name: str
    folder: str
    is_git: bool
    origin: str | None = None


class Project(NamedTuple):
    """The first of `clones` also owns the memories that none of them is known to have saved."""

    id: str
    clones: tuple[Clone, ...]
    name: str = ""

    @property
    def origin(self) -> str | None:
        return next((clone.origin for clone in self.clones if clone.origin), None)


class Marker(NamedTuple):
    """Says which project a clone belongs to. `written_in` shows if it has been moved or copied."""

    project: str
    clone: str
    written_in: str


class Handover(NamedTuple):
    """A clone has left `source`, and its memories have yet to follow. `others` were its fellows."""

    file: str
    source: str
    target: str
    clone: str
    others: list[str]
    was_first: bool


def is_project_id(text: str) -> bool:
    """An id becomes a path, and a repository can arrive as an archive with any marker."""
    return len(text) == 16 and not text.strip("0123456789abcdef")


def project_from(project_id: str, record: dict[str, object]) -> Project | None:
    """Before clones were recorded, a record had only the name and origin of the last to write."""
    name, origin, clones = record.get("name"), record.get("origin"), record.get("clones")
    if not isinstance(name, str):
        return None
    if not isinstance(clones, list):
        clones = [(_EARLIER, name, _as_text(str(record.get("git_folder") or "")), True, origin)]
    try:
        found = [Clone(*each) for each in clones]
        found = [c._replace(folder=os.fsdecode(c.folder.encode("latin-1"))) for c in found]
    except (TypeError, ValueError, AttributeError):
        return None
    return Project(project_id, tuple(found), name)


class Projects:
    def __init__(self, home: str) -> None:
        self.folder = os.path.join(home, "projects")
        self._origins = Origins(os.path.join(home, "cache", "origins"))
        self._handovers_folder = os.path.join(self.folder, ".handovers")

    def folder_of(self, project_id: str) -> str:
        return os.path.join(self.folder, project_id)

    def lock(self) -> AbstractContextManager[None]:
        """Take it before any context's lock."""
        return locked(os.path.join(self.folder, "write.lock"))

    def ids(self) -> list[str]:
        """Also of projects whose record is damaged, and of those that have joined another."""
        names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        return sorted(filter(is_project_id, names))

    def all(self) -> list[Project]:
        return [project for project in map(self.read, self.ids()) if project and project.name]

    def read(self, project_id: str) -> Project | None:
        with suppress(OSError):
            return project_from(project_id, read_record(self._record_path(project_id)))
        return None

    def write(self, project: Project) -> None:
        """Needs the lock. A project bears the name of its first clone."""
        name = project.clones[0].name if project.clones else project.name
        # A path need not be UTF-8, and JSON must be.
        clones = [tuple(c._replace(folder=_as_text(c.folder))) for c in project.clones]
        if project._replace(name=name) != self.read(project.id):
            record = orjson.dumps({"name": name, "clones": clones})
            write_text(self._record_path(project.id), record.decode() + "\n")

    def named(self, name: str, *, other_than: str | None = None) -> Project:
        """By its name in any letter case, or by its id."""
        projects = [project for project in self.all() if project.id != other_than]
        found = [
            each for each in projects if str(name).casefold() in (each.id, each.name.casefold())
        ]
        if len(found) > 1:
            choices = ", ".join(f"{each.id} ({each.origin or 'no origin'})" for each in found)
            raise InvalidInputError(f"Several projects are named {name!r}. Give an id: {choices}.")
        if not found:
            names = [each.name for each in projects]
            raise InvalidInputError(
                f"There is no project {name!r}.{suggestion(name, names)} "
                "`terragraph context list` shows the projects."
            )
        return found[0]

    def folder_project(self, folder: str, below: str | None, watch: Watch) -> str | None:
        """The nearest plain folder around this one that is a project, inside `below` if given."""
        while folder != below:
            if watch.note(self._outside_marker(folder)):
                return folder
            if (parent := os.path.dirname(folder)) == folder:
                break
            folder = parent
        return None

    def find(self, place: Repository | str, watch: Watch) -> Marker | None:
        """The project of a repository or plain folder, after following any change of origin."""
        if isinstance(place, Repository) and place.stranded_as:
            watch.note(self.folder)
            return self._of_stranded(place)
        here = _clone_at(place)
        marker = self._marker(here, watch)
        if marker and self._is_current(marker, here, watch):
            return marker
        if not marker and not self._may_join(place, watch):
            return None
        try:
            with self.lock():
                return self._settled(place, create=False)
        except (OSError, StorageError):
            # A store that cannot be written is still read.
            found = self._with_origin(self._origin_now(here, watch))
            return marker or next((Marker(each.id, "", here.folder) for each in found), None)

    def register(self, place: Repository | str) -> None:
        """Make sure that a repository or plain folder has a project."""
        if isinstance(place, Repository) and place.stranded_as:
            raise InvalidInputError(
                f"The repository of this worktree is no longer at {place.common_folder}. "
                "Run `git worktree repair` in its main folder."
            )
        with self.lock():
            self._settled(place, create=True)

    def link(self, place: Repository | str, project_id: str) -> None:
        """The project that it had until now keeps its memories."""
        here = _clone_at(place)
        with self.lock():
            marker = self._marker(here, Watch())
            if marker and marker.project == project_id:
                return
            if marker and (previous := self.read(marker.project)):
                self.write(_without(previous, marker.clone))
            self._join(project_id, here._replace(origin=self._origin_now(here, Watch())))

    def adopt(self, project: Project) -> str:
        """Needs the lock. Gives the project here that a backup's project is, or else adds it."""
        if os.path.exists(self._record_path(project.id)):
            return project.id
        for clone in project.clones:
            marker = self._marker(clone, Watch()) if clone.folder else None
            is_same = marker and (marker.clone == clone.id or not clone.is_git)
            if marker and is_same and self.read(marker.project):
                return marker.project
            if same := self._with_origin(clone.origin):
                return same[0].id
        self.write(project)
        for clone in project.clones:
            if not clone.is_git:
                self._mark(project.id, clone)
        return project.id

    def is_found(self, project_id: str) -> bool:
        """Whether a folder here has the project, or a fresh clone would."""
        project = self.read(project_id) or Project(project_id, ())
        return any(
            clone.origin or (os.path.isdir(clone.folder) and self._is_there(project, clone))
            for clone in project.clones
        )

    def note_saved(self, project_id: str, clone_id: str, memory_ids: Iterable[str]) -> None:
        """Record in which clone some memories were saved."""
        make_private_folder(folder := os.path.join(self.folder_of(project_id), SAVED_FOLDER))
        with open(os.path.join(folder, clone_id), "ab", opener=private_opener) as file:
            file.write("".join(f"\n{each}" for each in memory_ids).encode())

    def saved_in(self, project_id: str, clone_id: str) -> set[str]:
        path = os.path.join(self.folder_of(project_id), SAVED_FOLDER, clone_id)
        with suppress(FileNotFoundError), open(path, "rb") as file:
            return set(file.read().decode(errors="replace").split("\n"))
        return set()

    def handovers(self) -> Iterator[Handover]:
        """The oldest first. Delete the file of each when it is done."""
        folder = self._handovers_folder
        for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            if name.isdecimal() and (record := read_record(path := os.path.join(folder, name))):
                yield Handover(**{**record, "file": path})

    def _is_current(self, marker: Marker, here: Clone, watch: Watch) -> bool:
        watch.note(self._record_path(marker.project))
        project = self.read(marker.project)
        if not project or marker.written_in != here.folder:
            return False
        is_known = any(c.id == marker.clone and c.folder == here.folder for c in project.clones)
        return is_known and not self._with_new_origin(project, watch)

    def _may_join(self, place: Repository | str, watch: Watch) -> bool:
        if not watch.note(self.folder) or not isinstance(place, Repository):
            return False
        clones = [clone for project in self.all() for clone in project.clones]
        if any(clone.folder in (place.worktree, place.common_folder) for clone in clones):
            return True
        origins = {clone.origin for clone in clones if clone.origin}
        return bool(origins) and self._origins.of(place.common_folder, watch) in origins

    def _settled(self, place: Repository | str, *, create: bool) -> Marker | None:
        """Needs the lock."""
        here = _clone_at(place)
        if marker := self._marker(here, Watch()) or self._earlier_marker(place):
            self._follow_origins(self._rejoin(marker, here))
            if isinstance(place, Repository):
                with suppress(FileNotFoundError):
                    os.remove(self._outside_marker(place.worktree))
            return self._marker(here, Watch())
        here = here._replace(origin=self._origin_now(here, Watch()))
        for project in self._with_origin(here.origin):
            self._follow_origins(project)
        if found := self._with_origin(here.origin):
            self._join(found[0].id, here)
        elif create:
            self._join(_new_id(), here)
        return self._marker(here, Watch())

    def _earlier_marker(self, place: Repository | str) -> Marker | None:
        """That of the plain folder in which `git init` has run, or a record in place of one."""
        if not isinstance(place, Repository):
            return None
        if marker := _read_marker(self._outside_marker(place.worktree)):
            return marker._replace(written_in=place.common_folder)
        for project in self.all():
            if any((c.id, c.folder) == (_EARLIER, place.common_folder) for c in project.clones):
                return Marker(project.id, _EARLIER, place.common_folder)
        return None

    def _rejoin(self, marker: Marker, here: Clone) -> Project:
        """Bring the record up to date with a clone that has a marker, and keep its old origin."""
        original = here._replace(folder=marker.written_in)
        is_copy = original != here and self._marker(original, Watch()) == marker
        if is_copy:
            name = _readable(Repository("", original.folder).name)
            self._rejoin(marker, original._replace(name=name))
        project = self.read(marker.project) or Project(marker.project, ())
        known = next((clone for clone in project.clones if clone.id == marker.clone), None)
        if known and not is_copy:
            clone_id = _new_id() if known.id == _EARLIER else known.id
            here = here._replace(id=clone_id, origin=known.origin)
            clones = tuple(here if clone == known else clone for clone in project.clones)
        else:
            clone_id = _new_id() if is_copy or marker.clone == _EARLIER else marker.clone
            here = here._replace(id=clone_id, origin=known.origin if known else project.origin)
            clones = (*project.clones, here)
        self._mark(project.id, here)
        self.write(project := project._replace(clones=clones))
        return project

    def _join(self, project_id: str, clone: Clone) -> None:
        """A clone that has gone from the disk makes way, so that a fresh one inherits from it."""
        project = self.read(project_id) or Project(project_id, ())
        kept = [c for c in project.clones if c.id == _EARLIER or self._is_there(project, c)]
        self.write(project._replace(clones=(*(c for c in kept if c.id != clone.id), clone)))
        self._mark(project_id, clone)

    def _follow_origins(self, project: Project) -> None:
        """Needs the lock. Each clone with a new origin goes to the project of that origin."""
        changed = self._with_new_origin(project, Watch())
        usual = {clone.origin for clone in project.clones if clone.id not in changed}
        for clone in changed.values():
            target = next((p for p in self._with_origin(clone.origin) if p.id != project.id), None)
            others = [changed.get(each.id, each) for each in project.clones if each.id != clone.id]
            stays_with_all = all(clone.origin and each.origin == clone.origin for each in others)
            if (clone.origin and clone.origin in usual) or (stays_with_all and not target):
                clones = tuple(clone if each.id == clone.id else each for each in project.clones)
                project = project._replace(clones=clones)
            else:
                self._hand_over(project, clone, target.id if target else _new_id())
                # A project that has no clone left has joined another, and loses its name.
                project = _without(project, clone.id)._replace(name="")
            self.write(project)

    def _hand_over(self, project: Project, clone: Clone, target: str) -> None:
        others = [each.id for each in project.clones if each.id != clone.id]
        was_first = project.clones[0].id == clone.id
        handover = Handover("", project.id, target, clone.id, others, was_first)
        path = os.path.join(self._handovers_folder, f"{time.time_ns():020}")
        write_text(path, orjson.dumps(handover._asdict()).decode())
        self._join(target, clone)

    def _with_new_origin(self, project: Project, watch: Watch) -> dict[str, Clone]:
        changed = {}
        for clone in project.clones:
            is_there = clone.is_git and self._is_there(project, clone)
            if is_there and (origin := self._origin_now(clone, watch)) != clone.origin:
                changed[clone.id] = clone._replace(origin=origin)
        return changed

    def _origin_now(self, clone: Clone, watch: Watch) -> str | None:
        """When git cannot say, nothing counts as having changed."""
        return self._origins.of(clone.folder, watch, clone.origin) if clone.is_git else None

    def _with_origin(self, origin: str | None) -> list[Project]:
        projects = self.all() if origin else []
        return [each for each in projects if any(c.origin == origin for c in each.clones)]

    def _of_stranded(self, worktree: Repository) -> Marker | None:
        pairs = [(project, clone) for project in self.all() for clone in project.clones]
        found = [(p, c) for p, c in pairs if c.folder and worktree.is_worktree_of(c.folder)]
        # The main folder has not been opened since it moved, and another may have taken its place.
        left = [(p, c) for p, c in pairs if c.folder == worktree.common_folder]
        found += sorted(left, key=lambda pair: self._is_there(*pair))
        return next((Marker(p.id, c.id, c.folder) for p, c in found), None)

    def _is_there(self, project: Project, clone: Clone) -> bool:
        marker = self._marker(clone, Watch()) if os.path.isdir(clone.folder) else None
        return marker is not None and marker[:2] == (project.id, clone.id)

    def _marker(self, clone: Clone, watch: Watch) -> Marker | None:
        for path in self._marker_paths(clone):
            if watch.note(path) and (marker := _read_marker(path)):
                return marker
        return None

    def _mark(self, project_id: str, clone: Clone) -> None:
        """A marker in a git folder survives a rename. One in the data folder is the last resort."""
        text = os.fsencode(f"{project_id} {clone.id}\n{clone.folder}\n")
        outside = self._outside_marker(clone.folder)
        if clone.is_git:
            with suppress(OSError):
                with replacing(os.path.join(clone.folder, _MARKER_FILE), private=False) as draft:
                    draft.write(text)
                os.remove(outside)
            if _read_marker(self._marker_paths(clone)[-1]) == (project_id, clone.id, clone.folder):
                return
        make_private_folder(os.path.dirname(outside))
        with replacing(outside) as draft:
            draft.write(text)

    def _marker_paths(self, clone: Clone) -> list[str]:
        inside = [os.path.join(clone.folder, _MARKER_FILE)] if clone.is_git else []
        return [self._outside_marker(clone.folder), *inside]

    def _outside_marker(self, folder: str) -> str:
        return os.path.join(self.folder, ".markers", file_name_for(folder))

    def _record_path(self, project_id: str) -> str:
        return os.path.join(self.folder_of(project_id), RECORD_FILE)


def _clone_at(place: Repository | str) -> Clone:
    """With an id for the case that it is new."""
    if isinstance(place, Repository):
        return Clone(_new_id(), _readable(place.name), place.common_folder, is_git=True)
    return Clone(_new_id(), _readable(os.path.basename(place)), place, is_git=False)


def _read_marker(path: str) -> Marker | None:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        ids, _, written_in = os.fsdecode(file.read(5_000)).strip().partition("\n")
        project_id, _, clone_id = ids.partition(" ")
        if is_project_id(project_id):
            return Marker(project_id, clone_id if is_project_id(clone_id) else _EARLIER, written_in)
    return None


def _without(project: Project, clone_id: str) -> Project:
    return project._replace(clones=tuple(each for each in project.clones if each.id != clone_id))


def _as_text(path: str) -> str:
    return os.fsencode(path).decode("latin-1")


def _readable(name: str) -> str:
    return name.encode(errors="replace").decode()


def _new_id() -> str:
    return os.urandom(8).hex()
