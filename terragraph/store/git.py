"""The questions that only git itself can answer. A command that fails is never read as a no."""

import os
import subprocess

from terragraph.model.errors import StorageError
from terragraph.store.repository import SHARED_FOLDER, find_repository

# Inside one of git's own hooks, these would make it answer for another repository.
_REDIRECTING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
# A command line has a limited length.
_TIPS_AT_ONCE = 500


class GitError(StorageError):
    """Git is missing, refuses the repository, or failed."""


def git_output(folder: str, *arguments: str, no: int | None = None) -> bytes:
    """What git prints. `no` is the exit status with which this command says "none"."""
    command = ["git", "--no-optional-locks", "-C", folder, *arguments]
    environment = {k: v for k, v in os.environ.items() if k not in _REDIRECTING_VARIABLES}
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment
        )
    except OSError as error:
        raise GitError(f"Cannot run git: {error.strerror}. Install it.") from error
    if done.returncode not in (0, no):
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(
            f"Git cannot answer in {folder} ({cause or 'it gave no reason'}). "
            "Run `git status` there to see what it needs."
        )
    return done.stdout


def is_ignored(path: str) -> bool:
    """Raises GitError."""
    worktree, real = _worktree_of(path), os.path.realpath(path)
    return bool(worktree and git_output(worktree, "check-ignore", "--", real, no=1))


def would_be_tracked(path: str) -> bool:
    """In doubt it would, since the answer decides whether private memories may be written."""
    try:
        return _worktree_of(path) is not None and not is_ignored(path)
    except GitError:
        return True


def is_as_committed(path: str) -> bool:
    """In doubt it is not. This compares contents, since settings can make `git status` silent."""
    folder, name = os.path.split(path)
    try:
        committed = git_output(folder, "rev-parse", "--verify", f"HEAD:./{name}")
        return committed == git_output(folder, "hash-object", "--", name)
    except GitError:
        return False


def history_mentions(worktree: str, text: str) -> bool:
    """Whether any commit, or what is staged, has the text in a shared file. Raises GitError."""
    return bool(
        git_output(worktree, "log", "--all", "--reflog", "-1", f"-S{text}", "--", SHARED_FOLDER)
        or git_output(worktree, "grep", "--cached", "-lF", "-e", text, "--", SHARED_FOLDER, no=1)
    )


def any_ref_holds(worktree: str, text: str) -> bool:
    """Whether any branch, tag or stash now has the text in a shared file. Raises GitError."""
    tips = git_output(worktree, "rev-list", "--all", "--no-walk").decode().split()
    batches = (tips[at : at + _TIPS_AT_ONCE] for at in range(0, len(tips), _TIPS_AT_ONCE))
    return any(
        git_output(worktree, "grep", "-lF", "-e", text, *batch, "--", SHARED_FOLDER, no=1)
        for batch in batches
    )


def origin_url(git_folder: str) -> str | None:
    """With includes and `insteadOf` applied. Raises GitError."""
    return os.fsdecode(git_output(git_folder, "remote", "get-url", "origin", no=2)).strip() or None


def config_files(git_folder: str) -> list[str]:
    """Those from which git reads any setting there. Raises GitError."""
    listed = git_output(git_folder, "config", "--list", "--show-origin", "--name-only", "-z")
    places = map(os.fsdecode, listed.split(b"\0")[::2])
    files = (place.removeprefix("file:") for place in places if place.startswith("file:"))
    return list(dict.fromkeys(os.path.join(git_folder, file) for file in files))


def _worktree_of(path: str) -> str | None:
    repository = find_repository(os.path.dirname(os.path.realpath(path)))
    return repository.worktree if repository else None
