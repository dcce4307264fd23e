"""Erase a memory from everything on this machine that holds its words."""

import os
import shutil
from collections.abc import Iterable
from functools import partial
from glob import escape, glob

from pyroaring import BitMap

from terragraph.checks.ledger import discard_ledgers
from terragraph.conversation.hook_log import HookLog
from terragraph.conversation.session_note import quotations_among, without_quotations
from terragraph.conversation.state import Conversations
from terragraph.disk.files import DRAFT_SUFFIX, Watch, remove_abandoned_drafts, remove_file
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.memories.briefing import entry_mark
from terragraph.memories.briefing_file import emitted_files
from terragraph.model.events import Event, is_stranded_change, texts_in, was_moved
from terragraph.roles.unlearner import Unlearner
from terragraph.store.contexts import Context
from terragraph.store.past import Past
from terragraph.store.usage import Usage
from terragraph.sync.outbox import Refusals
from terragraph.thesaurus.concept import LEARNED, SUPPLIED
from terragraph.thesaurus.folder import GATHERED_CACHE_PREFIX
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import tokeniser_for
from terragraph.workspace.caches import Caches

_FOLDERS_WITH_NO_DRAFTS = ("used", "mirrors", "contexts")


class LocalEraser:
    """An `Eraser`."""

    def __init__(self, caches: Caches) -> None:
        self._caches = caches
        self._location = caches.location

    def erase(self, index: Index, ids: list[str], *, moved: bool = False, **marks: str) -> None:
        """The log goes last, since it tells what the other places hold."""
        self.erase_traces(index, ids)
        for path in glob(os.path.join(escape(index.context.folder), "cache-*")):
            # Each other checkout of the repository has an index of its own.
            if path != index.context.cache_folder:
                for file in glob(os.path.join(escape(path), "*.sqlite*")):
                    remove_file(file)
                shutil.rmtree(path, ignore_errors=True)
        if index.context.remote and not moved:
            Refusals(self._location.account.folder).forget(index.context.server_id, set(ids))
        index.erase(ids, moved=moved, **marks)

    def purge(self, index: Index) -> None:
        records = index.records.by_id(index.state.unpurged)
        due = {
            key: each.events for key, each in records.items() if not is_stranded_change(each.events)
        }
        for moved in (False, True):
            if ids := [key for key, events in due.items() if was_moved(events) == moved]:
                self.erase(index, ids, moved=moved)
                index.catch_up()

    def erase_traces(self, index: Index, ids: list[str]) -> None:
        records = index.records.by_id(ids).values()
        events = [event for record in records for event in record.events]
        self._unlearn(index, texts_in(events), BitMap(record.row for record in records), events)
        self._erase_records_of(index.context, ids)

    def follow_tombstones(self, index: Index, ids: list[str]) -> None:
        """For memories that a teammate forgot. Their text is gone, so every unused word goes."""
        tokeniser, names = tokeniser_for(DEFAULT_LANGUAGE), []
        with index.writing():
            for _, folder in self._caches.views.all_gathered(index.context, LEARNED):
                folder.refresh(Watch())
                keys = {concept.name: folder.key_of(concept.name) for concept in folder.concepts()}
                names += [n for n in keys if not index.postings.holding([keys[n]], tokeniser)]
            self._unlearn(index, names, BitMap())
            self._erase_records_of(index.context, ids)
            index.note_followed(ids)

    def erase_mentions(self, ids: list[str]) -> None:
        emitted_files(self._location).remove_entries(tuple(map(entry_mark, ids)))
        HookLog(self._location.home).remove(ids)
        discard_ledgers(self._location)

    def erase_quotations(self, contexts: list[Context], texts: list[str]) -> None:
        Conversations(self._location.home).remove_words(partial(quotations_among, texts))
        for index in (self._caches.index(each) for each in contexts if not each.is_shared):
            with index.writing():
                facet = index.postings.facet
                rows = facet(facets.TYPE + "Session") & facet(facets.SOURCE + "hook")
                notes = index.records.by_id(index.records.ids_at(rows)).values()
                changed, removed = without_quotations([e for n in notes for e in n.events], texts)
                if changed:
                    index.log.replace_events(changed)
                    index.catch_up()
                    self._unlearn(index, removed, BitMap())
        for folder, folders, _ in os.walk(self._location.home):
            folders[:] = (name for name in folders if name not in _FOLDERS_WITH_NO_DRAFTS)
            remove_abandoned_drafts(folder)

    def unlearn(self, index: Index, events: list[Event]) -> None:
        self._unlearn(index, texts_in(events), BitMap(), events)

    def _erase_records_of(self, context: Context, ids: list[str]) -> None:
        self.erase_mentions(ids)
        for memory_id in ids:
            Usage(context.folder).drop(memory_id)
            if context.is_shared:
                Past(context).erase(memory_id)

    def _unlearn(
        self, index: Index, texts: Iterable[str], rows: BitMap, events: Iterable[Event] = ()
    ) -> None:
        views, context = self._caches.views, index.context
        unlearner = Unlearner(index, rows, " | ".join(texts), events)
        folders = [f for kind in (LEARNED, SUPPLIED) for _, f in views.all_gathered(context, kind)]
        for folder in folders:
            unlearner.unlearn(folder)
            remove_abandoned_drafts(folder.path)
        # Those compiled for other languages or for deleted folders, and a killed writer's copies.
        for pattern in (GATHERED_CACHE_PREFIX + "*", "*.sqlite" + DRAFT_SUFFIX):
            for path in glob(os.path.join(escape(context.cache_folder), pattern)):
                if path not in {folder.cache.path for folder in folders}:
                    remove_file(path)
        views.forget()
