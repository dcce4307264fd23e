"""Erase a memory from everything that holds its words."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from glob import escape, glob
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.disk.files import DRAFT_SUFFIX, remove_abandoned_drafts
from terragraph.disk.watch import Watch
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.learning.unlearning import Unlearner
from terragraph.library.finding import is_left_by_move, locate
from terragraph.library.overview import emitted_files
from terragraph.library.workspace import Workspace, check_can_write, operation
from terragraph.library.writing import writing
from terragraph.lifecycle.briefing import entry_mark
from terragraph.lifecycle.session_note import quotations_among, without_quotations
from terragraph.model.errors import MemoryNotFoundError
from terragraph.model.events import Event, fold, is_stranded_change, was_moved
from terragraph.model.memory import SEARCHABLE_FIELDS
from terragraph.store.contexts import Context
from terragraph.store.conversations import Conversations
from terragraph.store.git import GitError, history_mentions
from terragraph.store.hook_log import HookLog
from terragraph.store.log import naming_of
from terragraph.store.past import Past
from terragraph.store.refusals import Refusals
from terragraph.store.usage import Usage
from terragraph.thesaurus.concept import LEARNED, SUPPLIED
from terragraph.thesaurus.folder import GATHERED_CACHE_PREFIX, ConceptFolder
from terragraph.thesaurus.roles import USER, Role
from terragraph.thesaurus.stemming import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import tokeniser_for

_FOLDERS_WITH_NO_TEXT = ("used", "mirrors")


class Forgotten(NamedTuple):
    """`in_git_history` means that git still holds the text, or cannot say that it does not."""

    id: str
    context: str
    in_git_history: bool
    warnings: tuple[str, ...]


@operation
def forget(workspace: Workspace, names: tuple[str, ...]) -> tuple[Forgotten, ...]:
    """All are looked up before any is erased, and each context is rewritten once."""
    workspace.check_is_user("erase a memory")
    with workspace.reading() as indexes:
        found = list(dict.fromkeys(each for name in names for each in _located(indexes, name)))
        doomed: dict[Context, list[str]] = {}
        for index, key in (*found, *_ways_back(indexes, found)):
            doomed.setdefault(index.context, []).append(key)
        texts = [t for index, key in found for t in texts_in(index.records.events_of(key))]
    for context in doomed:
        check_can_write(context)
    erase_quotations(workspace, [index.context for index in indexes], texts)
    for context, ids in doomed.items():
        with writing(workspace, context) as index:
            workspace.erase(index, ids)
    warnings = git_warnings(workspace, [key for _, key in found])
    return tuple(
        Forgotten(key, i.context.name, key in warnings, warnings.get(key, ())) for i, key in found
    )


def _located(indexes: list[Index], name: str) -> list[tuple[Index, str]]:
    """The memory, and any copy that a move left behind. Or else what a merge has left of one."""
    context, _, rest = name.partition(":")
    remains = [(i, rest) for i in indexes if i.context.name == context and rest in i.state.unpurged]
    try:
        index, memory, events = found = locate(indexes, name)
    except MemoryNotFoundError:
        if remains := remains or [(i, name) for i in indexes if name in i.state.unpurged]:
            return remains
        raise
    located = [(index, memory.id)]
    for other in indexes if name != memory.address else ():
        events = other.records.events_of(memory.id)
        if other is not index and fold(events) and is_left_by_move(found, (other, memory, events)):
            located.append((other, memory.id))
    return located


def _ways_back(indexes: list[Index], found: list[tuple[Index, str]]) -> list[tuple[Index, str]]:
    """A memory that moved into a repository could otherwise return from an export."""
    shared = [key for index, key in found if index.context.shared_folder]
    return [
        (index, key)
        for index in indexes
        for key, (_, events) in index.records.by_id(shared).items()
        if was_moved(events) and "to" in events[0]
    ]


def purge(workspace: Workspace, index: Index) -> None:
    """Erase the text that a merge has put under a tombstone. Needs the context's lock."""
    records = index.records.by_id(index.state.unpurged)
    due = {key: events for key, (_, events) in records.items() if not is_stranded_change(events)}
    for moved in (False, True):
        if ids := [key for key, events in due.items() if was_moved(events) == moved]:
            erase_here(workspace, index, ids, moved=moved)
            index.catch_up()


