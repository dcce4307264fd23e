"""When each host last called a hook, so that `doctor` can say that one never has."""

import os
from contextlib import suppress

from terragraph.disk.files import file_name_for, touch_private
from terragraph.handle import Terragraph


def note_call(memory: Terragraph, host: str) -> None:
    with suppress(OSError):
        for project in (None, memory.project_folder):
            touch_private(path := _path_of(memory, host, project))
            os.utime(path)


def last_call(memory: Terragraph, host: str, project: str | None) -> float | None:
    """With no project, in any of them."""
    with suppress(OSError):
        return os.path.getmtime(_path_of(memory, host, project))
    return None


def _path_of(memory: Terragraph, host: str, project: str | None) -> str:
    name = file_name_for(ascii((host, project)))
    return os.path.join(memory.data_folder, "hooks", "calls", name)
