"""What one request has borrowed from the shelf."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from terragraph.server.caches.shelf import FEW_FILES, Item, Shelf


class Loans:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._held: dict[Hashable, Any] = {}
        self._permit = ExitStack()

    def until_closed(self, key: Hashable, make: Callable[[], Item]) -> Item:
        if key not in self._held:
            if len(self._held) == FEW_FILES:
                self._permit.enter_context(self._shelf.many_files())
            self._held[key] = self._shelf.take(key, make)
        item: Item = self._held[key]
        return item

    @contextmanager
    def briefly(self, key: Hashable, make: Callable[[], Item]) -> Iterator[Item]:
        item = self._shelf.take(key, make)
        try:
            yield item
        finally:
            self._shelf.put_back(key, item)

    def close(self) -> None:
        with self._permit:
            while self._held:
                self._shelf.put_back(*self._held.popitem())