def erase_here(
    workspace: Workspace, index: Index, ids: list[str], *, moved: bool = False, **marks: str
) -> None:
    """Needs the context's lock. The log goes last, since it tells what the other places hold."""
    erase_traces(workspace, index, ids)
    _remove_other_checkouts_caches(index.context)
    if index.context.remote and not moved:
        Refusals(workspace.place.account.folder).forget(index.context.remote.id, set(ids))
    index.erase(ids, moved=moved, **marks)


def erase_quotations(workspace: Workspace, contexts: list[Context], texts: list[str]) -> None:
    """Take some texts out of the session notes, and out of what hooks know of conversations."""
    if not workspace.has_own_changes:
        return
    Conversations(workspace.place.home).remove_words(partial(quotations_among, texts))
    for context in (each for each in contexts if not each.is_shared):
        with writing(workspace, context) as index:
            postings = index.postings
            rows = postings.facet(facets.TYPE + "Session") & postings.facet(facets.SOURCE + "hook")
            notes = index.records.by_id(index.records.ids_at(rows)).values()
            events = [event for note in notes for event in note.events]
            changed, removed = without_quotations(events, texts)
            if changed:
                index.log.replace_events(changed)
                index.catch_up()
                unlearn(workspace, index, Unlearner(index, BitMap(), " | ".join(removed)))
    # They may be any killed writer's, and of any file.
    for folder, folders, _ in os.walk(workspace.place.home):
        folders[:] = (name for name in folders if name not in _FOLDERS_WITH_NO_TEXT)
        remove_abandoned_drafts(folder)


def erase_traces(workspace: Workspace, index: Index, ids: list[str]) -> None:
    """All but the log and the index."""
    records = index.records.by_id(ids).values()
    events = [event for record in records for event in record.events]
    text, rows = " | ".join(texts_in(events)), BitMap(record.row for record in records)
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
    unlearn(workspace, index, unlearner)
    erase_mentions(workspace, ids)
    for memory_id in ids:
        Usage(index.context.folder).drop(memory_id)
        if index.context.is_shared:
            Past(index.context).erase(memory_id)


def unlearn(workspace: Workspace, index: Index, unlearner: Unlearner) -> None:
    """Needs the context's lock."""
    context = index.context
    folders = [
        f for kind in (LEARNED, SUPPLIED) for _, f in gathered_folders(workspace, context, kind)
    ]
    for folder in folders:
        unlearner.unlearn(folder)
        remove_abandoned_drafts(folder.path)
    # Those compiled for other languages or for deleted folders, and a killed writer's copies.
    for pattern in (GATHERED_CACHE_PREFIX + "*", "*.sqlite" + DRAFT_SUFFIX):
        for path in glob(os.path.join(escape(context.cache_folder), pattern)):
            if path not in {folder.cache.path for folder in folders}:
                os.remove(path)
    workspace.views.forget()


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


def git_warnings(workspace: Workspace, ids: list[str]) -> dict[str, tuple[str, ...]]:
    """For those of the memories whose text git's history holds, or may hold."""
    if not (repository := workspace.place.repository):
        return {}
    advice = "Commit this change; and if it was a secret, revoke it, or rewrite the history."
    try:
        # One question spares one for each memory, where nothing was ever shared.
        if len(ids) > 1 and not history_mentions(repository.worktree, naming_of(None)):
            return {}
        held = [key for key in ids if history_mentions(repository.worktree, naming_of(key))]
    except GitError as error:
        warning = f"If it was ever committed, git's history still holds the text. {error}"
        return dict.fromkeys(ids, (warning,))
    warning = f"Git's history still holds the text, as does every clone. {advice}"
    return dict.fromkeys(held, (warning,))


def texts_in(events: list[Event]) -> Iterator[str]:
    """All that a memory's searchable fields ever said."""
    for event in events:
        fields = event.get("fields")
        for name in SEARCHABLE_FIELDS.intersection(fields) if isinstance(fields, dict) else ():
            value = event["fields"][name]
            yield from map(str, value if isinstance(value, list) else [value or ""])


def _remove_other_checkouts_caches(context: Context) -> None:
    for path in glob(os.path.join(escape(context.folder), "cache-*")):
        if path != context.cache_folder:
            shutil.rmtree(path, ignore_errors=True)
