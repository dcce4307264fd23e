"""Read one source with the reader of its format, and the files that it includes."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

from terragraph.disk.documents import MAX_DOCUMENT_BYTES
from terragraph.disk.files import check_in_worktree, is_in_worktree, read_text
from terragraph.formats import markdown_export
from terragraph.formats.decisions import read_decision
from terragraph.formats.entry import TEXT_SUFFIXES, Item, Routine, Skipped, as_rule
from terragraph.formats.memory_index import links_beside
from terragraph.formats.notes import is_note, read_index, read_note
from terragraph.formats.rules import Include, read_rules
from terragraph.formats.sources.finder import covered_folder, kind_by_place
from terragraph.formats.sources.registry import Kind, Reading, Source, Stamps, stamps_of
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import timestamp
from terragraph.model.fields import FieldCleaner
from terragraph.model.text import BRIEFING_FILE, GENERATED_MARK
from terragraph.store import git
from terragraph.store.location import Location

_MAX_INCLUDE_DEPTH = 5
_MERGE_CONFLICT = r"(?ms)^<{7} .*^={7}\r?$.*^>{7} "


def lasting_name(location: Location, file: str, root: str) -> str:
    """A file's name that is the same in every clone, and from every working folder.

    Outside the project it starts at `root`, the file or folder that was imported.
    """
    path, top = os.path.abspath(file), location.project_folder
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    if location.is_in_project and os.path.join(real, "").startswith(os.path.join(top, "")):
        name = os.path.relpath(real, top)
    else:
        name = os.path.relpath(path, root) if os.path.isdir(root) else os.path.basename(path)
    return name.replace(os.sep, "/").encode(errors="replace").decode()


def reason_not_to_share(file: str, folder: str) -> str | None:
    """Raises GitError if git cannot say whether it ignores the file."""
    if not is_in_worktree(file, os.path.realpath(folder)):
        return "it is a link to a file elsewhere, so it is not shared"
    if git.is_ignored(file):
        return "git ignores it, so it is not shared"
    return "its name marks it as personal" if file.casefold().endswith(".local.md") else None


def file_time(path: str) -> str:
    return min(timestamp(datetime.fromtimestamp(max(0, os.path.getmtime(path)), UTC)), timestamp())


class Reader:
    """`stamps` are of all the files that the last source rests on."""

    def __init__(self, location: Location, *, is_for_others: bool = False) -> None:
        self.stamps: Stamps = {}
        self._location = location
        self._is_for_others = is_for_others
        self._links_beside = cache(links_beside)

    def reread(self, source: Source) -> Reading:
        """Raises InvalidInputError, and FileNotFoundError unless a missing file was deleted."""
        path, cleaner = source.path, FieldCleaner("mask")
        self.stamps = stamps_of([path])
        source = source._replace(problem="", awaits_import=False)
        if not os.path.isfile(path):
            is_in_known_folder = not source.is_named and os.path.isdir(os.path.dirname(path))
            if not (source.checkout or is_in_known_folder):
                raise FileNotFoundError(path)
            outdated = source.ids or source.outdated
            return Reading(source._replace(stamps=self.stamps, outdated=outdated), [])
        check_in_worktree(path, source.checkout or None)
        items = [e for e in self.read(path, source.name, source.kind) if isinstance(e, Item)]
        time_of = cache(file_time)
        rules = [as_rule(each, cleaner, time_of(each.file)) for each in items if not each.is_own]
        return Reading(source._replace(stamps=self.stamps, outdated=()), rules)

    def read(self, path: str, name: str, kind: Kind) -> Iterator[Item | Skipped]:
        """Raises InvalidInputError."""
        self.stamps = {}
        text, (folder, base) = self._text(path), os.path.split(path)
        if text.startswith(GENERATED_MARK):
            yield Routine(path, "it is a briefing or a guide that terragraph wrote")
        elif text.lstrip().startswith(markdown_export.HEADING):
            yield from markdown_export.read_markdown(path, text)
        elif base == BRIEFING_FILE:
            yield from read_index(path, name, text)
        elif kind == "decision":
            yield from read_decision(path, name, text)
        elif kind == "note" or (is_note(text) and not kind_by_place(path)):
            if links := self._links_beside(folder):
                self.stamps |= stamps_of([os.path.join(folder, BRIEFING_FILE)])
            yield from read_note(path, name, text, links.get(base))
        else:
            top = self._location.project_folder
            if not (self._location.is_in_project and is_in_worktree(path, top)):
                top = os.path.realpath(folder)
            entries = read_rules(path, name, text, covered_folder(name))
            yield from self._expanded(entries, path, top, {os.path.realpath(path)})

    def _text(self, path: str) -> str:
        self.stamps |= stamps_of([path])
        text = read_text(path, MAX_DOCUMENT_BYTES)
        if "\n>>>>>>> " in text and re.search(_MERGE_CONFLICT, re.sub(r"(?s)```.*?```", "", text)):
            raise InvalidInputError(f"{path} has a merge conflict. Resolve it first.")
        return text

    def _expanded(
        self,
        entries: Iterator[Item | Skipped | Include],
        path: str,
        top: str,
        seen: set[str],
        depth: int = 1,
    ) -> Iterator[Item | Skipped]:
        for entry in entries:
            if not isinstance(entry, Include):
                yield entry
                continue
            beside = os.path.dirname(os.path.realpath(path))
            target = os.path.normpath(os.path.join(beside, os.path.expanduser(entry.target)))
            if reason := self._reason_to_leave(target, top, depth):
                # In a sentence, it may well be a person or a package.
                if entry.is_alone:
                    yield Skipped(entry.place, f"it includes {entry.target}, which {reason}")
            elif (real := os.path.realpath(target)) not in seen:
                seen.add(real)
                text = self._text(target)
                rules = read_rules(
                    target, lasting_name(self._location, target, top), text, by=entry
                )
                yield from self._expanded(rules, target, top, seen, depth + 1)

    def _reason_to_leave(self, target: str, top: str, depth: int) -> str | None:
        """A repository's file must not bring in the user's other files."""
        if not is_in_worktree(target, top):
            return "is outside the project; import that by name"
        name = os.path.basename(target).casefold()
        if not (name.endswith(TEXT_SUFFIXES) or name in ("readme", "contributing")):
            return "is not Markdown or plain text"
        if not os.path.isfile(target):
            self.stamps |= stamps_of([target])
            return "is missing"
        if self._is_for_others and reason_not_to_share(target, top):
            return "is personal or ignored by git, and so is not shared"
        return "is nested too deeply" if depth > _MAX_INCLUDE_DEPTH else None
