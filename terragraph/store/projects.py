"""Which folder of the user's data belongs to which git repository."""

import os
from contextlib import suppress
from typing import NamedTuple

import orjson

from terragraph.disk.files import locked, write_text
from terragraph.model.errors import InvalidInputError, suggestion
from terragraph.store.repository import Repository

_MARKER = "terragraph-project"
_RECORD = "project.json"


class Project(NamedTuple):
    """`git_folder` is set only for a repository in which no marker could be left."""

    id: str
    name: str
    origin: str | None = None
    git_folder: str | None = None


class Projects:
    """A repository is known by a marker in its git folder or, when freshly cloned, its origin."""

    def __init__(self, home: str) -> None:
        self.folder = os.path.join(home, "projects")

    def folder_of(self, project_id: str) -> str:
        return os.path.join(self.folder, project_id)

    def all(self) -> list[Project]:
        ids = sorted(os.listdir(self.folder)) if os.path.isdir(self.folder) else []
        return list(filter(None, map(self._read, ids)))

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

    def find(self, repository: Repository) -> str | None:
        """The id of the repository's project, if it has one."""
        if marked := self._marked_id(repository):
            return marked
        origin = repository.origin()
        for project in self.all():
            if project.git_folder == repository.common_folder or (
                origin and project.origin == origin
            ):
                return project.id
        return None

    def register(self, repository: Repository) -> str:
        """Find or create the repository's project, and note its current name and origin."""
        known = self._read(self._marked_id(repository) or "")
        is_in_place = self._marker(repository.common_folder)[1] == repository.common_folder
        if (
            known
            and is_in_place
            and known == Project(known.id, repository.name, repository.origin())
        ):
            return known.id
        with locked(os.path.join(self.folder, "write.lock")):
            return self.link(repository, self.find(repository) or os.urandom(8).hex())

    def link(self, repository: Repository, project_id: str) -> str:
        git_folder: str | None = repository.common_folder
        with suppress(OSError), open(os.path.join(repository.common_folder, _MARKER), "wb") as file:
            file.write(os.fsencode(f"{project_id}\n{repository.common_folder}\n"))
            git_folder = None
        name = repository.name.encode(errors="replace").decode()
        project = Project(project_id, name, repository.origin(), git_folder)
        record = os.path.join(self.folder_of(project_id), _RECORD)
        write_text(record, orjson.dumps(project._asdict()).decode() + "\n")
        return project_id

    def _read(self, project_id: str) -> Project | None:
        try:
            with open(os.path.join(self.folder_of(project_id), _RECORD), "rb") as file:
                return Project(**orjson.loads(file.read()))
        except (OSError, ValueError, TypeError):
            return None

    def _marked_id(self, repository: Repository) -> str | None:
        project_id, written_in = self._marker(repository.common_folder)
        # A copy that has gone its own way, with the original still there, is another project.
        if written_in != repository.common_folder and self._marker(written_in)[0] == project_id:
            original = Repository(os.path.dirname(written_in), written_in)
            if original.origin() != repository.origin():
                return None
        return project_id

    def _marker(self, git_folder: str) -> tuple[str | None, str]:
        """A project's id, and the git folder in which the marker was written."""
        with suppress(OSError, ValueError), open(os.path.join(git_folder, _MARKER), "rb") as file:
            project_id, _, written_in = os.fsdecode(file.read(5_000)).strip().partition("\n")
            # The id becomes a path, and a repository can arrive as an archive with any marker.
            if len(project_id) == 16 and not project_id.strip("0123456789abcdef"):
                return project_id, written_in
        return None, ""
