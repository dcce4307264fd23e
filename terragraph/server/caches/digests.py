"""The latest digest of each context, within a bound on their size."""

import threading
from collections.abc import Callable, Collection

from terragraph.disk.files import stamp_of
from terragraph.server.caches.digest import Digest
from terragraph.sync.directory import ServerContext

MAX_BYTES = 240_000_000
_LOCKS = 64


class Digests:
    """Past the bound, a new one leaves out the words. Evicting would have wide views thrash."""

    def __init__(self) -> None:
        self._kept: dict[str, Digest] = {}
        self._bytes = 0
        self._lock = threading.Lock()
        self._making = [threading.Lock() for _ in range(_LOCKS)]

    def current(self, latest: ServerContext) -> Digest | None:
        digest = self._kept.get(latest.id)
        return digest if digest and digest.place == (latest.cursor, latest.role_version) else None

    def renewed(self, key: str, place: tuple[str, str], make: Callable[[bool], Digest]) -> Digest:
        """One of the mirror at that place. `make` is told whether there is room for all of it."""
        with self._making[hash(key) % _LOCKS]:
            if (digest := self._kept.get(key)) and digest.place == place:
                return digest
            self.drop(key)
            digest = make(self._bytes < MAX_BYTES)
            with self._lock:
                self._kept[key] = digest
                self._bytes += digest.size
            return digest

    def drop(self, key: str) -> None:
        with self._lock:
            if digest := self._kept.pop(key, None):
                self._bytes -= digest.size

    def keep_only(self, keys: Collection[str]) -> None:
        """And of those, only the ones whose files are as they were."""
        for key, digest in list(self._kept.items()):
            if key not in keys or any(stamp_of(p) != then for p, then in digest.stamps.items()):
                self.drop(key)
