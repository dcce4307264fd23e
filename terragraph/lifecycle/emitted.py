"""The briefing as a file, and the list of such files, from which a forgotten memory must go too."""

import os
import re
from contextlib import suppress
from datetime import date

import orjson

from terragraph.disk.documents import read_record
from terragraph.disk.files import (
    checksum_of,
    locked,
    opened_input,
    remove_abandoned_drafts,
    write_text,
)
from terragraph.model.errors import ConflictError
from terragraph.model.text import GENERATED_MARK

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
