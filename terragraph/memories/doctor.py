"""Check the stores, indexes and roles in view, and repair what can be without discarding any."""

import os
from contextlib import suppress
from typing import Literal, NamedTuple

from terragraph.disk.files import Watch
from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.model.errors import NewerFormatError, StorageError, TerragraphError
from terragraph.model.events import CAPTURED, FORGOTTEN
from terragraph.model.names import PROJECT
from terragraph.model.text import counted
from terragraph.store.contexts import Context
from terragraph.store.log import Bookmark, Damage, is_damaged
from terragraph.sync.outbox import Position
from terragraph.thesaurus.concept import ENGLISH
from terragraph.workspace.workspace import Workspace, operation


class Finding(NamedTuple):
    """A problem that `doctor` found. One that `is_past` is only a report."""

    area: Literal["store", "index", "role", "host", "hook", "project"]
    place: str
    problem: str
    repaired: bool = False
    is_past: bool = False


class Checkup(NamedTuple):
    """`checked` names what was looked at."""

    checked: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def is_healthy(self) -> bool:
        """Whether no problem remains."""
        return all(finding.repaired or finding.is_past for finding in self.findings)


def examine(workspace: Workspace, *, repair: bool) -> Checkup:
    checked, findings = [], []
    for context in workspace.location.contexts():
        index = workspace.caches.index(context)
        checked.append(f"{context.name}: {index.log.folder}")
        try:
            findings += _examine_store(workspace, index, repair=repair)
            findings += _examine_losses(workspace, index, repair=repair)
            findings += _examine_index(workspace, index, repair=repair)
        except StorageError as error:
            if not (isinstance(error, NewerFormatError) or context.shared_folder):
                raise
            findings.append(Finding("store", index.log.folder, str(error)))
    findings += _examine_projects(workspace)
    roles, role_findings = _examine_roles(workspace)
    with suppress(TerragraphError):
        findings += [Finding("role", "settings", each) for each in workspace.settings().problems]
    return Checkup((*checked, *roles), (*findings, *role_findings))


@operation
def _examine_projects(workspace: Workspace) -> list[Finding]:
    """Only a report, since a project's folder may have been deleted on purpose."""
    projects, here, findings = workspace.location.projects, workspace.location.project_id(), []
    for project in projects.all():
        if project.id == here or not projects.has_lost_its_folders(project):
            continue
        context = Context(PROJECT, projects.folder_of(project.id))
        with reading(workspace.upkeep.run([context])) as indexes:
            count = sum(len(index.postings.facet(facets.ALL)) for index in indexes)
        if count:
            problem = (
                f"It has {counted(count, 'memory', 'memories')} and no folder any more. To use "
                f"it again, run `terragraph context link {project.id}` in its new folder."
            )
            findings.append(Finding("project", project.name, problem, is_past=True))
    return findings


@operation
def _examine_store(workspace: Workspace, index: Index, *, repair: bool) -> list[Finding]:
    if not (repair and index.log.stamps()):
        return _read_store(index)[0]
    with index.writing():
        findings, damaged_files = _read_store(index)
        for path in damaged_files:
            with open(path, "rb") as file:
                index.log.set_aside(filter(is_damaged, file))
            index.log.remove_lines(path, is_damaged)
        if damaged_files and index.context.remote:
            # The next sync then fetches again whatever those lines held.
            Position(index.log).write(cursor="")
    moved = f" It was moved to {index.log.set_aside_path}."
    return [
        each._replace(problem=each.problem + moved, repaired=True)
        if each.place.rpartition(", line ")[0] in damaged_files
        else each
        for each in findings
    ]


@operation
def _examine_losses(workspace: Workspace, index: Index, *, repair: bool) -> list[Finding]:
    if not (index.refresh() and index.has_lost_events):
        return []
    problem, path = "The log has lost some of what was saved.", index.log.lost_path
    if not repair:
        return [Finding("store", path, f"{problem} `doctor --repair` puts back what is here.")]
    with workspace.writing(index.context):
        with open(path, "rb") as file:
            lines = [line for line in file if not is_damaged(line)]
        if lines:
            workspace.writer(index.context).append(lines, all_or_none=True)
        os.remove(path)
    outcome = f"{counted(len(lines), 'event')} came back from the index. A backup may have more."
    return [Finding("store", index.log.folder, f"{problem} {outcome}", repaired=True)]


def _read_store(index: Index) -> tuple[list[Finding], set[str]]:
    """Reads the log itself, trusting no cache."""
    damage: list[Damage] = []
    bookmarks: list[Bookmark] = []
    seen, captured = set(), set()
    for event, _ in index.log.read(bookmarks, damage):
        seen.add(event["memory"])
        if event["kind"] in (CAPTURED, FORGOTTEN):
            captured.add(event["memory"])
    for name, stamp, offset, lines, _ in bookmarks:
        if stamp and offset < stamp[1]:
            damage.append(Damage(name, lines + 1, "it was cut short"))
    findings = [
        Finding("store", f"{index.log.path_of(name)}, line {line}", f"It is no event: {reason}.")
        for name, line, reason in damage
    ]
    problem = "It has changes but no capture. Restore that line, or import the memory again."
    findings += [
        Finding("store", f"memory {orphan}", problem) for orphan in sorted(seen - captured)
    ]
    return findings, {index.log.path_of(line.file) for line in damage}


@operation
def _examine_index(workspace: Workspace, index: Index, *, repair: bool) -> list[Finding]:
    """The index is disposable, so a faulty one is rebuilt unasked, and any one on repair."""
    if not index.refresh():
        return []
    if not (is_sound := index.is_sound()) or repair:
        with suppress(OSError), index.log.lock():
            index.cache.discard()
        index.refresh()
    rebuilt = Finding("index", str(index.cache.path), "It was damaged, and has been rebuilt.", True)
    return [] if is_sound else [rebuilt]


def _examine_roles(workspace: Workspace) -> tuple[list[str], list[Finding]]:
    try:
        finder, selected = workspace.views.finder(Watch())
    except TerragraphError as error:
        return [], [Finding("role", "settings", str(error))]
    names, findings = finder.names(), []
    for name in dict.fromkeys((*names, selected)):
        try:
            faults = _compile_afresh(workspace, name)
            findings += [Finding("role", name, fault) for fault in faults]
        except TerragraphError as error:
            findings.append(Finding("role", name, str(error)))
    with suppress(TerragraphError):
        _compile_afresh(workspace, None)
    if workspace.views.problem and not findings:
        findings.append(Finding("role", "settings", workspace.views.problem))
    return [f"role: {name}" for name in names], findings


@operation
def _compile_afresh(workspace: Workspace, role: str | None) -> list[str]:
    """Not all damage to a cache can be seen, and these are quick to make again."""
    view = workspace.views.view(role, workspace.location.contexts())
    workspace.caches.embedder(view)
    if view.thesaurus.table and view.role.kind == ENGLISH:
        view.thesaurus.table.check()
    workspace.views.forget()
    for folder in view.thesaurus.folders:
        folder.cache.discard()
        folder.refresh(Watch())
    return [f.reason for folder in view.thesaurus.folders for f in folder.skipped() if f.is_faulty]
