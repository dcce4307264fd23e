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
    stamp_of,
    write_text,
)
from terragraph.model.errors import InvalidInputError, StorageError, suggestion
from terragraph.store.clones import (
    EARLIER,
    Clone,
    Marker,
    Markers,
    clone_at,
    inode_of,
    is_project_id,
    new_id,
    readable,
)
from terragraph.store.origins import Origins
from terragraph.store.repository import Repository, was_cloned

RECORD_FILE = "project.json"
SAVED_FOLDER = "saved"
# In the list of such a clone, it claims all that no list has.
UNLISTED = "*"
_NOTICE_SECONDS = 24 * 60 * 60


class Project(NamedTuple):
    id: str
    clones: tuple[Clone, ...]
    name: str = ""

    @property
    def origin(self) -> str | None:
        return next((clone.origin for clone in self.clones if clone.origin), None)


class Handover(NamedTuple):
    """A clone has left `source`, and its memories have yet to follow. `others` were its fellows."""

    file: str
    source: str
    target: str
    clone: str
    others: list[str]


def project_from(project_id: str, record: dict[str, object]) -> Project | None:
    """Before clones were recorded, a record had only the name and origin of the last to write."""
    name, origin, clones = record.get("name"), record.get("origin"), record.get("clones")
    if not isinstance(name, str):
        return None
    if not isinstance(clones, list):
        clones = [(EARLIER, name, _as_text(str(record.get("git_folder") or "")), True, origin)]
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
        self._markers = Markers(os.path.join(self.folder, ".markers"))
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
            if watch.note(self._markers.outside_path(folder)):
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
        here = clone_at(place)
        marker = self._markers.of(here, watch)
        if marker and self._is_current(marker, here, watch):
            return marker
        if not marker and not self._may_join(place, watch):
            return None
        try:
            with self.lock():
                return self._settled(place, create=False)
        except (OSError, StorageError):
            # A store that cannot be written is still read.
            return self._unsettled(marker, here, watch)

    def is_chosen(self, marker: Marker) -> bool:
        project = self.read(marker.project) or Project(marker.project, ())
        return any(clone.is_chosen for clone in project.clones if clone.id == marker.clone)

    def register(self, place: Repository | str, *, is_chosen: bool = False) -> None:
        """Make sure that a repository or plain folder has a project."""
        if isinstance(place, Repository) and place.stranded_as:
            raise InvalidInputError(
                f"The repository of this worktree is no longer at {place.common_folder}. "
                "Run `git worktree repair` in its main folder."
            )
        with self.lock():
            marker = self._settled(place, create=True)
            if is_chosen and marker and (project := self.read(marker.project)):
                chosen = (
                    c._replace(is_chosen=c.is_chosen or c.id == marker.clone)
                    for c in project.clones
                )
                self.write(project._replace(clones=tuple(chosen)))

    def link(self, place: Repository | str, project_id: str) -> None:
        """The project that it had until now keeps its memories."""
        here = clone_at(place)
        with self.lock():
            marker = self._markers.of(here, Watch())
            if marker and marker.project == project_id:
                return
            if marker and (previous := self.read(marker.project)):
                self.write(_without(previous, marker.clone))
            origin = self._origin_now(here, Watch())
            self._join(project_id, here._replace(origin=origin, is_chosen=True))

    def adopt(self, project: Project) -> str:
        """Needs the lock. Gives the project here that a backup's project is, or else adds it."""
        is_here = os.path.exists(self._record_path(project.id))
        for clone in () if is_here else project.clones:
            marker = self._markers.of(clone, Watch()) if clone.folder else None
            is_same = marker and (marker.clone == clone.id or not clone.is_git)
            if marker and is_same and self.read(marker.project):
                return marker.project
            if same := self._with_origin(clone.origin):
                return same[0].id
        if not is_here:
            # Another disk's inodes say nothing here.
            self.write(project._replace(clones=tuple(c._replace(inode=0) for c in project.clones)))
        for clone in (self.read(project.id) or project).clones:
            if not (clone.is_git or self._markers.of(clone, Watch())):
                self._markers.write(project.id, clone)
        return project.id

    def is_found(self, project_id: str) -> bool:
        """Whether a folder here has the project, or a fresh clone would."""
        project = self.read(project_id) or Project(project_id, ())
        return any(
            clone.origin
            or (os.path.isdir(clone.folder) and self._markers.is_there(project.id, clone))
            for clone in project.clones
        )

    def has_lost_its_folders(self, project: Project) -> bool:
        """The first releases did not record every clone's folder, so those may still be there."""
        is_recorded = all(clone.folder for clone in project.clones)
        return is_recorded and not self._markers.any_is_there(project.id, project.clones)

    def replaced_notice(self, git_folder: str) -> str | None:
        """For a repository without a project, in the place of one that had memories."""
        for project in self.all():
            was_here = any(clone.folder == git_folder for clone in project.clones)
            if was_here and self.saved_anywhere(project.id) and self.has_lost_its_folders(project):
                return (
                    f"The project {project.name} was saved in an earlier repository in this "
                    "folder, and this one does not have its origin. If it is the same project, "
                    f"`terragraph context link {project.id}` brings its memories back."
                )
        return None

    def leave_notice(self, project_id: str, clone_id: str, text: str) -> None:
        """It waits for that clone, since another process may be the one that noticed."""
        write_text(self._notice_path(project_id, clone_id), readable(text))

    def take_notice(self, marker: Marker, *, is_seen: bool) -> str | None:
        """A hook's reply may reach nobody, so a notice that only agents took stays for a day."""
        path, text = self._notice_path(marker.project, marker.clone), None
        with suppress(OSError):
            with open(path, "rb") as file:
                text = file.read().decode(errors="replace")
            if is_seen or time.time() - os.path.getmtime(path) > _NOTICE_SECONDS:
                os.remove(path)
        return text

    def note_saved(self, project_id: str, clone_id: str, memory_ids: Iterable[str]) -> None:
        """Record in which clone some memories were saved, or some files of concepts written."""
        make_private_folder(folder := os.path.join(self.folder_of(project_id), SAVED_FOLDER))
        with open(os.path.join(folder, clone_id), "ab", opener=private_opener) as file:
            file.write("".join(f"\n{each}" for each in memory_ids).encode())

    def saved_in(self, project_id: str, clone_id: str) -> set[str]:
        path = os.path.join(self.folder_of(project_id), SAVED_FOLDER, clone_id)
        with suppress(FileNotFoundError), open(path, "rb") as file:
            return set(file.read().decode(errors="replace").split("\n"))
        return set()

    def saved_anywhere(self, project_id: str) -> set[str]:
        folder = os.path.join(self.folder_of(project_id), SAVED_FOLDER)
        clone_ids = os.listdir(folder) if os.path.isdir(folder) else []
        return {each for clone_id in clone_ids for each in self.saved_in(project_id, clone_id)}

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

    def _unsettled(self, marker: Marker | None, here: Clone, watch: Watch) -> Marker | None:
        """A project whose clones are parting is left out, since it has the others' memories."""
        project = self.read(marker.project) if marker else None
        for each in [project] if project else self._with_origin(self._origin_now(here, watch)):
            is_alone = marker is not None and len(each.clones) == 1
            if self._with_new_origin(each, watch) and not is_alone:
                return None
            marker = marker or Marker(each.id, "", here.folder)
        return marker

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
        here = clone_at(place)
        if marker := self._markers.of(here, Watch()) or self._lost_marker(here):
            self._follow_origins(self._rejoin(marker, here))
            return self._markers.of(here, Watch())
        here = here._replace(origin=self._origin_now(here, Watch()))
        for project in self._with_origin(here.origin):
            for clone in project.clones:
                if not self._markers.of(clone, Watch()) and self._has_new_git_folder(
                    project, clone
                ):
                    project = self._rejoin(Marker(project.id, clone.id, clone.folder), clone)
            self._follow_origins(project)
        if found := self._with_origin(here.origin):
            self._join(found[0].id, here)
        elif create:
            notice = self.replaced_notice(here.folder) if here.is_git else None
            self._join(project_id := new_id(), here)
            if notice:
                self.leave_notice(project_id, here.id, notice)
        return self._markers.of(here, Watch())

    def _lost_marker(self, here: Clone) -> Marker | None:
        """For a folder that had a project before `git init` ran in it, or could take no marker."""
        for project in self.all() if here.is_git else ():
            for clone in (each for each in project.clones if each.top_folder == here.top_folder):
                is_unmarked = (clone.id, clone.folder) == (EARLIER, here.folder)
                if is_unmarked or self._has_new_git_folder(project, clone):
                    return Marker(project.id, clone.id, here.folder)
        return None

    def _has_new_git_folder(self, project: Project, clone: Clone) -> bool:
        """Whether `git init` has run in the same folder, and no other has taken its place."""
        top = clone.top_folder
        if not (clone.folder and os.path.isdir(os.path.join(top, ".git"))):
            return False
        if not clone.is_git:
            is_same = clone.inode in (0, inode_of(top)) and self._markers.is_there(
                project.id, clone
            )
            return is_same and not was_cloned(os.path.join(top, ".git"))
        # A new folder can get a deleted one's inode, but then has no file from before.
        saved = stamp_of(os.path.join(self.folder_of(project.id), SAVED_FOLDER, clone.id))
        stamps = (stamp_of(os.path.join(top, name)) for name in os.listdir(top) if name != ".git")
        is_older = (stamp and saved and stamp[0] <= saved[0] for stamp in stamps)
        return clone.inode == inode_of(top) and any(is_older)

    def _rejoin(self, marker: Marker, here: Clone) -> Project:
        """Bring the record up to date with a clone that has a marker, and keep its old origin."""
        original = here._replace(folder=marker.written_in)
        is_copy = original != here and self._markers.of(original, Watch()) == marker
        if is_copy:
            name = readable(Repository("", original.folder).name)
            self._rejoin(marker, original._replace(name=name))
        project = self.read(marker.project) or Project(marker.project, ())
        known = next((clone for clone in project.clones if clone.id == marker.clone), None)
        if known and not is_copy:
            clone_id = new_id() if known.id == EARLIER else known.id
            here = here._replace(id=clone_id, origin=known.origin, is_chosen=known.is_chosen)
            clones = tuple(here if clone == known else clone for clone in project.clones)
        else:
            clone_id = new_id() if is_copy or marker.clone == EARLIER else marker.clone
            here = here._replace(id=clone_id, origin=known.origin if known else project.origin)
            clones = (*project.clones, here)
        if marker.clone == EARLIER:
            self.note_saved(project.id, here.id, [UNLISTED])
        self._markers.write(project.id, here)
        self.write(project := project._replace(clones=clones))
        if known and here.is_git and not known.is_git:
            with suppress(FileNotFoundError):
                os.remove(self._markers.outside_path(known.folder))
        return project

    def _join(self, project_id: str, clone: Clone) -> None:
        self._record(project_id, clone)
        self._markers.write(project_id, clone)

    def _record(self, project_id: str, clone: Clone) -> None:
        """A clone that has gone from the disk is dropped, unless something was saved in it."""
        project = _without(self.read(project_id) or Project(project_id, ()), clone.id)
        saved = os.path.join(self.folder_of(project_id), SAVED_FOLDER)
        kept = (
            each
            for each in project.clones
            if each.id == EARLIER
            or self._markers.is_there(project.id, each)
            or os.path.exists(os.path.join(saved, each.id))
        )
        self.write(project._replace(clones=(*kept, clone)))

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
                # If this is cut short, the next try must choose the same project.
                own_id = file_name_for(f"{project.id} {clone.id} {clone.origin}")
                self._hand_over(project, clone, target.id if target else own_id)
                # A project that has no clone left has joined another, and loses its name.
                project = _without(project, clone.id)._replace(name="")
            self.write(project)

    def _hand_over(self, project: Project, clone: Clone, target: str) -> None:
        others = [each.id for each in project.clones if each.id != clone.id]
        handover = Handover("", project.id, target, clone.id, others)
        path = os.path.join(self._handovers_folder, f"{time.time_ns():020}")
        self._record(target, clone)
        write_text(path, orjson.dumps(handover._asdict()).decode())
        self._markers.write(target, clone)

    def _with_new_origin(self, project: Project, watch: Watch) -> dict[str, Clone]:
        changed = {}
        for clone in project.clones:
            is_there = clone.is_git and self._markers.is_there(project.id, clone)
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
        found += sorted(left, key=lambda pair: self._markers.is_there(pair[0].id, pair[1]))
        return next((Marker(p.id, c.id, c.folder) for p, c in found), None)

    def _notice_path(self, project_id: str, clone_id: str) -> str:
        return os.path.join(self.folder_of(project_id), f"notice-{clone_id}")

    def _record_path(self, project_id: str) -> str:
        return os.path.join(self.folder_of(project_id), RECORD_FILE)


def _without(project: Project, clone_id: str) -> Project:
    return project._replace(clones=tuple(each for each in project.clones if each.id != clone_id))


def _as_text(path: str) -> str:
    return os.fsencode(path).decode("latin-1")
