"""Make a backup, and open one. It is a zip file of the data folder, less what can be derived."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import orjson

from terragraph.disk.files import (
    DRAFT_SUFFIX,
    PathLike,
    checked_path,
    if_writable,
    opened_input,
    replacing,
    storage_errors,
)
from terragraph.graph import facets
from terragraph.model.errors import ConflictError, InvalidInputError, NewerFormatError
from terragraph.model.events import FORMAT_VERSION, timestamp
from terragraph.model.names import PROJECT, REPO
from terragraph.store.clones import is_project_id
from terragraph.store.contexts import PAST_FOLDER, SOURCES_FILE, Context
from terragraph.store.git import would_be_tracked
from terragraph.store.log import LOST_FILE, SET_ASIDE_FILE
from terragraph.store.projects import RECORD_FILE, SAVED_FOLDER
from terragraph.store.settings import SETTINGS_FILE
from terragraph.thesaurus.concept import AUTHORED, LEARNED, SUPPLIED
from terragraph.workspace.workspace import Workspace, operation

MANIFEST = "terragraph-backup.json"
LOG, ROLES, FOLLOWING, USED = "evolution", "roles", "following", "used"
SERVER_PAST = f"server/{PAST_FOLDER}"
_OF_A_CONTEXT = (LOG, LEARNED, SUPPLIED, USED, SOURCES_FILE, SET_ASIDE_FILE, LOST_FILE)
HOME_PARTS = (*_OF_A_CONTEXT, ROLES, FOLLOWING, SERVER_PAST)
PROJECT_PARTS = (
    *_OF_A_CONTEXT,
    *(AUTHORED, SETTINGS_FILE, RECORD_FILE, SAVED_FOLDER),
    *(f"{REPO}/{part}" for part in (LEARNED, SUPPLIED, PAST_FOLDER)),
)


def project_prefix(project_id: str) -> str:
    return f"projects/{project_id}/"


class Archive:
    """A backup that has been checked from end to end."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._names = [name for name in file.namelist() if not name.endswith("/")]
        manifest = orjson.loads(file.read(MANIFEST))
        if manifest["format"] > FORMAT_VERSION:
            raise NewerFormatError("A later release made this backup. Upgrade terragraph.")
        self.is_isolated = bool(manifest["isolated"])
        self.home_folder = str(manifest["home"])
        if damaged := file.testzip() or next(filter(_leads_outside, self._names), None):
            raise ValueError(damaged)

    def project_ids(self) -> list[str]:
        found = {name.split("/")[1] for name in self._names if name.startswith("projects/")}
        return sorted(filter(is_project_id, found))

    def names(self, part: str) -> list[str]:
        """The file of that name, or the files in that folder."""
        return [name for name in self._names if name == part or name.startswith(f"{part}/")]

    def read(self, name: str) -> bytes:
        return self._file.read(name)

    def lines(self, name: str) -> Iterator[bytes]:
        with self._file.open(name) as file:
            yield from file


@contextmanager
def opened_archive(path: str) -> Iterator[Archive]:
    """Raises InvalidInputError for a file that is no backup, or is damaged."""
    with opened_input(path) as file:
        try:
            archive = Archive(zipfile.ZipFile(file))
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            LookupError,
            ValueError,
            TypeError,
            RuntimeError,
        ):
            raise InvalidInputError(
                f"{path} is not a backup, or is damaged. Nothing was restored. To bring in an "
                "export, use `terragraph memory import`."
            ) from None
        yield archive


def _leads_outside(name: str) -> bool:
    parts = name.replace(os.sep, "/").split("/")
    return any(part in ("", os.curdir, os.pardir) or os.path.splitdrive(part)[0] for part in parts)


class BackedUp(NamedTuple):
    """The file that was written, and how many memories and projects it has."""

    path: str
    memories: int
    projects: int
    warnings: tuple[str, ...]


@operation
def write_backup(workspace: Workspace, target: PathLike) -> BackedUp:
    workspace.check_is_user("make a backup")
    location, path = workspace.location, _checked_target(workspace, target)
    workspace.upkeep.run()
    with storage_errors(f"write {path}"), replacing(path) as file, ExitStack() as stack:
        # A move between contexts needs one of these two locks, so none can pass the backup by.
        if location.projects.ids():
            stack.enter_context(if_writable(location.projects.lock()))
        stack.enter_context(if_writable(location.home_context.log().lock()))
        archive = stack.enter_context(
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3)
        )
        home = os.path.realpath(os.path.expanduser("~")).encode(errors="replace").decode()
        manifest = {
            "format": FORMAT_VERSION,
            "at": timestamp(),
            "isolated": location.is_isolated,
            "home": home,
        }
        archive.writestr(MANIFEST, orjson.dumps(manifest))
        _add(archive, location.user_settings.path, SETTINGS_FILE)
        count = _add_context(workspace, archive, location.home_context, "", HOME_PARTS)
        for project_id in location.projects.ids():
            context = Context(PROJECT, location.projects.folder_of(project_id))
            with if_writable(context.log().lock()):
                prefix = project_prefix(project_id)
                count += _add_context(workspace, archive, context, prefix, PROJECT_PARTS)
    warnings = []
    if would_be_tracked(path):
        warnings.append(f"Git would track {path}, which has your private memories. Move it.")
    return BackedUp(path, count, len(location.projects.all()), tuple(warnings))


def _checked_target(workspace: Workspace, target: PathLike) -> str:
    path = os.path.realpath(checked_path(target))
    if path.startswith(os.path.join(os.path.realpath(workspace.location.home), "")):
        raise InvalidInputError(f"{path} is inside the data folder itself. Name another location.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInputError(f"{path} is not a file. Name one, such as memories.zip.")
    if os.path.exists(path) and os.path.getsize(path) and not _is_backup(path):
        raise ConflictError(f"{path} is not a backup, and is left as it is. Name another file.")
    return path


def _is_backup(path: str) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as file:
        return MANIFEST in file.namelist()
    return False


def _add_context(
    workspace: Workspace,
    archive: zipfile.ZipFile,
    context: Context,
    prefix: str,
    parts: tuple[str, ...],
) -> int:
    """Needs the context's lock. Returns the number of its memories."""
    index, count = workspace.caches.index(context), 0
    if index.log.stamps():
        index.catch_up()
        count = len(index.postings.facet(facets.ALL))
        index.cache.close()
    for part in parts:
        _add(archive, os.path.join(context.folder, part), prefix + part)
    return count


def _add(archive: zipfile.ZipFile, path: str, name: str) -> None:
    for file_path, file_name in _files(path, name, frozenset()):
        with open(file_path, "rb") as file, archive.open(file_name, "w", force_zip64=True) as entry:
            shutil.copyfileobj(file, entry)


def _files(path: str, name: str, above: frozenset[str]) -> Iterator[tuple[str, str]]:
    """Links are followed, since people keep their roles among their dotfiles."""
    if os.path.isfile(path):
        yield path, name.encode(errors="replace").decode()
    elif os.path.isdir(path) and (real := os.path.realpath(path)) not in above:
        for each in sorted(os.listdir(path)):
            if each != ".git" and not each.endswith(DRAFT_SUFFIX):
                yield from _files(os.path.join(path, each), f"{name}/{each}", above | {real})
