"""Ask git what a checkout has had: its paths, where they moved, and its targets."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import escape, glob
from io import BytesIO
from typing import NamedTuple

from terragraph.checks.manifests import kind_defined_by, names_in
from terragraph.checks.things import PATH
from terragraph.store.git import GitError, GitTimeoutError, git_output
from terragraph.store.repository import Repository, git_folder_of

_MAX_COMMITS = 5_000
_MAX_MANIFEST_VERSIONS = 3_000
_RAW = ("--raw", "-z", "--no-abbrev", "--no-color", "--no-relative")


class Sighting(NamedTuple):
    """`name` is the last part of a path, or a target of the file at `path`.

    What `is_excused` can be missing from the disk and not be gone: git ignores it, or leaves it
    out of a sparse checkout.
    """

    kind: str
    name: str
    path: str
    successor: str | None = None
    is_excused: bool = False


class _Change(NamedTuple):
    """`old` is empty for a new file, and `new` for a deleted one."""

    old: str
    new: str
    blobs: tuple[str, ...]


class History:
    """Every call raises GitError, and GitTimeoutError once `seconds` have passed in all."""

    def __init__(self, repository: Repository, seconds: float | None) -> None:
        self._worktree = repository.worktree
        self._deadline = None if seconds is None else time.monotonic() + seconds
        # A partial clone would download each old file that was read.
        packs = os.path.join(escape(repository.common_folder), "objects", "pack", "*.promisor")
        self._has_old_files = not glob(packs)
        self._renames = "-M" if self._has_old_files else "-M100%"

    def head(self) -> str:
        """Empty before the first commit."""
        return self._git("rev-parse", "--verify", "--quiet", "HEAD", no=1).decode().strip()

    def leads_to(self, old: str, head: str) -> bool:
        """In doubt it does not, and then all is read again."""
        with suppress(GitError):
            return bool(old) and self._git("merge-base", old, head, no=1).decode().strip() == old
        return False

    def committed(self, head: str, since: str | None) -> list[Sighting]:
        """The oldest first, so that a later sighting of a path replaces an earlier one."""
        if not head:
            return []
        options = ("--format=", "--topo-order", "--reverse", "--root", "--no-show-signature")
        span = f"-{_MAX_COMMITS}", f"{since}..{head}" if since else head, "--"
        changes = list(_changes(self._git("log", *_RAW, self._renames, *options, *span)))
        if not since:
            entries = (e.partition("\t") for e in _fields(self._git("ls-tree", "-rz", head)))
            changes += [_Change("", path, (about.split()[2],)) for about, _, path in entries]
        return [*self._paths(changes), *self._targets(changes)]

    def uncommitted(self) -> list[Sighting]:
        staged = self._git("diff", "--cached", *_RAW, self._renames)
        found = self._paths(list(_changes(staged)))
        if os.path.exists(os.path.join(git_folder_of(self._worktree), "info", "sparse-checkout")):
            hidden = [e[2:] for e in _fields(self._git("ls-files", "-tz")) if e[0] == "S"]
            found += [_at(path, None, True) for path in {*hidden, *_folders_of(hidden)}]
        return found

    def _paths(self, changes: list[_Change]) -> list[Sighting]:
        successors: dict[str, str | None] = {}
        for old, new, _ in changes:
            if old and old != new:
                successors[old] = new or None
            if new:
                successors[new] = None
        folders = dict.fromkeys(_folders_of(successors)) | _moved_folders(changes)
        left = {old for old, new, _ in changes if old and old != new}
        ignored = self._ignored([*left, *(f"{folder}/" for folder in _folders_of(left))])
        every = folders | successors
        return [_at(path, every[path], path in ignored) for path in every]

    def _ignored(self, paths: list[str]) -> set[str]:
        # Git refuses to answer for a path behind a link, and reads a leading colon as magic.
        links = {f for f in _folders_of(paths) if os.path.islink(os.path.join(self._worktree, f))}
        plain = [f"./{path}" for path in paths if links.isdisjoint(_folders_of([path]))]
        if not plain:
            return set()
        asked = "\0".join(plain).encode()
        found = self._git("check-ignore", "--no-index", "--stdin", "-z", no=1, given=asked)
        return {path[2:].rstrip("/") for path in _fields(found)}

    def _targets(self, changes: list[_Change]) -> Iterator[Sighting]:
        versions = {
            (blob, new or old): kind
            for old, new, blobs in changes
            if (kind := kind_defined_by(new or old))
            for blob in blobs
            if blob.strip("0")
        }
        newest = list(versions)[-_MAX_MANIFEST_VERSIONS:]
        if not (newest and self._has_old_files):
            return
        asked = "".join(f"{blob}\n" for blob, _ in newest).encode()
        output = BytesIO(self._git("cat-file", "--batch", given=asked))
        for blob, path in newest:
            kind, size = versions[blob, path], output.readline().split()[-1]
            data = output.read(int(size) + 1) if size.isdigit() else b""
            yield from (Sighting(kind, name, path) for name in names_in(kind, data) or ())

    def _git(self, *arguments: str, no: int | None = None, given: bytes = b"") -> bytes:
        seconds = None if self._deadline is None else self._deadline - time.monotonic()
        if seconds is not None and seconds <= 0:
            raise GitTimeoutError("Git took too long.")
        return git_output(self._worktree, *arguments, no=no, given=given, seconds=seconds)


def _at(path: str, successor: str | None, is_excused: bool) -> Sighting:
    return Sighting(PATH, path.rpartition("/")[2], path, successor, is_excused)


def _fields(output: bytes) -> list[str]:
    return output.decode(errors="replace").split("\0")[:-1]


def _changes(output: bytes) -> Iterator[_Change]:
    fields = iter(_fields(output))
    for about in fields:
        *_, old_blob, new_blob, status = about.split()
        path = next(fields)
        new = next(fields) if status[0] == "R" else "" if status == "D" else path
        yield _Change("" if status == "A" else path, new, (old_blob, new_blob))


def _folders_of(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _moved_folders(changes: list[_Change]) -> dict[str, str]:
    """A folder has gone where most of the files that left it went, under the same names."""
    votes, leavers = defaultdict[str, Counter[str]](Counter), Counter[str]()
    last_moves = {old: new for old, new, _ in changes if old and old != new}
    for old, new in last_moves.items():
        leavers.update(_folders_of([old]) if new else ())
        while True:
            (old, _, old_name), (new, _, new_name) = old.rpartition("/"), new.rpartition("/")
            if not (old and new and old_name == new_name):
                break
            votes[old][new] += 1
    best = {folder: votes[folder].most_common(1)[0] for folder in votes}
    return {folder: new for folder, (new, count) in best.items() if 2 * count > leavers[folder]}
