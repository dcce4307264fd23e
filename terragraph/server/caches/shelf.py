"""The open files that no request is using. A request borrows them, and has each to itself."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeAlias, TypeVar

from terragraph.disk.cache import Cache
from terragraph.graph.index import Index
from terragraph.model.errors import ServerError
from terragraph.thesaurus.folder import ConceptFolder
from terragraph.thesaurus.lexicon import Lexicon

Shelved: TypeAlias = Index | ConceptFolder | Cache | Lexicon
Item = TypeVar("Item", bound=Shelved)

# An open file counts for as much as it can hold, so this also means at most 500 files.
MAX_BYTES = 50_000_000
_FILE_BYTES, _LEXICON_BYTES = 100_000, 2_000_000
# Only so many requests at once may each hold more files than this.
FEW_FILES, _MAX_GREEDY = 80, 2
# And only so many may each hold the joined index of a wide view.
_MAX_WIDE = 4
_WAIT_SECONDS = 30


class Shelf:
    """Closes what has been idle longest, to stay within its size."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: OrderedDict[Hashable, list[tuple[Any, int]]] = OrderedDict()
        self._bytes = 0
        self._greedy = threading.Semaphore(_MAX_GREEDY)
        self._wide = threading.Semaphore(_MAX_WIDE)

    def take(self, key: Hashable, make: Callable[[], Item]) -> Item:
        with self._lock:
            item: Item | None = self._pop(key) if key in self._idle else None
        return make() if item is None else item

    def put_back(self, key: Hashable, item: Shelved) -> None:
        if cache := _cache_of(item):
            cache.rest()
        size = _LEXICON_BYTES if isinstance(item, Lexicon) else _FILE_BYTES
        size += item.bytes_remembered if isinstance(item, Index) else 0
        with self._lock:
            self._idle.setdefault(key, []).append((item, size))
            self._idle.move_to_end(key)
            self._bytes += size
            while self._bytes > MAX_BYTES:
                _close(self._pop(next(iter(self._idle))))

    def many_files(self) -> AbstractContextManager[None]:
        return _one_of(self._greedy)

    def wide_view(self) -> AbstractContextManager[None]:
        return _one_of(self._wide)

    def sweep(self, *, has_room: bool) -> None:
        """Let go of deleted files, which can hold erased text, and of what a full disk left."""
        for key in list(self._idle):
            with self._lock:
                caches = [
                    cache for item, _ in self._idle.get(key, ()) if (cache := _cache_of(item))
                ]
                for cache in caches:
                    cache.follow_file()
                while has_room and key in self._idle and not all(each.path for each in caches):
                    _close(self._pop(key))

    def clear(self) -> None:
        with self._lock:
            while self._idle:
                _close(self._pop(next(iter(self._idle))))

    def _pop(self, key: Hashable) -> Any:
        item, size = self._idle[key].pop()
        self._bytes -= size
        if not self._idle[key]:
            del self._idle[key]
        return item


@contextmanager
def _one_of(permits: threading.Semaphore) -> Iterator[None]:
    if not permits.acquire(timeout=_WAIT_SECONDS):
        raise ServerError("The server is too busy. Try again later.")
    try:
        yield
    finally:
        permits.release()


def _cache_of(item: Shelved) -> Cache | None:
    return None if isinstance(item, Lexicon) else item if isinstance(item, Cache) else item.cache


def _close(item: Shelved) -> None:
    (item if isinstance(item, Lexicon | Cache) else item.cache).close()
