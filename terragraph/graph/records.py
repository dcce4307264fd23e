"""The index's copy of each memory's events, found by row, id, text or age."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

import orjson
from pyroaring import BitMap

from terragraph.disk.cache import Cache, as_list, sealed
from terragraph.disk.files import checksum_of
from terragraph.model.events import (
    Event,
    capture_ids,
    derived_id,
    fold,
    is_forgotten,
    searchable_text_of,
)
from terragraph.model.memory import Memory

SCHEMA = """
CREATE TABLE records (
    row INTEGER PRIMARY KEY, id TEXT UNIQUE, created TEXT, digest INTEGER, events BLOB);
CREATE INDEX by_age ON records (created);
CREATE INDEX by_text ON records (digest)
"""
_ROWS_PER_READ = 200
_MAX_ROWS_TO_SORT = 5_000
_BYTES_PER_TEXT = 120
_LAST_CHARACTER = "\U0010ffff"


class Record(NamedTuple):
    """`row` is the place in the log of the event that last changed the searchable text."""

    row: int
    events: list[Event]


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()


class Records:
    """Holds tombstones too, and events whose capture has not arrived. Those are no memories."""

    def __init__(self, cache: Cache, context: str) -> None:
        self._cache = cache
        self.context = context
        self._searched: tuple[int, BitMap, dict[int, str]] = (-1, BitMap(), {})
        self.bytes_searched = 0

    def at(self, rows: list[int] | BitMap) -> dict[int, Memory]:
        """The rows must come from this version of the index."""
        sql = "SELECT row, events FROM json_each(?) CROSS JOIN records ON row = value"
        found = dict(self._memories(self._cache.rows(sql, as_list(rows))))
        return found if len(found) == len(rows) else self._cache.fail()

    def by_id(self, ids: Iterable[str]) -> dict[str, Record]:
        found = self._cache.rows(
            "SELECT value, row, events FROM json_each(?) CROSS JOIN records ON records.id = value",
            as_list(ids),
        )
        return {memory_id: Record(row, self._events(blob)) for memory_id, row, blob in found}

    def rows_of(self, ids: Iterable[str]) -> BitMap:
        sql = "SELECT row FROM json_each(?) CROSS JOIN records ON records.id = value"
        return BitMap(row for (row,) in self._cache.rows(sql, as_list(ids)))

    def tombstones(self) -> dict[str, Record]:
        found = self._cache.rows("SELECT id FROM records WHERE created IS NULL")
        return self.by_id(memory_id for (memory_id,) in found)

    def events_of(self, memory_id: str) -> list[Event]:
        """Empty for an unknown id."""
        record = self.by_id([memory_id]).get(memory_id)
        return record.events if record else []

    def arrival(self, events: list[Event]) -> tuple[str, list[Event]]:
        """The id that a moved memory gets here, and what an earlier try has left under it."""
        memory_id = events[0]["memory"]
        while known := self.events_of(memory_id):
            if not is_forgotten(known) and not capture_ids(known).isdisjoint(capture_ids(events)):
                break
            memory_id = derived_id(min(capture_ids(events)), memory_id)
        return memory_id, known

    def ids_starting(self, prefix: str, limit: int) -> list[str]:
        found = self._cache.rows(
            "SELECT id FROM records WHERE id >= ? AND id < ? AND created IS NOT NULL LIMIT ?",
            *(prefix, prefix + _LAST_CHARACTER, limit),
        )
        return [memory_id for (memory_id,) in found]

    def with_content(self, content: str) -> list[Memory]:
        found = self._cache.rows(
            "SELECT row, events FROM records WHERE digest = ?", checksum_of(content)
        )
        return [memory for _, memory in self._memories(found) if memory.content == content]

    def memories(self) -> Iterator[tuple[int, Memory]]:
        return self._memories(self._cache.stream("SELECT row, events FROM records ORDER BY row"))

    def texts(self, rows: BitMap) -> Iterator[tuple[int, str]]:
        """The searchable text at each of any number of rows."""
        sql = "SELECT row, events FROM json_each(?) CROSS JOIN records ON row = value"
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_PER_READ)):
            for row, blob in self._cache.rows(sql, as_list(batch)):
                if text := searchable_text_of(self._events(blob)):
                    yield row, text

    def all(self) -> Iterator[Record]:
        for row, blob in self._cache.stream("SELECT row, events FROM records ORDER BY row"):
            yield Record(row, self._events(blob))

    def ids_at(self, rows: Iterable[int]) -> list[str]:
        sql = "SELECT records.id FROM json_each(?) CROSS JOIN records ON row = value"
        return [memory_id for (memory_id,) in self._cache.rows(sql, as_list(rows))]

    def newest(self, rows: BitMap, count: int | None) -> list[Memory]:
        """The memories at the rows, the last created first."""
        chosen = [row for _, row in self.ages(rows, count)]
        memories = self.at(chosen)
        return [memories[row] for row in chosen]

    def ages(self, rows: BitMap, count: int | None) -> list[tuple[str, int]]:
        """The time of creation and the row of the newest of the rows."""
        order = "ORDER BY created DESC, row DESC"
        if len(rows) <= _MAX_ROWS_TO_SORT:
            sql = f"SELECT created, row FROM json_each(?) CROSS JOIN records ON row = value {order}"
            found = self._cache.stream(sql, as_list(rows))
        else:
            found = self._cache.stream(f"SELECT created, row FROM records {order}")
        with closing(found):
            return list(islice((age for age in found if age[1] in rows), count))

    def created_between(self, start: str, end: str) -> BitMap:
        sql = "SELECT row FROM records WHERE created >= ? AND created < ?"
        return BitMap(row for (row,) in self._cache.rows(sql, start, end))

    def containing(self, rows: BitMap, search: str) -> BitMap:
        """Those of the rows whose text has every word of `search`, even inside a longer word."""
        # A row's text never changes, so it is read once for as long as the file lasts.
        if self._searched[0] != self._cache.epoch:
            self._searched, self.bytes_searched = (self._cache.epoch, BitMap(), {}), 0
        _, read, texts = self._searched
        for row, text in self.texts(rows - read):
            texts[row] = _folded(text)
            self.bytes_searched += _BYTES_PER_TEXT + len(text)
        read |= rows
        for word in _folded(search).split():
            rows = BitMap([row for row in rows if word in texts.get(row, "")])
        return rows

    def put(self, records: Iterable[tuple[int, str, Memory | None, bytes]]) -> None:
        """Store each row, id, memory and JSON list of events, in place of any with that id."""
        self._cache.write_many(
            "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
            (
                (
                    row,
                    key,
                    memory and memory.created_at,
                    memory and checksum_of(memory.content),
                    sealed(e),
                )
                for row, key, memory, e in records
            ),
        )

    def _events(self, blob: bytes) -> list[Event]:
        events: list[Event] = orjson.loads(self._cache.unsealed(blob))
        return events

    def _memories(self, found: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, Memory]]:
        for row, blob in found:
            if memory := fold(self._events(blob), self.context):
                yield row, memory
