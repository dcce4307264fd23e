"""Erase a memory from everything that holds its words."""

import os
import shutil
from collections.abc import Iterator
from glob import escape, glob
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.disk.watch import Watch
from terragraph.graph.index import Index
from terragraph.learning.unlearning import Unlearner
from terragraph.library.finding import locate
from terragraph.library.overview import emitted_files
from terragraph.library.workspace import Workspace, check_can_write, operation
from terragraph.library.writing import writing
from terragraph.lifecycle.briefing import entry_mark
from terragraph.model.events import Event
from terragraph.model.memory import SEARCHABLE_FIELDS
from terragraph.store.contexts import Context
from terragraph.store.git import history_mentions
from terragraph.store.hook_log import HookLog
from terragraph.store.log import naming_of
from terragraph.store.refusals import Refusals
from terragraph.store.usage import Usage
from terragraph.thesaurus.concept import LEARNED, SUPPLIED
from terragraph.thesaurus.folder import GATHERED_CACHE_PREFIX, ConceptFolder
from terragraph.thesaurus.roles import USER, Role
from terragraph.thesaurus.stemming import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import tokeniser_for


class Forgotten(NamedTuple):
    """`in_git_history` means that commits, or what is staged, still hold the text."""

    id: str
    context: str
    in_git_history: bool
    warnings: tuple[str, ...]


@operation
def forget(workspace: Workspace, names: tuple[str, ...]) -> tuple[Forgotten, ...]:
    """All are looked up before any is erased, and each context is rewritten once."""
    with workspace.reading() as indexes:
        found = list(dict.fromkeys(_located(indexes, name) for name in names))
        holding = {
            index.context: [key for home, key in found if _goes_with(index, home, key, names)]
            for index in indexes
        }
    for context in filter(holding.get, holding):
        check_can_write(context)
    for context in filter(holding.get, holding):
        with writing(workspace, context) as index:
            workspace.erase(index, holding[context])
    warnings = {key: git_warning(workspace, key) for _, key in found}
    return tuple(
        Forgotten(key, i.context.name, bool(warnings[key]), warnings[key]) for i, key in found
    )


def _located(indexes: list[Index], name: str) -> tuple[Index, str]:
    if unpurged := next((index for index in indexes if name in index.state.unpurged), None):
        return unpurged, name
    index, memory, _ = locate(indexes, name)
    return index, memory.id


def _goes_with(index: Index, home: Index, memory_id: str, names: tuple[str, ...]) -> bool:
    """A move that was cut short leaves a copy. On a server, a memory of that id is another's."""
    is_named = any(name.startswith(f"{home.context.name}:") for name in names)
    is_own = not (index.context.remote or home.context.remote or is_named)
    return index is home or (is_own and bool(index.records.by_id([memory_id])))


def erase_here(workspace: Workspace, index: Index, ids: list[str], *, moved: bool = False) -> None:
    """Needs the context's lock. The log goes last, since it tells what the other places hold."""
    erase_traces(workspace, index, ids)
    _remove_other_checkouts_caches(index.context)
    if index.context.remote and not moved:
        Refusals(workspace.place.account.folder).forget(index.context.remote.id, set(ids))
    index.erase(ids, moved=moved)


def erase_traces(workspace: Workspace, index: Index, ids: list[str]) -> None:
    """All but the log and the index."""
    records = index.records.by_id(ids).values()
    events = [event for record in records for event in record.events]
    text, rows = " | ".join(_searchable_texts(events)), BitMap(record.row for record in records)
    _erase_traces(workspace, index, ids, Unlearner(index, rows, text, events))


def erase_traces_of_others(workspace: Workspace, index: Index, ids: list[str]) -> None:
    """For memories forgotten elsewhere. Their text is gone, so every unused learned word goes."""
    tokeniser, names = tokeniser_for(DEFAULT_LANGUAGE), []
    for _, folder in gathered_folders(workspace, index.context, LEARNED):
        folder.refresh(Watch())
        keys = {concept.name: folder.key_of(concept.name) for concept in folder.concepts()}
        names += [name for name in keys if not index.postings.holding([keys[name]], tokeniser)]
    _erase_traces(workspace, index, ids, Unlearner(index, BitMap(), " | ".join(names)))


def _erase_traces(workspace: Workspace, index: Index, ids: list[str], unlearner: Unlearner) -> None:
    context = index.context
    folders = [
        f for kind in (LEARNED, SUPPLIED) for _, f in gathered_folders(workspace, context, kind)
    ]
    for folder in folders:
        unlearner.unlearn(folder)
    # Those compiled for other languages, or for deleted folders.
    for path in glob(os.path.join(escape(context.cache_folder), GATHERED_CACHE_PREFIX + "*")):
        if path not in {folder.cache.path for folder in folders}:
            os.remove(path)
    workspace.views.forget()
    erase_mentions(workspace, ids)
    for memory_id in ids:
        Usage(context.folder).drop(memory_id)


def erase_mentions(workspace: Workspace, ids: list[str]) -> None:
    """Those in emitted briefings and in the hooks' log."""
    emitted_files(workspace).remove_entries(tuple(map(entry_mark, ids)))
    HookLog(workspace.place.home).remove(ids)


def gathered_folders(
    workspace: Workspace, context: Context, kind: str
) -> Iterator[tuple[Role, ConceptFolder]]:
    """Of every role that has concepts of this kind here, whether or not the role still exists."""
    for path in glob(os.path.join(escape(context.folder), kind, "*", "")):
        key = os.path.basename(os.path.dirname(path))
        role = Role(key, key, USER, None)
        yield role, workspace.views.gathered(role, context, kind)


def git_warning(workspace: Workspace, memory_id: str) -> tuple[str, ...]:
    repository = workspace.place.repository
    if not (repository and history_mentions(repository.worktree, naming_of(memory_id))):
        return ()
    return (
        "Git's history still holds the text, as does every clone. Commit this change; and if it "
        "was a secret, revoke it, or rewrite the history.",
    )


def _searchable_texts(events: list[Event]) -> Iterator[str]:
    for event in events:
        fields = event.get("fields")
        for name in SEARCHABLE_FIELDS.intersection(fields) if isinstance(fields, dict) else ():
            value = event["fields"][name]
            yield from map(str, value if isinstance(value, list) else [value or ""])


def _remove_other_checkouts_caches(context: Context) -> None:
    for path in glob(os.path.join(escape(context.folder), "cache-*")):
        if path != context.cache_folder:
            shutil.rmtree(path, ignore_errors=True)
