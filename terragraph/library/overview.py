"""The store at a glance: commitments, pinned budgets, the briefing and the status."""

import os
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from terragraph.disk.files import PathLike, is_in_worktree
from terragraph.disk.watch import Watch
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.library.finding import presented
from terragraph.library.workspace import Workspace, operation
from terragraph.lifecycle import status as reports
from terragraph.lifecycle.briefing import MAX_BYTES, MAX_LINES, Briefing, Layout, render_briefing
from terragraph.lifecycle.commitments import Commitment, assessed, commitment_rows, urgency
from terragraph.lifecycle.emitted import EmittedFiles, read_emitted
from terragraph.lifecycle.injection import MIN_BUDGET_BYTES
from terragraph.lifecycle.pinning import PinnedBudget, pinned_budget
from terragraph.lifecycle.status import BriefingSize, Status
from terragraph.model.dates import today
from terragraph.model.errors import ConflictError, TerragraphError
from terragraph.model.fields import checked_count
from terragraph.model.memory import COMMITMENT_STATUSES
from terragraph.model.text import BRIEFING_FILE
from terragraph.store.contexts import PROJECT, Context
from terragraph.store.settings import read_settings


class Emitted(NamedTuple):
    """`shared_only` is true if git would track the file, which then holds no private memory."""

    path: str
    briefing: Briefing
    shared_only: bool
    warnings: tuple[str, ...]


class Drift(NamedTuple):
    """`diff` leads from the file to what would be written now, and is empty if they agree."""

    path: str
    exists: bool
    diff: str


@operation
def commitments(
    workspace: Workspace, *, overdue: bool, stale: bool, every: bool, all_projects: bool
) -> tuple[Commitment, ...]:
    names: dict[Context, str | None] = dict.fromkeys(workspace.place.contexts())
    for project in workspace.place.projects.all() if all_projects else ():
        folder = workspace.place.projects.folder_of(project.id)
        names |= {
            c: project.name
            for c in (*names, Context(PROJECT, folder))
            if c.folder.startswith(folder)
        }
    found = []
    for context, project_name in names.items():
        with workspace.reading(workspace.refreshed([context])) as indexes:
            for index in indexes:
                rows = commitment_rows(index, COMMITMENT_STATUSES if every else ["open"])
                memories = index.records.at(rows & index.postings.facet(facets.LIVE)).values()
                found += [
                    assessed(m, today(), project_name) for m in presented(workspace, memories)
                ]
    if overdue or stale:
        found = [each for each in found if (overdue and each.overdue) or (stale and each.stale)]
    return tuple(sorted(found, key=urgency))


@operation
def pinned_budgets(workspace: Workspace) -> tuple[PinnedBudget, ...]:
    with workspace.reading() as indexes:
        return tuple(map(pinned_budget, reversed(indexes)))


@operation
def briefing(workspace: Workspace, budget: int) -> Briefing:
    layout = Layout(checked_count("budget", budget, MIN_BUDGET_BYTES))
    with workspace.reading() as indexes:
        return render_briefing(indexes, workspace.settings(), today(), layout)


@operation
def emit(workspace: Workspace, path: PathLike | None) -> Emitted:
    from terragraph.store.git import is_as_committed

    target = _briefing_path(workspace, path)
    read_emitted(target)
    rendered, is_tracked = _for_file(workspace, target, today())
    warnings = []
    is_in_git = is_tracked and is_as_committed(target)
    files = emitted_files(workspace)
    if kept := files.write(target, rendered.text, private=not is_tracked, is_in_git=is_in_git):
        warnings.append(f"The file had been edited. That version is kept as {kept}")
    if is_tracked:
        warnings.append(
            "Git would track this file, so it holds only repo memories. For all of them, name a "
            "path that git ignores."
        )
    return Emitted(target, rendered, is_tracked, tuple(warnings))


@operation
def check(workspace: Workspace, path: PathLike | None) -> Drift:
    from difflib import unified_diff

    target = _briefing_path(workspace, path)
    if not (emitted := read_emitted(target)):
        return Drift(target, False, "")
    # As of the day it was written, so that time alone is no drift.
    text, day = emitted
    fresh = _for_file(workspace, target, day)[0].text
    lines = unified_diff(text.splitlines(True), fresh.splitlines(True), target, "the memories")
    return Drift(target, True, "".join(line.rstrip("\n") + "\n" for line in lines))


@operation
def status(workspace: Workspace) -> Status:
    settings = workspace.settings()
    with workspace.reading() as indexes:
        contexts = tuple(reports.context_status(index, settings) for index in reversed(indexes))
        defects = tuple(defect for index in indexes for defect in reports.defects(index))
        retired = tuple(memory for i in reversed(indexes) for memory in reports.retired_unused(i))
        text, _, _, left_out, *_ = render_briefing(indexes, settings, today(), Layout())
    size = BriefingSize(text.count("\n"), len(text.encode()), MAX_LINES, MAX_BYTES, left_out)
    total = sum(context.memories for context in contexts)
    names = (*settings.server_contexts, *workspace.place.suggested_contexts())
    account = workspace.place.account.read()
    absent = tuple(name for name in names if not (account and account.find(name)))
    return Status(settings.opted_in, total, contexts, names, defects, size, absent, retired)


def emitted_files(workspace: Workspace) -> EmittedFiles:
    repository, usual = workspace.place.repository, []
    with suppress(TerragraphError):
        usual.append(_briefing_path(workspace, None))
    return EmittedFiles(workspace.place.home, repository.worktree if repository else None, usual)


def _briefing_path(workspace: Workspace, path: PathLike | None) -> str:
    repository, folder = workspace.place.repository, workspace.place.project_folder
    named = path or workspace.settings().index_path
    target = os.path.realpath(
        os.path.expanduser(named) if named else os.path.join(folder, BRIEFING_FILE)
    )
    if not named and repository and not is_in_worktree(target, folder):
        raise ConflictError(
            f"{BRIEFING_FILE} is a link that leads out of the repository. Name a path."
        )
    return os.path.join(target, BRIEFING_FILE) if os.path.isdir(target) else target


def _for_file(workspace: Workspace, path: str, as_of: date) -> tuple[Briefing, bool]:
    """Also says whether git would track the file."""
    from terragraph.store.git import would_be_tracked

    indexes, settings = workspace.current_indexes(), workspace.settings()
    if is_tracked := would_be_tracked(path):
        if skipped := [
            workspace.news[c] for c in workspace.place.contexts() if c in workspace.news
        ]:
            raise ConflictError(skipped[0])
        # Teammates must get the same file, so no personal setting applies either.
        indexes = [index for index in indexes if index.context.shared_folder]
        files = workspace.place.settings_files(workspace.place.contexts())
        settings = read_settings([file for file in files if file.worktree], Watch())
    with workspace.reading(indexes):
        _refuse_malformed(indexes)
        return render_briefing(indexes, settings, as_of, Layout()), is_tracked


def _refuse_malformed(indexes: list[Index]) -> None:
    if defects := [defect for index in indexes for defect in reports.malformed(index)]:
        listed = "".join(f"\n  {defect.subject}: {defect.problem}" for defect in defects)
        raise ConflictError(
            f"Some memories have malformed dates or statuses. Amend or verify them first:{listed}"
        )
