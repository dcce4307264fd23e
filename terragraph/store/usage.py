"""When each automatic memory was last of use. It stays on this machine, and is no event."""

import os
from contextlib import suppress

from terragraph.disk.files import file_name_for, make_private_folder, private_opener


class Usage:
    """A small file for each memory, so that readers need no lock to note a use."""

    def __init__(self, private_folder: str) -> None:
        self._folder = os.path.join(private_folder, "used")

    def last_used(self, memory_id: str) -> str:
        """A day, or "" for never."""
        with suppress(OSError, ValueError), open(self._path(memory_id)) as file:
            return file.read()
        return ""

    def note(self, memory_id: str, day: str) -> None:
        if self.last_used(memory_id) != day:
            # A store that cannot be written can still be searched.
            with suppress(OSError):
                make_private_folder(self._folder)
                with open(self._path(memory_id), "w", opener=private_opener) as file:
                    file.write(day)

    def drop(self, memory_id: str) -> None:
        with suppress(FileNotFoundError):
            os.remove(self._path(memory_id))

    def _path(self, memory_id: str) -> str:
        return os.path.join(self._folder, file_name_for(memory_id))
