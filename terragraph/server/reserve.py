"""Disk space that is held back, because forgetting needs some room before it frees any."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from terragraph.disk.files import private_opener, stamp_of

RESERVED_BYTES = 8_000_000
# With less than this free beside the reserve, the disk counts as full.
LEAST_FREE_BYTES = 8_000_000


class Reserve:
    """A file that is emptied while work is done on a full disk, and then filled again."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._borrowers = 0

    @property
    def is_disk_full(self) -> bool:
        return self._free() + self._size() < RESERVED_BYTES + LEAST_FREE_BYTES

    @contextmanager
    def lent(self) -> Iterator[None]:
        with self._lock, suppress(OSError):
            self._borrowers += 1
            if self._free() < LEAST_FREE_BYTES:
                os.truncate(self._path, 0)
        try:
            yield
        finally:
            with self._lock, suppress(OSError):
                self._borrowers -= 1
                if not self._borrowers and self._size() < RESERVED_BYTES:
                    self._fill(min(RESERVED_BYTES, self._size() + self._free()))

    def _fill(self, size: int) -> None:
        with open(self._path, "ab", opener=private_opener) as file:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            else:
                file.write(bytes(size - file.tell()))

    def _size(self) -> int:
        return stamp[1] if (stamp := stamp_of(self._path)) else 0

    def _free(self) -> int:
        return shutil.disk_usage(os.path.dirname(self._path)).free
