"""Import and export."""

import os
from collections.abc import Iterator

from terragraph.disk.files import PathLike, opened_output, storage_errors
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.interchange.exporting import write_export
from terragraph.interchange.importing import Batch, ImportReport, in_chunks
from terragraph.interchange.sources import read_source
from terragraph.library.workspace import Workspace, operation
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import Event, fold
from terragraph.model.memory import Memory
from terragraph.store.author import current_author

_ENTRIES_PER_REPORT = 2_000


def import_file(
    workspace: Workspace, source: PathLike, context: str | None, *, dry_run: bool
) -> ImportReport:
    name = workspace.place.checked_name(context)
    path = os.fspath(source)
    batch = Batch(_relative_name(workspace, path), current_author())
    with storage_errors(f"read {path}"), workspace.progress("Reading", None) as advance:
        for count, entry in enumerate(read_source(path), 1):
            batch.add(entry)
            if count % _ENTRIES_PER_REPORT == 0:
                advance(_ENTRIES_PER_REPORT)
    return _store(workspace, batch, name, dry_run=dry_run)


@operation
def _store(workspace: Workspace, batch: Batch, context: str, *, dry_run: bool) -> ImportReport:
    with workspace.reading() as indexes:
        for index in indexes:
            if dry_run or index.context.name != context:
                _reconcile(batch, index, is_target=index.context.name == context)
    if dry_run or not batch.lines:
        return batch.report(context)
    index = workspace.index(workspace.place.context_for_writing(context))
    with index.writing():
        _reconcile(batch, index, is_target=True)
        report = batch.report(context)
        if batch.lines:
            # Handing each line over frees it before the index needs the room.
            index.append_all(map(batch.lines.pop, list(batch.lines)))
    return report


def _reconcile(batch: Batch, index: Index, *, is_target: bool) -> None:
    for ids in in_chunks(batch.lines) if index.state.events_read else ():
        batch.reconcile(index.records.by_id(ids), is_target=is_target)


def _relative_name(workspace: Workspace, path: str) -> str:
    """A name for the source that is the same in every clone and from every folder."""
    real, repository = os.path.realpath(path), workspace.place.repository
    if repository and real.startswith(repository.worktree + os.sep):
        name = os.path.relpath(real, repository.worktree).replace(os.sep, "/")
    else:
        name = os.path.basename(os.path.abspath(path))
    return name.encode(errors="replace").decode()


@operation
def export_text(workspace: Workspace, format: str, context: str | None) -> str:
    with workspace.reading(_exported(workspace, context)) as indexes:
        return b"".join(write_export(format, _entries(indexes))).decode()


@operation
def export_file(workspace: Workspace, target: PathLike, format: str, context: str | None) -> int:
    stores = [os.path.realpath(each.log().folder) for each in workspace.place.contexts()]
    if os.path.dirname(os.path.realpath(target)) in stores:
        raise InvalidInputError(f"{target} is inside the store itself. Export to another folder.")
    with workspace.reading(_exported(workspace, context)) as indexes:
        chunks = write_export(format, _entries(indexes))
        with storage_errors(f"write {target}"), opened_output(target) as file:
            file.writelines(chunks)
        return sum(len(index.postings.facet(facets.ALL)) for index in indexes)


def _exported(workspace: Workspace, context: str | None) -> list[Index]:
    name = context and workspace.place.checked_name(context)
    return [i for i in workspace.current_indexes() if not name or i.context.name == name]


def _entries(indexes: list[Index]) -> Iterator[tuple[Memory | None, list[Event]]]:
    for index in indexes:
        for _, events in index.records.all():
            yield fold(events, index.context.name), events
