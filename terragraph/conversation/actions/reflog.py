"""Git's record of where HEAD has been, read without starting git."""

import os
import re

from terragraph.disk.files import stamp_of
from terragraph.store.repository import git_folder_of

_NEW_COMMIT = rb"(?m)^\w+ (\w+) [^\t\n]*\t(?:commit|revert|cherry-pick)[: ]"


def mark_of(worktree: str) -> int:
    """The place at which the next entry will start."""
    stamp = stamp_of(_path_in(worktree))
    return stamp[1] if stamp else 0


def made_since(worktree: str, mark: int) -> list[str] | None:
    """The commits that were made here, the oldest first. None if git keeps no such file."""
    try:
        with open(_path_in(worktree), "rb") as file:
            file.seek(mark)
            return [name.decode() for name in re.findall(_NEW_COMMIT, file.read())]
    except FileNotFoundError:
        return None


def _path_in(worktree: str) -> str:
    return os.path.join(git_folder_of(worktree), "logs", "HEAD")
