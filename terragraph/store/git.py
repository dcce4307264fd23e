"""The two questions that only git itself can answer."""

import os
import subprocess

from terragraph.store.contexts import SHARED_FOLDER
from terragraph.store.repository import find_repository


def would_be_tracked(path: str) -> bool:
    """In doubt it would, since the answer decides whether private memories may be written."""
    real = os.path.realpath(path)
    repository = find_repository(os.path.dirname(real))
    return repository is not None and not _git(repository.worktree, "check-ignore", "--", real)


def history_mentions(worktree: str, text: str) -> bool:
    """Whether any commit, or what is staged, has the text among the shared files."""
    return bool(
        _git(worktree, "log", "--all", "--reflog", "-1", f"-S{text}", "--", SHARED_FOLDER)
        or _git(worktree, "grep", "--cached", "-lF", "-e", text, "--", SHARED_FOLDER)
    )


def _git(worktree: str, *arguments: str) -> bytes:
    """What it prints, which is nothing if it fails or is not installed."""
    command = ["git", "-C", worktree, *arguments]
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return b""
