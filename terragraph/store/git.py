"""The questions that only git itself can answer. A command that fails is never read as a no."""

import os
from collections.abc import Iterator

from terragraph.model.errors import StorageError
from terragraph.store.repository import SHARED_FOLDER, find_repository

# Inside one of git's own hooks, these would make it answer for another repository.
_REDIRECTING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
# A command line on Windows takes 32,767 characters.
_CHARACTERS_AT_ONCE = 24_000


class GitError(StorageError):
    """Git is missing, refuses the repository, or failed."""


class GitTimeoutError(GitError):
    """Git was stopped, because the caller could wait no longer."""


def git_output(
    folder: str,
    *arguments: str,
    no: int | None = None,
    given: bytes = b"",
    seconds: float | None = None,
) -> bytes:
    """What git prints. `no` is the exit status with which this command says "none"."""
    import subprocess

    command = [_program(), "--no-optional-locks", "-C", folder, *arguments]
    environment = {k: v for k, v in os.environ.items() if k not in _REDIRECTING_VARIABLES}
    try:
        done = subprocess.run(
            command,
            input=given,
            capture_output=True,
            env=environment,
            timeout=seconds,
            # From a process that has no console, Windows would open a window for each run.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired as error:
        raise GitTimeoutError(f"Git took too long in {folder}.") from error
    except OSError as error:
        raise GitError(f"Cannot run git: {error.strerror}. Install it.") from error
    if done.returncode not in (0, no):
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(
            f"Git cannot answer in {folder} ({cause or 'it gave no reason'}). "
            "Run `git status` there to see what it needs."
        )
    return done.stdout


def _program() -> str:
    """Given a bare name, Windows would first look in the working folder, which may be a clone."""
    name = "git.exe" if os.name == "nt" else "git"
    for folder in filter(os.path.isabs, (each.strip('"') for each in os.get_exec_path())):
        if os.path.isfile(path := os.path.join(folder, name)) and os.access(path, os.X_OK):
            return path
    raise GitError("Cannot run git: it is not on the PATH. Install it.")


def _batches(names: list[str]) -> Iterator[list[str]]:
    batch, size = list[str](), 0
    for name in names:
        if batch and size + len(name) > _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
        batch.append(name)
        size += len(f' "{name}"')
    yield from [batch] if batch else []


def is_ignored(path: str) -> bool:
    """Raises GitError."""
    worktree, real = _worktree_of(path), os.path.realpath(path)
    return bool(worktree and git_output(worktree, "check-ignore", "--", real, no=1))


def ignored_folders(folder: str) -> set[str]:
    """The full paths of those in it. Raises GitError."""
    if not find_repository(os.path.realpath(folder)):
        return set()
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    names = os.fsdecode(git_output(folder, "ls-files", *options)).split("\0")
    return {os.path.abspath(os.path.join(folder, name)) for name in names if name.endswith("/")}


def files_of(worktree: str) -> list[str]:
    """The names of those that are tracked, or could be. Raises GitError."""
    listed = git_output(worktree, "ls-files", "--cached", "--others", "--exclude-standard", "-z")
    return os.fsdecode(listed).split("\0")[:-1]


def past_lines(path: str) -> str:
    """The changes that any branch has made to a file. Raises GitError."""
    folder, name = os.path.split(path)
    options = ("--all", "--patch", "--format=", "--no-ext-diff", "--no-textconv", "-200")
    patches = git_output(folder, "--literal-pathspecs", "log", *options, "--", name)
    return patches.decode(errors="surrogateescape")


def commit_times(worktree: str, paths: list[str]) -> dict[str, str]:
    """When each file was last committed, unless it has changed since. Raises GitError."""
    times: dict[str, str] = {}
    for batch in _batches(paths):
        names = ("--name-only", "-z", "--no-renames", "--", *batch)
        log = git_output(worktree, "--literal-pathspecs", "log", "--format=%x01%aI", *names)
        for time, *files in (each.split("\0") for each in os.fsdecode(log).split("\1")[:0:-1]):
            times |= {each.lstrip("\n"): time for each in files}
        changed = git_output(worktree, "--literal-pathspecs", "diff", "HEAD", *names)
        for name in os.fsdecode(changed).split("\0"):
            times.pop(name, None)
    return {os.path.normpath(os.path.join(worktree, name)): times[name] for name in times}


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
    return any(
        git_output(worktree, "grep", "-lF", "-e", text, *batch, "--", SHARED_FOLDER, no=1)
        for batch in _batches(tips)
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
