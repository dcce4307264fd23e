"""One context's index, and how it keeps up with that context's log."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

import orjson
from pyroaring import BitMap

from terragraph.disk.cache import Cache, CacheResetError, is_sealed, sealed
from terragraph.disk.files import Stamp, if_writable
from terragraph.graph import facets, passage_index, postings, records
from terragraph.graph.postings import BLOCK_ROWS, Postings
from terragraph.graph.records import Record, Records
from terragraph.model.errors import StorageError
from terragraph.model.events import (
    FIELD_KINDS,
    Event,
    capture_ids,
    fold,
    has_text_under_tombstone,
    tombstone,
)
from terragraph.model.memory import SEARCHABLE_FIELDS, Memory
from terragraph.model.progress import Progress
from terragraph.store.contexts import Context
from terragraph.store.log import Bookmark, Damage
from terragraph.thesaurus.folder import ConceptFolder
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import ANALYSIS_VERSION

_SCHEMA = f"""
CREATE TABLE state (version INTEGER, state BLOB);
CREATE TABLE birth AS SELECT random() AS mark;
CREATE TABLE followed (id TEXT PRIMARY KEY);
CREATE TABLE learned (folder BLOB PRIMARY KEY, row INTEGER);
{records.SCHEMA};
{postings.SCHEMA};
{passage_index.SCHEMA}
"""
_BATCH_BYTES = 32 << 20
_MAX_DAMAGE_KEPT = 1_000


class State(NamedTuple):
    """`unpurged` are forgotten memories of which a merge has put text back into the log."""

    events_read: int
    languages: list[str]
    unpurged: list[str]
    bookmarks: list[Bookmark]
    damage: list[Damage]

    def stamps(self) -> list[tuple[str, Stamp | None]]:
        return [(mark.name, mark.stamp) for mark in self.bookmarks]


def _new_state() -> State:
    return State(0, [DEFAULT_LANGUAGE], [], [], [])


class Index:
    """Call `refresh`, and read within `reading`; or read and write within `writing`.

    `hidden` are the ids of live rules that this checkout's files do not have. `paths_of_sources`
    has the full path, by its name, of each source that is not in the checkout.
    """

    def __init__(self, context: Context, progress: Progress) -> None:
        self.context = context
        self.log = context.log()
        path = os.path.join(context.cache_folder, "index.sqlite")
        self.cache = Cache(path, _SCHEMA, ANALYSIS_VERSION + facets.VERSION)
        self.records = Records(self.cache, context.name)
        self.postings = Postings(self.cache, self.records)
        self.passages = passage_index.PassageIndex(self.cache, self.records, self.postings)
        self.state = _new_state()
        self.version: tuple[int, int] | None = None
        self.hidden: set[str] = set()
        self.paths_of_sources: dict[str, str] = {}
        self._progress = progress
        self._was_cut_short = False
        self._birth = -1, 0

    @property
    def birth(self) -> int:
        """Changes when the index is built afresh, which may give a memory another row."""
        if self._birth[0] != self.cache.epoch:
            (mark,) = self.cache.rows("SELECT mark FROM birth")[0]
            self._birth = self.cache.epoch, mark >> 32
        return self._birth[1]

    @property
    def has_lost_events(self) -> bool:
        return self._was_cut_short or os.path.exists(self.log.lost_path)

    @property
    def bytes_remembered(self) -> int:
        """Roughly what its reads have left in memory."""
        return self.postings.bytes_remembered(self.state.events_read) + self.records.bytes_searched

    def rename(self, context: Context) -> None:
        """The same folder, under the name and rights that it has for whoever now reads it."""
        self.context, self.records.context = context, context.name

    def refresh(self, language: str = DEFAULT_LANGUAGE) -> bool:
        """Catch up with the log. False if there is none, and then nothing is created."""
        if not (stamps := self.log.stamps()):
            return False
        self.cache.follow_file()
        if not self._is_current(stamps, language):
            self._read_state()
        if not self._is_current(stamps, language):
            with if_writable(self.log.lock()):
                self.catch_up(language)
        return True

    def is_current(self) -> bool:
        """Whether it can be read as it is, with no catching up."""
        self.cache.follow_file()
        self._read_state()
        return self._is_current(self.log.stamps(), DEFAULT_LANGUAGE)

    def begin(self) -> None:
        """See one version of the index until the cache's transaction is ended."""
        self.cache.rows("BEGIN")
        self._read_state()

    def keep_phrases(self) -> None:
        """Save what a read found out, unless the index has moved on since."""
        if self.postings.unsaved_phrases:
            version = self.version
            with suppress(CacheResetError), self.cache.writing():
                self._read_state()
                if self.version == version:
                    self.postings.save_phrases()
            self.postings.unsaved_phrases.clear()

    @contextmanager
    def writing(self, language: str = DEFAULT_LANGUAGE) -> Iterator[None]:
        """Hold the store's lock, with the index up to date."""
        with self.log.lock():
            self.catch_up(language)
            yield

    def append(self, lines: Iterable[bytes], *, all_or_none: bool = False) -> None:
        (self.log.append_all if all_or_none else self.log.append)(lines)
        self._follow_own_write()

    def erase(self, ids: list[str], *, moved: bool, **marks: str) -> None:
        """Leave only a tombstone of each memory, in the log and in here."""
        records = self.records.by_id(ids)
        tombstones = {memory_id: tombstone(memory_id, moved=moved) for memory_id in ids}
        for memory_id, (_, events) in records.items() if self.log.is_only_copy else ():
            capture = {"of": min(found)} if (found := capture_ids(events)) else {}
            tombstones[memory_id] = tombstone(memory_id, moved=moved, **capture, **marks)
        bookmarks = self.log.erase(tombstones, self.state.bookmarks)
        try:
            with self.cache.writing():
                self.version = None
                self._drop(records, tombstones)
                unpurged = [each for each in self.state.unpurged if each not in records]
                self._save(self.state._replace(bookmarks=bookmarks, unpurged=unpurged))
            self.cache.wipe_leftovers()
        except (CacheResetError, OSError):
            self.cache.discard()
        # A damaged line may have become a tombstone, and must no longer be reported.
        if self.state.damage:
            self.cache.discard()

    def _drop(self, records: dict[str, Record], tombstones: dict[str, Event]) -> None:
        removed = [(row, memory) for row, events in records.values() if (memory := fold(events))]
        for space in (facets.SPACE, *self.state.languages):
            self.postings.change(space, removed, [])
        self.passages.remove(row for row, _ in records.values())
        self.postings.drop_phrases_only_in(BitMap(row for row, _ in records.values()))
        self.records.put(
            (row, memory_id, None, orjson.dumps([tombstones[memory_id]]))
            for memory_id, (row, _) in records.items()
        )

    def is_sound(self) -> bool:
        """Reads all of the file."""
        blobs = self.cache.stream(
            "SELECT events FROM records UNION ALL SELECT rows FROM postings "
            "UNION ALL SELECT vectors FROM by_table UNION ALL SELECT parts FROM by_table"
        )
        return self.cache.is_sound() and all(is_sealed(blob) for (blob,) in blobs)

    def unfollowed_tombstones(self) -> list[str]:
        found = self.cache.rows(
            "SELECT id FROM records WHERE created IS NULL AND id NOT IN (SELECT id FROM followed)"
        )
        return [memory_id for (memory_id,) in found]

    def note_followed(self, ids: list[str]) -> None:
        with self.cache.writing():
            self.cache.write_many("INSERT OR IGNORE INTO followed VALUES (?)", zip(ids))

    def learned_up_to(self, folder: ConceptFolder) -> int:
        """The last row that the folder's concepts have been learned from."""
        found = self.cache.rows(
            "SELECT row FROM learned WHERE folder = ?", os.fsencode(folder.path)
        )
        return int(found[0][0]) if found and folder.has_ledger() else 0

    def note_learned(self, folder: ConceptFolder) -> None:
        values = os.fsencode(folder.path), self.state.events_read
        self.cache.rows("INSERT OR REPLACE INTO learned VALUES (?, ?)", *values)

    def _follow_own_write(self) -> None:
        # The write has succeeded, whatever becomes of the index: the next read catches up.
        with suppress(CacheResetError, StorageError, OSError):
            # In a shared log, a file from a clock that runs ahead can sort after the new one.
            names = [name for name, _ in self.log.stamps()]
            if names[: len(self.state.bookmarks)] == [mark.name for mark in self.state.bookmarks]:
                with self.cache.writing():
                    self._read_state()
                    self._read_on()
                self._read_state()
                self.log.note_length(self.state.events_read + len(self.state.damage))

    def _is_current(self, stamps: list[tuple[str, Stamp | None]], language: str) -> bool:
        return (
            self.version is not None
            and self.version[0] == self.cache.epoch
            and self.state.stamps() == stamps
            and language in self.state.languages
        )

    def _read_state(self) -> None:
        found = self.cache.rows("SELECT version FROM state")
        version = (self.cache.epoch, found[0][0] if found else 0)
        if version == self.version:
            return
        self.postings.forget_reads()
        self.state = _new_state()
        for stored_version, blob in self.cache.rows("SELECT version, state FROM state"):
            *counts, marks, damage = orjson.loads(self.cache.unsealed(blob))
            bookmarks = [Bookmark(name, stamp and tuple(stamp), *at) for name, stamp, *at in marks]
            self.state = State._make((*counts, bookmarks, [Damage(*line) for line in damage]))
            version = (self.cache.epoch, stored_version)
        self.version = version

    def catch_up(self, language: str = DEFAULT_LANGUAGE) -> None:
        """Needs the lock."""
        self.cache.follow_file()
        self._read_state()
        if self._is_current(self.log.stamps(), language):
            return
        continues = self.log.continues(self.state.bookmarks)
        if not (continues and self.state.bookmarks) and self.log.is_cut_short():
            self._keep_lost_events()
        if not continues:
            self.cache.discard()
            self._read_state()
        with self.cache.writing():
            if language not in self.state.languages:
                self._add_language(language)
            self._read_on()
        self._read_state()

    def _keep_lost_events(self) -> None:
        """The index may now have their only copy."""
        try:
            self.log.keep_lost(event for record in self.records.all() for event in record.events)
        except OSError:
            self._was_cut_short = True

    def _add_language(self, language: str) -> None:
        self.version = None
        memories = self.records.memories()
        while batch := list(islice(memories, BLOCK_ROWS)):
            self.postings.change(language, [], batch)
        self.state.languages.append(language)

    def _read_on(self) -> None:
        """Take in the events after the bookmarks, inside a transaction."""
        # Until it is read back, the state in memory may be ahead of a transaction that failed.
        self.version = None
        count, _, _, bookmarks, damage = self.state
        unread = sum(stamp[1] for _, stamp in self.log.stamps() if stamp)
        unread -= sum(mark.offset for mark in bookmarks)
        with self._progress("Indexing", unread) as advance:
            for batch in _batches(self.log.read(bookmarks, damage), count, advance):
                self._apply(batch)
                count = batch[-1][0]
        self._save(self.state._replace(events_read=count, damage=damage[:_MAX_DAMAGE_KEPT]))

    def _save(self, state: State) -> None:
        self.cache.rows("DELETE FROM state")
        self.cache.rows(
            "INSERT INTO state VALUES (random(), ?)", sealed(orjson.dumps(state, default=tuple))
        )

    def _apply(self, batch: list[tuple[int, Event, bytes]]) -> None:
        arrivals: dict[str, list[tuple[int, Event, bytes]]] = {}
        for arrival in batch:
            arrivals.setdefault(arrival[1]["memory"], []).append(arrival)
        known = self.records.by_id(arrivals)
        removed: list[tuple[int, Memory]] = []
        stored = []
        for memory_id, news in arrivals.items():
            old = known.get(memory_id)
            if old is None and len(news) == 1:
                row, event, line = news[0]
                stored.append((row, memory_id, fold([event]), b"[%b]" % line))
                continue
            if old and (memory := fold(old.events)):
                removed.append((old.row, memory))
            row, events = _extended(old or Record(news[0][0], []), news)
            if has_text_under_tombstone(events) and memory_id not in self.state.unpurged:
                self.state.unpurged.append(memory_id)
            stored.append((row, memory_id, fold(events), orjson.dumps(events)))
        self.records.put(stored)
        added = [(row, memory) for row, _, memory, _ in stored if memory]
        if removed:
            self.passages.remove(dict(removed).keys() - dict(added).keys())
        for space in (facets.SPACE, *self.state.languages):
            self.postings.change(space, removed, added)


