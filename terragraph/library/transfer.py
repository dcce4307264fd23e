"""Import and export."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from typing import cast

from terragraph.disk.files import (
    PathLike,
    checked_path,
    new_folder,
    opened_output,
    private_opener,
    storage_errors,
)
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.interchange.exporting import FOLDER, format_for, write_export
from terragraph.interchange.importing import Batch, ImportReport, Plan, is_shared
from terragraph.interchange.item import Item, Skipped
from terragraph.interchange.sources import read_source
from terragraph.library.workspace import Workspace, operation
from terragraph.library.writing import writing
from terragraph.lifecycle.pinning import check_room, check_size
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import Event, fold
from terragraph.model.memory import Memory
from terragraph.store import git
from terragraph.store.author import current_author
from terragraph.store.contexts import REPO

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
    with storage_errors("find the context"):
        place, name = workspace.place, workspace.place.checked_name(context)
        author = current_author(place.shared_folder() if name == REPO else None)
    plan = Plan(name, name if context else place.personal_name, author)
    for path in paths:
        with storage_errors(f"read {path}"):
            _read_into(workspace, plan, path, is_for_others=is_shared(name))
    return _store(workspace, plan, dry_run=dry_run)


def _read_into(workspace: Workspace, plan: Plan, path: str, *, is_for_others: bool) -> None:
    is_ignored, is_folder = cache(git.is_ignored), os.path.isdir(path)
    name_of = cache(partial(_lasting_name, workspace, path))
    with workspace.progress("Reading", None) as advance:
        for count, entry in enumerate(read_source(path, name_of), 1):
            file = entry.file if isinstance(entry, Item) and is_folder else ""
            if is_for_others and file and is_ignored(file):
                entry = Skipped(file, "git ignores it, so it is not shared")
            plan.add(entry, name_of)
            if count % _ENTRIES_PER_REPORT == 0:
                advance(_ENTRIES_PER_REPORT)


@operation
def _store(workspace: Workspace, plan: Plan, *, dry_run: bool) -> ImportReport:
    with workspace.reading() as indexes:
        for name, batch in plan.batches.items():
            for index in sorted(indexes, key=lambda index: index.context.name != name):
                batch.reconcile(index.records, is_target=index.context.name == name)
            for index in indexes if batch.rename_moved_away() else ():
                batch.reconcile(index.records, is_target=index.context.name == name)
            _check_pinned(batch, next((i for i in indexes if i.context.name == name), None), name)
        seen = {index: index.state.stamps() for index in indexes}
    if dry_run:
        return plan.report()
    workspace.place.terraphim_store = None
    with ExitStack() as locks:
        # In the order of the contexts, which is the order in which all writers lock them.
        names = sorted(name for name, batch in plan.batches.items() if batch.lines)
        contexts = map(workspace.place.context_for_writing, names)
        targets = [locks.enter_context(writing(workspace, context)) for context in contexts]
        for index in targets:
            if index.state.stamps() != seen.get(index, []):
                plan.batches[index.context.name].reconcile(index.records, is_target=True)
                _check_pinned(plan.batches[index.context.name], index, index.context.name)
        report = plan.report()
        for index in targets:
            if lines := plan.batches[index.context.name].lines:
                # Handing each line over frees it before the index needs the room.
                index.append_all(map(lines.pop, list(lines)))
    return report


def _check_pinned(batch: Batch, index: Index | None, context: str) -> None:
    ids = batch.pinned.intersection(batch.lines)
    memories = [memory for each in ids if (memory := fold(batch.events(each), context))]
    for memory in memories:
        check_size(memory)
    check_room(index, [], memories)


def _lasting_name(workspace: Workspace, source: str, file: str) -> str:
    """A file's name that is the same in every clone, and from every working folder."""
    path, repository = os.path.abspath(file or source), workspace.place.repository
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    if repository and real.startswith(repository.worktree + os.sep):
        name = os.path.relpath(real, repository.worktree)
    else:
        name = os.path.relpath(path, source) if os.path.isdir(source) else os.path.basename(path)
    return name.replace(os.sep, "/").encode(errors="replace").decode()


@operation
def export_text(workspace: Workspace, format: str, context: str | None) -> str:
    with workspace.reading(_exported(workspace, context)) as indexes:
        return b"".join(write_export(format, _entries(indexes))).decode()


@operation
def export_to(
    workspace: Workspace, target: PathLike, format: str | None, context: str | None
) -> int:
    path = workspace.checked_output(target)
    format, indexes = format_for(path, format), _exported(workspace, context)
    with storage_errors(f"write {path}"):
        if format == FOLDER:
            return _export_folder(workspace, indexes, path)
        with opened_output(path) as file, workspace.reading(indexes):
            file.writelines(write_export(format, _entries(indexes)))
            return sum(len(index.postings.facet(facets.ALL)) for index in indexes)


def _export_folder(workspace: Workspace, indexes: list[Index], path: str) -> int:
    from terragraph.interchange.notes import note_file

    if os.path.exists(path) and (not os.path.isdir(path) or os.listdir(path)):
        raise InvalidInputError(f"{path} is not an empty folder. Name a new one.")
    count = 0
    with new_folder(path) as draft, workspace.reading(indexes):
        for count, memory in enumerate((m for m, _ in _entries(indexes) if m), 1):
            name, content = note_file(memory, count)
            with open(os.path.join(draft, name), "xb", opener=private_opener) as file:
                file.write(content)
    return count


def _exported(workspace: Workspace, context: str | None) -> list[Index]:
    name = context and workspace.place.checked_name(context)
    return [i for i in workspace.current_indexes() if not name or i.context.name == name]


def _entries(indexes: list[Index]) -> Iterator[tuple[Memory | None, list[Event]]]:
    for index in indexes:
        for _, events in index.records.all():
            yield fold(events, index.context.name), events
