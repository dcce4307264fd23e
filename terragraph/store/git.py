"""The questions that only git itself can answer."""

import os
import subprocess

from terragraph.store.contexts import SHARED_FOLDER
from terragraph.store.repository import find_repository


def would_be_tracked(path: str) -> bool:
    """In doubt it would, since the answer decides whether private memories may be written."""
    return _worktree_of(path) is not None and not is_ignored(path)


def is_ignored(path: str) -> bool:
    worktree = _worktree_of(path)
    return bool(worktree and git_output(worktree, "check-ignore", "--", os.path.realpath(path)))


def is_as_committed(path: str) -> bool:
    worktree = _worktree_of(path)
    return bool(worktree) and not git_output(str(worktree), "status", "--porcelain", "--", path)


def _worktree_of(path: str) -> str | None:
    repository = find_repository(os.path.dirname(os.path.realpath(path)))
    return repository.worktree if repository else None


def history_mentions(worktree: str, text: str) -> bool:
    """Whether any commit, or what is staged, has the text among the shared files."""
    return bool(
        git_output(worktree, "log", "--all", "--reflog", "-1", f"-S{text}", "--", SHARED_FOLDER)
        or git_output(worktree, "grep", "--cached", "-lF", "-e", text, "--", SHARED_FOLDER)
    )


def git_output(worktree: str, *arguments: str) -> bytes:
    """What it prints, which is nothing if it fails or is not installed."""
    command = ["git", "--no-optional-locks", "-C", worktree, *arguments]
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return b""
