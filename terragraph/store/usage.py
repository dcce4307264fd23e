"""When each memory was last of use, and when of none. It stays on this machine, and is no event."""

import os
from contextlib import suppress

from terragraph.disk.files import (
    file_name_for,
    make_private_folder,
    private_opener,
    touch_private,
    write_text,
)


class Usage:
    """Small files, so that nobody needs a lock to note a use."""

    def __init__(self, private_folder: str) -> None:
        self._folder = os.path.join(private_folder, "used")
        self._days = os.path.join(self._folder, "days")
        self._marks = os.path.join(self._folder, "useless")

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

    def note_given(self, memory_id: str, day: str) -> None:
        """A use by an agent, which also makes that a day of work."""
        self.note(memory_id, day)
        with suppress(OSError):
            touch_private(os.path.join(self._days, day))

    def days_of_work(self) -> list[str]:
        """Those on which an agent was given any memory of the context, the earliest first."""
        return sorted(_names_in(self._days))

    def mark(self, memory_id: str, at: str, *, is_useless: bool) -> None:
        """`at` is when it was given. One occasion counts once."""
        path = os.path.join(self._marks, f"{file_name_for(memory_id)}-{file_name_for(at)}")
        if is_useless:
            write_text(path, f"{at} {memory_id}")
        else:
            with suppress(FileNotFoundError):
                os.remove(path)

    def marks(self) -> dict[str, list[str]]:
        """For each memory, the times at which it was given and was of no use."""
        found: dict[str, list[str]] = {}
        for name in _names_in(self._marks):
            path = os.path.join(self._marks, name)
            with suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
                at, memory_id = file.read().split(" ", 1)
                found.setdefault(memory_id, []).append(at)
        return found

    def clear_marks(self, memory_id: str) -> None:
        for name in _names_in(self._marks):
            if name.startswith(file_name_for(memory_id)):
                with suppress(FileNotFoundError):
                    os.remove(os.path.join(self._marks, name))

    def drop(self, memory_id: str) -> None:
        self.clear_marks(memory_id)
        with suppress(FileNotFoundError):
            os.remove(self._path(memory_id))

    def _path(self, memory_id: str) -> str:
        return os.path.join(self._folder, file_name_for(memory_id))


def _names_in(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []
