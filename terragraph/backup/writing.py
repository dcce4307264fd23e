"""Make a backup."""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import NamedTuple

import orjson

from terragraph.backup.archive import HOME_PARTS, MANIFEST, PROJECT_PARTS, project_prefix
from terragraph.disk.files import DRAFT_SUFFIX, PathLike, checked_path, replacing, storage_errors
from terragraph.graph import facets
from terragraph.library.workspace import Workspace, operation
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import FORMAT_VERSION, timestamp
from terragraph.store.contexts import PROJECT, SETTINGS_FILE, Context
from terragraph.store.git import would_be_tracked


class BackedUp(NamedTuple):
    path: str
    memories: int
    projects: int
    warnings: tuple[str, ...]


@operation
def write_backup(workspace: Workspace, target: PathLike) -> BackedUp:
    workspace.check_is_user("make a backup")
    place, path = workspace.place, _checked_target(workspace, target)
    with suppress(OSError):
        workspace.finish_handovers()
    with storage_errors(f"write {path}"), replacing(path) as file, ExitStack() as stack:
        # A move between contexts needs one of these two locks, so none can pass the backup by.
        if place.projects.ids():
            _hold(stack, place.projects.lock())
        _hold(stack, place.home_context.log().lock())
        archive = stack.enter_context(
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3)
        )
        home = os.path.realpath(os.path.expanduser("~")).encode(errors="replace").decode()
        manifest = {
            "format": FORMAT_VERSION,
            "at": timestamp(),
            "isolated": place.is_isolated,
            "home": home,
        }
        archive.writestr(MANIFEST, orjson.dumps(manifest))
        _add(archive, place.user_settings.path, SETTINGS_FILE)
        count = _add_context(workspace, archive, place.home_context, "", HOME_PARTS)
        for project_id in place.projects.ids():
            context = Context(PROJECT, place.projects.folder_of(project_id))
            with ExitStack() as lock:
                _hold(lock, context.log().lock())
                prefix = project_prefix(project_id)
                count += _add_context(workspace, archive, context, prefix, PROJECT_PARTS)
    warnings = []
    if would_be_tracked(path):
        warnings.append(f"Git would track {path}, which has your private memories. Move it.")
    return BackedUp(path, count, len(place.projects.all()), tuple(warnings))


def _hold(stack: ExitStack, lock: AbstractContextManager[None]) -> None:
    """A store that cannot be written cannot be locked, and needs no lock."""
    with suppress(OSError):
        stack.enter_context(lock)


def _checked_target(workspace: Workspace, target: PathLike) -> str:
    path = os.path.realpath(checked_path(target))
    if path.startswith(os.path.join(os.path.realpath(workspace.place.home), "")):
        raise InvalidInputError(f"{path} is inside the data folder itself. Name another place.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInputError(f"{path} is not a file. Name one, such as memories.zip.")
    return path


def _add_context(
    workspace: Workspace,
    archive: zipfile.ZipFile,
    context: Context,
    prefix: str,
    parts: tuple[str, ...],
) -> int:
    """Needs the context's lock. Returns the number of its memories."""
    index, count = workspace.index(context), 0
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