@contextmanager
def reading(indexes: list[Index]) -> Iterator[list[Index]]:
    """See one version of each index throughout."""
    try:
        for index in indexes:
            index.begin()
        yield indexes
    finally:
        # Let go of all before writing to any, or two readers could wait for each other.
        for index in indexes:
            index.cache.end_transaction()
    for index in indexes:
        index.keep_phrases()


def _extended(record: Record, news: list[tuple[int, Event, bytes]]) -> Record:
    row, events = record.row, {repr(event): event for event in record.events}
    for place, event, _ in news:
        if events.setdefault(repr(event), event) is event:
            names = (
                [*event["fields"], *event.get("remove", ())] if event["kind"] in FIELD_KINDS else []
            )
            row = row if SEARCHABLE_FIELDS.isdisjoint(names) else place
    return Record(row, list(events.values()))


def _batches(
    events: Iterable[tuple[Event, bytes]], count: int, advance: Callable[[int], object]
) -> Iterator[list[tuple[int, Event, bytes]]]:
    """Numbered events, in batches that end where a block of postings does."""
    batch, size = [], 0
    for place, (event, line) in enumerate(events, count + 1):
        batch.append((place, event, line))
        size += len(line)
        advance(len(line))
        if size > _BATCH_BYTES or (place + 1) % BLOCK_ROWS == 0:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
