"""Restore a backup, by merging it into what is here."""

import os
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

import orjson

from terragraph.disk.files import PathLike, checked_path
from terragraph.formats.backup.archive import (
    HOME_PARTS,
    LOG,
    PROJECT_PARTS,
    Archive,
    opened_archive,
    project_prefix,
)
from terragraph.formats.backup.file_merge import FileMerge
from terragraph.formats.backup.log_merge import Histories, Merge
from terragraph.graph.index import Index
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import Event, is_forgotten, texts_in, was_moved
from terragraph.model.names import PROJECT, REPO
from terragraph.store.contexts import Context
from terragraph.store.git import GitError, any_ref_holds
from terragraph.store.location import Location
from terragraph.store.log import LOST_FILE, SET_ASIDE_FILE, is_damaged, line_of, parse_line
from terragraph.store.projects import RECORD_FILE, Project, project_from
from terragraph.store.settings import SETTINGS_FILE
from terragraph.thesaurus.concept import LEARNED, SUPPLIED
from terragraph.thesaurus.role_finder import USER, Role
from terragraph.workspace.workspace import Workspace, operation

_GATHERED = (LEARNED, SUPPLIED)
_MERGED_APART = (LOG, LOST_FILE, SET_ASIDE_FILE, RECORD_FILE)


class Restored(NamedTuple):
    """Counts of memories, but `files` counts those of roles, vocabulary, settings and use.

    `updated` memories gained history. `left_out` ones have been forgotten or moved here since the
    backup. `erased` ones were here, and the backup has them as forgotten or moved.
    """

    restored: int
    unchanged: int
    updated: int
    left_out: int
    erased: int
    files: int
    warnings: tuple[str, ...]


@operation
def restore(workspace: Workspace, source: PathLike) -> Restored:
    workspace.check_is_user("restore a backup")
    location = workspace.location
    with opened_archive(checked_path(source)) as archive:
        _check_kind(archive, is_isolated=location.is_isolated)
        prefixes = ["", *map(project_prefix, archive.project_ids())]
        logs = {prefix: _read_log(archive, prefix) for prefix in prefixes}
        # This repository is recorded first, so that the backup's project for it is recognised.
        shared = [index for index in workspace.upkeep.run() if index.context.shared_folder]
        is_skipped = any(
            each.shared_folder and each in workspace.upkeep.notices for each in location.contexts()
        )
        project_id = None if is_skipped else location.project_id()
        files = FileMerge(archive)
        with ExitStack() as locks:
            contexts = {"": location.home_context}
            if not location.is_isolated:
                locks.enter_context(location.projects.lock())
                contexts |= _adopt_projects(workspace, archive, files.warnings)
            others = [
                Context(PROJECT, location.projects.folder_of(e)) for e in location.projects.ids()
            ]
            every = [location.home_context, *others]
            for context in every:
                locks.enter_context(workspace.caches.index(context).writing())
            backup: Histories = {}
            for prefix, context in contexts.items():
                for event in logs[prefix][0]:
                    backup.setdefault((context, event["memory"]), []).append(event)
            here = _histories(workspace, every)
            merge = Merge(here, backup, partial(_never_arrived, location, project_id, shared))
            files.merge(SETTINGS_FILE, location.user_settings.path)
            for prefix, context in contexts.items():
                _merge_files(workspace, archive, files, prefix, context)
                _keep_damaged(workspace, context, logs[prefix][1], here)
            _carry_out(workspace, merge, every)
    erased = [here[address] for address in merge.forgotten]
    erased += (e for at, e in merge.unwanted.items() if not was_moved(here.get(at, [])))
    if texts := [text for events in erased for text in texts_in(events)]:
        workspace.upkeep.eraser.erase_quotations(every, texts)
    workspace.close()
    counts = (merge.counts[name] for name in Restored._fields[:4])
    gone = len(merge.forgotten) + len(merge.moved)
    return Restored._make((*counts, gone, len(files.changed), tuple(files.warnings)))


def _never_arrived(
    location: Location, project_id: str | None, shared: list[Index], tombstone: Event
) -> bool:
    """Whether a memory moved into this repository on a branch that is gone. In doubt it did not."""
    memory_id, repository = tombstone["memory"], location.repository
    if not (repository and project_id) or tombstone.get("to") != project_id:
        return False
    if any(index.records.events_of(memory_id) for index in shared):
        return False
    try:
        return not any_ref_holds(
            repository.worktree, f'"memory":{orjson.dumps(memory_id).decode()}'
        )
    except GitError:
        return False


def _check_kind(archive: Archive, *, is_isolated: bool) -> None:
    """Either way round, memories would reach projects that they were not saved for."""
    if archive.is_isolated and not is_isolated:
        raise InvalidInputError("This is a backup of an isolated root. Name one with --data.")
    if is_isolated and not archive.is_isolated:
        raise InvalidInputError(
            "This backup has projects, which an isolated root cannot keep apart. Restore it "
            "without --data and TERRAGRAPH_DATA."
        )


def _read_log(archive: Archive, prefix: str) -> tuple[list[Event], list[bytes]]:
    """Its events, and its damaged lines. Raises NewerFormatError before anything is changed."""
    events, damaged = [], []
    for name in (*archive.names(prefix + LOG), *archive.names(prefix + LOST_FILE)):
        for line in archive.lines(name) if name.endswith(".jsonl") else ():
            if not isinstance(event := parse_line(line), str):
                events.append(event)
            elif is_damaged(line):
                damaged.append(line)
    for name in archive.names(prefix + SET_ASIDE_FILE):
        damaged += archive.lines(name)
    return events, damaged


def _adopt_projects(
    workspace: Workspace, archive: Archive, warnings: list[str]
) -> dict[str, Context]:
    """Each project's context here, by its place in the backup."""
    projects, contexts = workspace.location.projects, {}
    for project_id in archive.project_ids():
        prefix, project = project_prefix(project_id), None
        with suppress(KeyError, ValueError, TypeError):
            project = project_from(
                project_id, dict(orjson.loads(archive.read(prefix + RECORD_FILE)))
            )
        project = _under_this_home(project or Project(project_id, (), project_id), archive)
        own_id = projects.adopt(project)
        contexts[prefix] = Context(PROJECT, projects.folder_of(own_id))
        if project.name and not projects.is_found(own_id):
            warnings.append(
                f"The project {project.name} has no origin, and its folder was not found. Run "
                f"`terragraph context link {own_id}` in that folder."
            )
    return contexts


def _under_this_home(project: Project, archive: Archive) -> Project:
    """On another machine, the home folder may have another path."""
    old, new = (
        os.path.join(each, "")
        for each in (archive.home_folder, os.path.realpath(os.path.expanduser("~")))
    )
    clones = (
        clone._replace(folder=new + clone.folder.removeprefix(old))
        if clone.folder.startswith(old) and not os.path.exists(clone.folder)
        else clone
        for clone in project.clones
    )
    return project._replace(clones=tuple(clones))


def _histories(workspace: Workspace, contexts: list[Context]) -> Histories:
    return {
        (context, events[0]["memory"]): events
        for context in contexts
        for _, events in workspace.caches.index(context).records.all()
    }


def _merge_files(
    workspace: Workspace, archive: Archive, files: FileMerge, prefix: str, context: Context
) -> None:
    for part in PROJECT_PARTS if prefix else HOME_PARTS:
        *within, kind = part.split("/")
        if kind in _GATHERED:
            owner = Context(REPO, os.path.join(context.folder, *within)) if within else context
            inside = (
                name.removeprefix(prefix + part).split("/") for name in archive.names(prefix + part)
            )
            for key in sorted({parts[1] for parts in inside if len(parts) > 2}):
                folder = workspace.views.gathered(Role(key, key, USER, None), owner, kind)
                files.merge_gathered(f"{prefix}{part}/{key}", folder)
        elif part not in _MERGED_APART:
            files.merge(prefix + part, os.path.join(context.folder, *within, kind))


def _keep_damaged(
    workspace: Workspace, context: Context, lines: list[bytes], here: Histories
) -> None:
    """Less those that name a memory which has been forgotten since."""
    log = workspace.caches.index(context).log
    have = set()
    with suppress(FileNotFoundError), open(log.set_aside_path, "rb") as file:
        have = set(map(bytes.strip, file))
    if new := [line for line in lines if line.strip() not in have]:
        gone = [
            orjson.dumps(key) for (c, key), e in here.items() if c == context and is_forgotten(e)
        ]
        log.set_aside(line for line in new if not any(each in line for each in gone))


def _carry_out(workspace: Workspace, merge: Merge, contexts: list[Context]) -> None:
    """All is added before anything is erased, so a restore that is cut short loses nothing."""
    for context in contexts:
        added = (events for (where, _), events in merge.added.items() if where == context)
        if lines := [line_of(event) for events in added for event in events]:
            workspace.caches.index(context).append(lines, all_or_none=True)
    for context in contexts:
        index = workspace.caches.index(context)
        for addresses, moved in ((merge.forgotten, False), (merge.moved, True)):
            if ids := [memory_id for where, memory_id in addresses if where == context]:
                index.catch_up()
                workspace.writer(context).erase(ids, moved=moved)
        # The backup's vocabulary still has the words of what has since left this context.
        if events := [e for (c, _), each in merge.unwanted.items() if c == context for e in each]:
            index.catch_up()
            workspace.upkeep.eraser.unlearn(index, events)
