"""Import files: read them, choose each memory's context, and write all or nothing."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache, partial
from typing import cast

from terragraph.disk.files import (
    PathLike,
    checked_path,
    is_in_worktree,
    storage_errors,
)
from terragraph.formats.entry import Item, Skipped
from terragraph.formats.plan import Batch, Destinations, ImportReport, Plan, is_shared
from terragraph.formats.sources import read_source
from terragraph.graph.index import Index, reading
from terragraph.memories.pins import check_room, check_size
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import fold
from terragraph.model.names import PROJECT, REPO
from terragraph.model.text import counted
from terragraph.store import git
from terragraph.store.contexts import Context, current_author
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.role_finder import USER, Role
from terragraph.thesaurus.vocabulary import supply
from terragraph.workspace.workspace import Workspace, operation

_ENTRIES_PER_REPORT = 2_000


def import_paths(
    workspace: Workspace,
    sources: PathLike | Iterable[PathLike],
    context: str | None,
    *,
    dry_run: bool,
) -> ImportReport:
    are_several = isinstance(sources, Iterable) and not isinstance(sources, str | bytes)
    paths = list(map(checked_path, cast(Iterable[PathLike], sources) if are_several else [sources]))
    workspace.check_is_user("import a file")
    with storage_errors("find the context"):
        location, name = workspace.location, workspace.location.checked_name(context)
        is_named, returning = context is not None, location.returning_contexts()
        personal = name if is_named else location.personal_name
        destinations = Destinations(name, personal, is_named, returning, location.project_marks())
        author = current_author(location.shared_folder() if name == REPO else None)
    plan = Plan(destinations, author)
    for path in paths:
        with storage_errors(f"read {path}"):
            _read_into(workspace, plan, path, is_for_others=is_shared(name))
    return _store(workspace, plan, dry_run=dry_run)


def _reason_not_to_share(file: str, folder: str) -> str | None:
    """Raises GitError if git cannot say whether it ignores the file."""
    if not is_in_worktree(file, os.path.realpath(folder)):
        return "it is a link to a file elsewhere, so it is not shared"
    if git.is_ignored(file):
        return "git ignores it, so it is not shared"
    return "its name marks it as personal" if file.casefold().endswith(".local.md") else None


def _read_into(workspace: Workspace, plan: Plan, path: str, *, is_for_others: bool) -> None:
    reason_not_to_share, is_folder = cache(_reason_not_to_share), os.path.isdir(path)
    name_of = cache(partial(_lasting_name, workspace, path))
    with workspace.progress("Reading", None) as advance:
        for count, entry in enumerate(read_source(path, name_of), 1):
            file = entry.file if isinstance(entry, Item) and is_folder else ""
            if is_for_others and file and (reason := reason_not_to_share(file, path)):
                entry = Skipped(file, reason)
            plan.add(entry, name_of)
            if count % _ENTRIES_PER_REPORT == 0:
                advance(_ENTRIES_PER_REPORT)


@operation
def _store(workspace: Workspace, plan: Plan, *, dry_run: bool) -> ImportReport:
    with reading(workspace.upkeep.run()) as indexes:
        for name, batch in plan.batches.items():
            for index in sorted(indexes, key=lambda index: index.context.name != name):
                batch.reconcile(index.records, is_target=index.context.name == name)
            for index in indexes if batch.rename_moved_away() else ():
                batch.reconcile(index.records, is_target=index.context.name == name)
            _check_pinned(batch, next((i for i in indexes if i.context.name == name), None), name)
        for name, batch in plan.homeless.items():
            for index in indexes:
                batch.reconcile(index.records, is_target=False)
            if batch.lines:
                raise InvalidInputError(_asking_for_context(name, len(batch.lines)))
        seen = {index: index.state.stamps() for index in indexes}
    if dry_run:
        return plan.report()
    workspace.location.terraphim_store = None
    with ExitStack() as locks:
        # In the order of the contexts, which is the order in which all writers lock them.
        names = sorted(name for name, batch in plan.batches.items() if batch.lines or batch.present)
        contexts = map(workspace.location.context_for_writing, names)
        targets = [locks.enter_context(workspace.writing(context)) for context in contexts]
        for index in targets:
            if index.state.stamps() != seen.get(index, []):
                plan.batches[index.context.name].reconcile(index.records, is_target=True)
                _check_pinned(plan.batches[index.context.name], index, index.context.name)
        report = plan.report()
        for index in targets:
            batch = plan.batches[index.context.name]
            _supply_wordings(workspace, index.context, batch)
            workspace.location.note_saved(index.context, batch.present)
            if lines := batch.lines:
                # Handing each line over frees it before the index needs the room.
                workspace.writer(index.context).append(
                    map(lines.pop, list(lines)), all_or_none=True
                )
    return report


def _asking_for_context(name: str, count: int) -> str:
    where = {PROJECT: "a project", REPO: "another repository's shared context"}.get(
        name, name[:130]
    )
    return (
        f"{counted(count, 'memory', 'memories')} came from {where}, and this import has no such "
        "place to write to. Nothing was imported. Run it where they belong, or choose a context "
        "for all of the file with --context."
    )


def _supply_wordings(workspace: Workspace, context: Context, batch: Batch) -> None:
    """The server's own copy gets them from the memories, so that no other terms are shared."""
    by_role: dict[str | None, list[Concept]] = {}
    for memory_id in (
        batch.wordings.keys() & {*batch.lines, *batch.present} if batch.wordings else ()
    ):
        for key, concepts in batch.wordings[memory_id].items():
            by_role.setdefault(key, []).extend(concepts)
    for key, concepts in by_role.items() if context.is_replica or not context.remote else ():
        role = Role(key, key, USER, None) if key else workspace.views.role(None)
        supply(workspace.views.supplied_to(context, role), list(dict.fromkeys(concepts)))


def _check_pinned(batch: Batch, index: Index | None, context: str) -> None:
    ids = batch.pinned.intersection(batch.lines)
    memories = [memory for each in ids if (memory := fold(batch.events(each), context))]
    for memory in memories:
        check_size(memory)
    check_room(index, [], memories)


def _lasting_name(workspace: Workspace, source: str, file: str) -> str:
    """A file's name that is the same in every clone, and from every working folder."""
    path, repository = os.path.abspath(file or source), workspace.location.repository
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    if repository and real.startswith(repository.worktree + os.sep):
        name = os.path.relpath(real, repository.worktree)
    else:
        name = os.path.relpath(path, source) if os.path.isdir(source) else os.path.basename(path)
    return name.replace(os.sep, "/").encode(errors="replace").decode()
