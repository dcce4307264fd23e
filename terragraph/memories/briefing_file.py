"""The briefing as a file, and the list of such files, from which a forgotten memory must go too."""

import os
import re
from contextlib import suppress
from datetime import date
from difflib import unified_diff
from typing import NamedTuple

import orjson

from terragraph.disk.documents import read_record
from terragraph.disk.files import (
    PathLike,
    Watch,
    checksum_of,
    is_in_worktree,
    locked,
    opened_input,
    remove_abandoned_drafts,
    write_text,
)
from terragraph.graph.index import Index, reading
from terragraph.memories.briefing import Briefing, Layout, render_briefing
from terragraph.memories.status import malformed
from terragraph.model.dates import today
from terragraph.model.errors import ConflictError, TerragraphError
from terragraph.model.names import REPO
from terragraph.model.text import BRIEFING_FILE, GENERATED_MARK
from terragraph.store.git import is_as_committed, would_be_tracked
from terragraph.store.location import Location
from terragraph.store.settings import read_settings
from terragraph.workspace.workspace import Workspace, operation

_MAX_BYTES_READ = 5_000_000


def read_emitted(path: str) -> tuple[str, date] | None:
    """Its text and the day it was written; None if there is no file. Refuses one not ours."""
    if not os.path.exists(path):
        return None
    text = ""
    if os.path.isfile(path):
        with opened_input(path) as file:
            # Git on Windows changes line endings, which is no drift.
            text = file.read(_MAX_BYTES_READ).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    with suppress(ValueError):
        if found := re.match(rf"(?:<{{7}}.*\n)?{re.escape(GENERATED_MARK)} on ([\d-]{{10}})", text):
            return text, date.fromisoformat(found[1])
    raise ConflictError(
        f"{path} was not written by terragraph, and is left as it is. Name another path, or bring "
        "its notes in with `terragraph memory import` and then move it away."
    )


class EmittedFiles:
    """Keeps a checksum of each, to notice an edit before it would be overwritten.

    A file in `worktree` is also listed by its place there, which outlasts a rename. `usual` is
    where a teammate's emit would have written.
    """

    def __init__(self, home: str, worktree: str | None, usual: list[str]) -> None:
        self._folder = os.path.join(home, "emitted")
        self._list_path = os.path.join(self._folder, "files.json")
        self._worktree = worktree
        self._usual = usual

    def write(self, path: str, text: str, *, private: bool, is_in_git: bool) -> str | None:
        """Returns where the old file was kept, if it had edits that git does not have."""
        with locked(os.path.join(self._folder, "write.lock")):
            known, old, kept = read_record(self._list_path), read_emitted(path), None
            if old and not is_in_git and known.get(path) != checksum_of(old[0]) and old[0] != text:
                kept = os.path.join(self._folder, f"edited-{checksum_of(old[0]):08x}.md")
                known[kept] = checksum_of(old[0])
                write_text(kept, old[0])
            if self._worktree and path.startswith(self._worktree + os.sep):
                known[os.path.relpath(path, self._worktree)] = 0
            write_text(self._list_path, orjson.dumps({**known, path: checksum_of(text)}).decode())
            write_text(path, text, private=private)
        return kept

    def remove_entries(self, marks: tuple[str, ...]) -> None:
        """Take the entries that have one of the marks out of every file."""
        with locked(os.path.join(self._folder, "write.lock")):
            known = read_record(self._list_path)
            places = (os.path.join(self._worktree or self._folder, name) for name in known)
            for path in {*places, *self._usual}:
                remove_abandoned_drafts(os.path.dirname(path))
                with suppress(ConflictError):
                    text = (read_emitted(path) or ("",))[0]
                    entries = re.split(r"(?m)^(?! {6})", text)
                    rest = "".join(each for each in entries if not any(m in each for m in marks))
                    if rest != text:
                        write_text(path, rest, private=not os.stat(path).st_mode & 0o077)
                        known[path] = (
                            checksum_of(rest) if known.get(path) == checksum_of(text) else 0
                        )
            write_text(self._list_path, orjson.dumps(known).decode())


class Emitted(NamedTuple):
    """`shared_only` is true if git would track the file, which then holds no private memory."""

    path: str
    briefing: Briefing
    shared_only: bool
    warnings: tuple[str, ...]


class Drift(NamedTuple):
    """`diff` leads from the file to what would be written now, and is empty if they agree."""

    path: str
    exists: bool
    diff: str


@operation
def emit(workspace: Workspace, path: PathLike | None) -> Emitted:
    target = _briefing_path(workspace.location, path)
    read_emitted(target)
    rendered, is_tracked = _for_file(workspace, target, today())
    warnings = []
    is_in_git = is_tracked and is_as_committed(target)
    files = emitted_files(workspace.location)
    if kept := files.write(target, rendered.text, private=not is_tracked, is_in_git=is_in_git):
        warnings.append(f"The file had been edited. That version is kept as {kept}")
    if is_tracked:
        warnings.append(
            "Git would track this file, so it holds only repo memories. For all of them, name a "
            "path that git ignores."
        )
    return Emitted(target, rendered, is_tracked, tuple(warnings))


@operation
def check(workspace: Workspace, path: PathLike | None) -> Drift:
    target = _briefing_path(workspace.location, path)
    if not (emitted := read_emitted(target)):
        return Drift(target, False, "")
    # As of the day it was written, so that time alone is no drift.
    text, day = emitted
    fresh = _for_file(workspace, target, day)[0].text
    lines = unified_diff(text.splitlines(True), fresh.splitlines(True), target, "the memories")
    return Drift(target, True, "".join(line.rstrip("\n") + "\n" for line in lines))


def emitted_files(location: Location) -> EmittedFiles:
    repository, usual = location.repository, []
    with suppress(TerragraphError):
        usual.append(_briefing_path(location, None))
    return EmittedFiles(location.home, repository.worktree if repository else None, usual)


def _briefing_path(location: Location, path: PathLike | None) -> str:
    repository, folder = location.repository, location.project_folder
    named = path or location.settings().index_path
    target = os.path.realpath(
        os.path.expanduser(named) if named else os.path.join(folder, BRIEFING_FILE)
    )
    if not named and repository and not is_in_worktree(target, folder):
        raise ConflictError(
            f"{BRIEFING_FILE} is a link that leads out of the repository. Name a path."
        )
    return os.path.join(target, BRIEFING_FILE) if os.path.isdir(target) else target


def _for_file(workspace: Workspace, path: str, as_of: date) -> tuple[Briefing, bool]:
    """Also says whether git would track the file."""
    indexes, settings = workspace.upkeep.run(), workspace.settings()
    if is_tracked := would_be_tracked(path):
        for context in workspace.location.contexts():
            if context.name == REPO and context in workspace.upkeep.notices:
                raise ConflictError(workspace.upkeep.notices[context])
        # Teammates must get the same file, so no personal setting applies either.
        indexes = [index for index in indexes if index.context.name == REPO]
        files = workspace.location.settings_files(workspace.location.contexts())
        settings = read_settings([file for file in files if file.worktree], Watch())
    with reading(indexes):
        _refuse_malformed(indexes)
        return render_briefing(indexes, settings, as_of, Layout()), is_tracked


def _refuse_malformed(indexes: list[Index]) -> None:
    if defects := [defect for index in indexes for defect in malformed(index)]:
        listed = "".join(f"\n  {defect.subject}: {defect.problem}" for defect in defects)
        raise ConflictError(
            f"Some memories have malformed dates or statuses. Amend or verify them first:{listed}"
        )
