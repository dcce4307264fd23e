"""Import and export."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from typing import cast

from terragraph.disk.files import (
    PathLike,
    checked_path,
    is_in_worktree,
    new_folder,
    opened_output,
    private_opener,
    storage_errors,
)
from terragraph.disk.watch import Watch
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.interchange.exporting import FOLDER, Entry, format_for, write_export
from terragraph.interchange.importing import Batch, Destinations, ImportReport, Plan, is_shared
from terragraph.interchange.item import Item, Skipped
from terragraph.interchange.sources import read_source
from terragraph.learning.teaching import supply
from terragraph.library.forgetting import gathered_folders
from terragraph.library.workspace import Workspace, operation
from terragraph.library.writing import writing
from terragraph.lifecycle.pinning import check_room, check_size
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import fold
from terragraph.model.memory import Memory
from terragraph.model.text import counted
from terragraph.store import git
from terragraph.store.author import current_author
from terragraph.store.contexts import GLOBAL, PROJECT, REPO, Context
from terragraph.thesaurus.concept import SUPPLIED, Concept, name_key
from terragraph.thesaurus.roles import USER, Role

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
        place, name = workspace.place, workspace.place.checked_name(context)
        destinations = _destinations(workspace, name, is_named=context is not None)
        author = current_author(place.shared_folder() if name == REPO else None)
    plan = Plan(destinations, author)
    for path in paths:
        with storage_errors(f"read {path}"):
            _read_into(workspace, plan, path, is_for_others=is_shared(name))
    return _store(workspace, plan, dry_run=dry_run)


def _destinations(workspace: Workspace, usual: str, *, is_named: bool) -> Destinations:
    """From this machine, nothing goes to a server's context that the user has not named."""
    place = workspace.place
    returning = {GLOBAL: place.personal_name}
    if not workspace.has_own_changes:
        writable = (each for each in place.contexts() if each.remote and each.remote.can_write)
        returning |= {PROJECT: usual} | {each.name: each.name for each in writable}
    elif place.is_in_project:
        returning |= {PROJECT: PROJECT} | ({REPO: REPO} if place.shared_folder() else {})
    personal = usual if is_named else place.personal_name
    return Destinations(usual, personal, is_named, returning, _project_marks(workspace))


def _project_marks(workspace: Workspace) -> tuple[str, ...]:
    """The project's id, and then its origin, which is the same on every machine."""
    workspace.place.contexts()
    if not (project_id := workspace.place.project_id()):
        return ()
    project = workspace.place.projects.read(project_id)
    return (project_id, project.origin) if project and project.origin else (project_id,)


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
    with workspace.reading() as indexes:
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
    workspace.place.terraphim_store = None
    with ExitStack() as locks:
        # In the order of the contexts, which is the order in which all writers lock them.
        names = sorted(name for name, batch in plan.batches.items() if batch.lines or batch.present)
        contexts = map(workspace.place.context_for_writing, names)
        targets = [locks.enter_context(writing(workspace, context)) for context in contexts]
        for index in targets:
            if index.state.stamps() != seen.get(index, []):
                plan.batches[index.context.name].reconcile(index.records, is_target=True)
                _check_pinned(plan.batches[index.context.name], index, index.context.name)
        report = plan.report()
        for index in targets:
            batch = plan.batches[index.context.name]
            _supply_wordings(workspace, index.context, batch)
            workspace.place.note_saved(index.context, batch.present)
            if lines := batch.lines:
                # Handing each line over frees it before the index needs the room.
                index.append_all(map(lines.pop, list(lines)))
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
    """A server's context gets them from the memories themselves."""
    by_role: dict[str | None, list[Concept]] = {}
    for memory_id in (
        batch.wordings.keys() & {*batch.lines, *batch.present} if batch.wordings else ()
    ):
        for key, concepts in batch.wordings[memory_id].items():
            by_role.setdefault(key, []).extend(concepts)
    for key, concepts in by_role.items() if workspace.has_own_changes else ():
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
        return b"".join(write_export(format, _entries(workspace, indexes))).decode()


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
            file.writelines(write_export(format, _entries(workspace, indexes)))
            return sum(len(index.postings.facet(facets.ALL)) for index in indexes)


def _export_folder(workspace: Workspace, indexes: list[Index], path: str) -> int:
    from terragraph.interchange.notes import note_file

    if os.path.exists(path) and (not os.path.isdir(path) or os.listdir(path)):
        raise InvalidInputError(f"{path} is not an empty folder. Name a new one.")
    count = 0
    with new_folder(path) as draft, workspace.reading(indexes):
        entries = ((e.memory, e.extras) for e in _entries(workspace, indexes) if e.memory)
        for count, (memory, extras) in enumerate(entries, 1):
            name, content = note_file(memory, extras, count)
            with open(os.path.join(draft, name), "xb", opener=private_opener) as file:
                file.write(content)
    return count


def _exported(workspace: Workspace, context: str | None) -> list[Index]:
    name = context and workspace.place.checked_name(context)
    return [i for i in workspace.current_indexes() if not name or i.context.name == name]


def _entries(workspace: Workspace, indexes: list[Index]) -> Iterator[Entry]:
    marks = _project_marks(workspace)
    for index in indexes:
        name, supplied = index.context.name, _supplied_terms(workspace, index.context)
        common: dict[str, object] = {"project": marks[-1]} if name == REPO and marks else {}
        for _, events in index.records.all():
            memory, extras = fold(events, name), common
            if memory and memory.concepts and (wordings := _wordings(memory, supplied)):
                extras = {**common, "wordings": wordings}
            yield Entry(name, memory, events, extras)


def _supplied_terms(workspace: Workspace, context: Context) -> dict[str, dict[str, list[str]]]:
    """By role, and then by concept. Those of a server's context are in its memories' details."""
    found: dict[str, dict[str, list[str]]] = {}
    for role, folder in () if context.remote else gathered_folders(workspace, context, SUPPLIED):
        folder.refresh(Watch())
        for concept in folder.concepts():
            terms = found.setdefault(role.key, {}).setdefault(name_key(concept.name), [])
            terms += concept.synonyms
    return found


def _wordings(memory: Memory, supplied: dict[str, dict[str, list[str]]]) -> dict[str, object]:
    by_role = {
        role: {name: terms[name_key(name)] for name in memory.concepts if name_key(name) in terms}
        for role, terms in supplied.items()
    }
    return {role: concepts for role, concepts in by_role.items() if concepts}


@operation
def omissions(workspace: Workspace, format: str, context: str | None) -> tuple[str, ...]:
    left_out = ["roles", "taught terms", "settings"]
    if format != "json":
        left_out.insert(0, "the ids of forgotten memories")
    if format not in ("json", "jsonl"):
        left_out.insert(0, "history")
    here = workspace.place.project_id()
    if others := [each for each in workspace.place.projects.all() if each.id != here]:
        left_out.insert(0, counted(len(others), "other project"))
    if context:
        left_out.insert(0, "the other contexts")
    listed = f"{', '.join(left_out[:-1])} and {left_out[-1]}"
    step = " `terragraph backup FILE` keeps everything." if workspace.has_own_changes else ""
    return (f"An export is not a backup: it leaves out {listed}.{step}",)
