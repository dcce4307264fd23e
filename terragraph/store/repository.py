"""Recognise the git repository around a folder, without starting git."""

import os
import re
from typing import NamedTuple


class Repository(NamedTuple):
    """`common_folder` is the git folder that all worktrees of a repository share."""

    worktree: str
    common_folder: str

    @property
    def name(self) -> str:
        parent, name = os.path.split(self.common_folder)
        return os.path.basename(parent) if name.startswith(".") else name.removesuffix(".git")

    def origin(self) -> str | None:
        """The origin as `host/path`, the same over SSH and HTTPS, and with no credentials."""
        section = re.search(
            r'^\s*\[remote "origin"\][^[]*?^\s*url\s*=\s*"?([^"\r\n]+)',
            _read(os.path.join(self.common_folder, "config")),
            re.MULTILINE,
        )
        if not section:
            return None
        url = section[1].strip()
        remote = re.fullmatch(r"(?:[\w+]+://)?(?:[^/]*@)?([\w.-]{2,})(?::\d+/|[:/])/*(.+)", url)
        if remote and ":" in url:
            url = f"{remote[1]}/{remote[2]}".casefold()
        else:
            url = os.path.realpath(os.path.join(self.worktree, url.removeprefix("file://")))
        return url.rstrip("/").removesuffix(".git")


def find_repository(folder: str) -> Repository | None:
    while not os.path.exists(entry := os.path.join(folder, ".git")):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    if os.path.isfile(entry):
        entry = os.path.join(folder, _read(entry).removeprefix("gitdir:").strip())
    common = os.path.join(entry, _read(os.path.join(entry, "commondir")).strip())
    return Repository(folder, os.path.realpath(common))


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
