"""Recognise the git repository around a folder, without starting git."""

import os
import sys
from typing import NamedTuple

SHARED_FOLDER = ".terragraph"


class Repository(NamedTuple):
    """`common_folder` is the git folder that all worktrees of a repository share.

    A worktree is stranded when its repository is no longer there, as after a rename of the main
    folder. `stranded_as` is then its name among that repository's worktrees.
    """

    worktree: str
    common_folder: str
    stranded_as: str | None = None

    @property
    def name(self) -> str:
        parent, name = os.path.split(self.common_folder)
        return os.path.basename(parent) if name.startswith(".") else name.removesuffix(".git")

    def is_worktree_of(self, git_folder: str) -> bool:
        """Whether a stranded worktree's repository is now there."""
        own = os.path.join(git_folder, "worktrees", self.stranded_as or "")
        link = os.path.join(own, _read(os.path.join(own, "gitdir")).strip())
        return os.path.realpath(link) == os.path.join(self.worktree, ".git")


def find_repository(folder: str) -> Repository | None:
    while not os.path.exists(entry := os.path.join(folder, ".git")):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    if os.path.isfile(entry):
        entry = git_folder_of(folder)
        worktrees, name = os.path.split(os.path.realpath(entry))
        if os.path.basename(worktrees) == "worktrees" and not os.path.isdir(entry):
            return Repository(folder, os.path.dirname(worktrees), name)
    common = os.path.join(entry, _read(os.path.join(entry, "commondir")).strip())
    return Repository(folder, os.path.realpath(common))


def is_submodule(repository: Repository) -> bool:
    """Whether the repository around it lists it. Any other clone in there is a stranger to it."""
    folder = os.path.dirname(repository.worktree)
    if folder == repository.worktree or not (around := find_repository(folder)):
        return False
    name = os.path.relpath(repository.worktree, around.worktree).replace(os.sep, "/")
    lines = _read(os.path.join(around.worktree, ".gitmodules")).splitlines()
    return any(
        key.strip().lower() == "path" and value.strip().strip('"').rstrip("/") == name
        for key, _, value in (line.partition("=") for line in lines)
    )


def git_folder_of(worktree: str) -> str:
    """The one that has this worktree's own HEAD and index."""
    entry = os.path.join(worktree, ".git")
    link = _read(entry).removeprefix("gitdir:").strip()
    return os.path.join(worktree, link) if link else entry


def state_files(repository: Repository) -> list[str]:
    """One of them changes whenever HEAD moves or something is staged."""
    own = git_folder_of(repository.worktree)
    branch = _read(os.path.join(own, "HEAD")).removeprefix("ref:").strip()
    shared = (branch, "packed-refs", "reftable", "shallow")
    return [
        *(os.path.join(own, name) for name in ("HEAD", "index")),
        *(os.path.join(repository.common_folder, name) for name in shared),
    ]


def was_cloned(git_folder: str) -> bool:
    return "\tclone: from " in _read(os.path.join(git_folder, "logs", "HEAD")).partition("\n")[0]


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            # On Windows, `os.fsdecode` would refuse what is no UTF-8, such as an author's name.
            return file.read().decode(sys.getfilesystemencoding(), "surrogateescape")
    except OSError:
        return ""
