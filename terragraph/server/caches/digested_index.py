"""An index that answers from a digest, and borrows the real one only for a moment."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, NoReturn, Protocol

from pyroaring import BitMap

from terragraph.disk.cache import Cache, CacheResetError
from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.graph.passage_index import PassageIndex
from terragraph.graph.postings import Postings, union
from terragraph.graph.records import Record, Records
from terragraph.model.events import is_forgotten
from terragraph.model.memory import Memory
from terragraph.server.caches.digest import Rows, is_left_out
from terragraph.store.contexts import Context
from terragraph.store.log import EventLog
from terragraph.thesaurus.text import Tokeniser

_NO_ROWS = BitMap()


class Lender(Protocol):
    def borrowed_index(self, context: Context) -> AbstractContextManager[Index]: ...

    def drop_digest(self, context: Context) -> None: ...


class DigestedIndex(Index):
    """For reading only. The real index may move on, but gives no row that the digest lacks."""

    def __init__(self, context: Context, rows: Rows, lender: Lender) -> None:
        self.context = context
        self.rows = rows
        self.state = rows.state
        self.version = 0, rows.version
        self.hidden = set()
        self.paths_of_sources = {}
        self._lender = lender
        self.cache = _BorrowedCache(self)
        self.records = _Records(self)
        self.postings = _Postings(self)
        self.passages = PassageIndex(self.cache, self.records, self.postings)

    @cached_property
    def log(self) -> EventLog:  # type: ignore[override]
        return self.context.log()

    @property
    def birth(self) -> int:
        return self.rows.birth

    def begin(self) -> None:
        """The digest is one version already."""

    def keep_phrases(self) -> None:
        """The real index keeps its own."""

    @contextmanager
    def borrowed(self) -> Iterator[Index]:
        with self._lender.borrowed_index(self.context) as index:
            if index.birth != self.birth:
                self.start_over()
            yield index

    def ask(self, question: Callable[[Index], Any]) -> Any:
        with self.borrowed() as index, reading([index]):
            return question(index)

    def is_behind(self) -> bool:
        return bool(self.ask(lambda index: index.version and index.version[1]) != self.rows.version)

    def start_over(self) -> NoReturn:
        self._lender.drop_digest(self.context)
        raise CacheResetError


class _BorrowedCache(Cache):
    def __init__(self, index: DigestedIndex) -> None:
        self._index = index
        self.epoch = 0

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._index.borrowed() as index:
            return index.cache.rows(sql, *values)

    def stream(self, sql: str, *values: object) -> Generator[Any, None, None]:
        with self._index.borrowed() as index:
            yield from index.cache.stream(sql, *values)

    def end_transaction(self) -> None:
        """None outlasts a statement."""

    def fail(self) -> NoReturn:
        """A missing row means damage only if the real index has not moved on."""
        with self._index.borrowed() as index:
            index.begin()
            if index.version and index.version[1] == self._index.rows.version:
                index.cache.discard()
        self._index.start_over()


class _Records(Records):
    """Spares the file every question whose answer is sure to be empty."""

    def __init__(self, index: DigestedIndex) -> None:
        super().__init__(index.cache, index.context.name)
        self._index = index

    def at(self, rows: list[int] | BitMap) -> dict[int, Memory]:
        return super().at(rows) if rows else {}

    def by_id(self, ids: Iterable[str]) -> dict[str, Record]:
        found = super().by_id(known) if (known := self._possible(ids)) else {}
        # The caller may have found one of them alive in the digest.
        if any(is_forgotten(each.events) for each in found.values()) and self._index.is_behind():
            self._index.start_over()
        return found

    def rows_of(self, ids: Iterable[str]) -> BitMap:
        return super().rows_of(known) if (known := self._possible(ids)) else BitMap()

    def ages(self, rows: BitMap, count: int | None) -> list[tuple[str, int]]:
        return super().ages(rows, count) if rows else []

    def ids_at(self, rows: Iterable[int]) -> list[str]:
        return super().ids_at(listed) if (listed := list(rows)) else []

    def ids_starting(self, prefix: str, limit: int) -> list[str]:
        contents = self._index.rows.contents
        is_possible = not contents or any(each.startswith(prefix) for each in contents.ids)
        return super().ids_starting(prefix, limit) if is_possible else []

    def created_between(self, start: str, end: str) -> BitMap:
        is_possible = self._index.postings.days(facets.CREATED, start[:10], end[:10])
        return super().created_between(start, end) if is_possible else BitMap()

    def containing(self, rows: BitMap, search: str) -> BitMap:
        found: BitMap = self._index.ask(lambda index: index.records.containing(rows, search))
        return found

    def _possible(self, ids: Iterable[str]) -> list[str]:
        contents = self._index.rows.contents
        return [each for each in ids if not contents or each in contents.ids]


class _Postings(Postings):
    def __init__(self, index: DigestedIndex) -> None:
        super().__init__(index.cache, index.records)
        self._index = index
        self._contents = index.rows.contents

    def facet(self, name: str) -> BitMap:
        return self._contents.facets.get(name, _NO_ROWS) if self._contents else super().facet(name)

    def facets_starting(self, prefix: str) -> dict[str, BitMap]:
        if not self._contents:
            return super().facets_starting(prefix)
        found = self._contents.facets
        return {key[len(prefix) :]: found[key] for key in found if key.startswith(prefix)}

    def days(self, prefix: str, first: str, last: str) -> BitMap:
        if not self._contents:
            return super().days(prefix, first, last)
        found = self.facets_starting(prefix)
        return union([found[day] for day in found if first <= day <= last])

    def lengths(self, language: str) -> list[tuple[float, BitMap]]:
        return self._index.rows.lengths

    def holding(self, keys: Iterable[str], tokeniser: Tokeniser) -> BitMap:
        self.match_phrases(keys := list(keys), tokeniser)
        return union([rows for key in keys if (rows := self._rows(tokeniser.language, key))])

    def filed(self, language: str, tokens: Iterable[str]) -> list[str]:
        if self._contents:
            return list(self._contents.words.keys() & tokens)
        return super().filed(language, tokens)

    def match_phrases(self, keys: Iterable[str], tokeniser: Tokeniser) -> None:
        """The real index remembers them for every user."""
        space = tokeniser.language
        wanted = [key for key in keys if (space, key) not in self._remembered]
        if self._contents:
            wanted = [key for key in wanted if is_left_out(key) and self._candidates(space, key)]

        def match(index: Index) -> None:
            index.postings.match_phrases(wanted, tokeniser)
            for key in wanted:
                rows = index.postings.holding([key], tokeniser)
                self._remembered[space, key] = rows & self._index.rows.all

        if wanted:
            self._index.ask(match)

    def _rows(self, space: str, key: str) -> BitMap:
        if not self._contents:
            return super()._rows(space, key)
        if blob := self._contents.words.get(key):
            return BitMap.deserialize(blob)
        return self._remembered.get((space, key), _NO_ROWS)

    def _bitmap(self, blob: bytes) -> BitMap:
        return super()._bitmap(blob) & self._index.rows.all
