"""Merge a backup's roles, vocabulary, settings and records of use. What is here is never lost."""

import os
import tomllib
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tomlkit

from terragraph.disk.files import Watch, make_private_folder, replacing
from terragraph.formats.backup.archive import FOLLOWING, ROLES, USED, Archive
from terragraph.store.contexts import PAST_FOLDER, SOURCES_FILE
from terragraph.store.projects import SAVED_FOLDER
from terragraph.thesaurus.concept import AUTHORED, Concept, name_key
from terragraph.thesaurus.folder import LEDGER_FILE, ConceptFolder
from terragraph.thesaurus.markdown_reader import read_concepts
from terragraph.thesaurus.markdown_writer import prose_in
from terragraph.thesaurus.vocabulary import Vocabulary, lacking


class FileMerge:
    """`changed` has the files that were written, and `warnings` what could not be merged."""

    def __init__(self, archive: Archive) -> None:
        self.changed: set[str] = set()
        self.warnings: list[str] = []
        self._archive = archive

    def merge(self, part: str, path: str) -> None:
        """Merge one file or folder of the backup into `path`."""
        merger: Callable[[str, bytes, bytes], object] = {
            ROLES: self._merge_written,
            AUTHORED: self._merge_written,
            USED: lambda file, ours, theirs: self._write(file, max(ours, theirs)),
            FOLLOWING: lambda file, ours, theirs: None,
            SOURCES_FILE: lambda file, ours, theirs: None,
            SAVED_FOLDER: self._merge_lines,
            # An empty one has been erased.
            PAST_FOLDER: lambda file, ours, theirs: self._write(file, theirs and ours),
        }.get(part.rpartition("/")[2], self._merge_written)
        for name in self._archive.names(part):
            file = os.path.join(path, *name.removeprefix(part).split("/")[1:])
            if (ours := _content(file)) is None:
                self._write(file, self._archive.read(name))
            elif ours != (theirs := self._archive.read(name)):
                merger(file, ours, theirs)

    def merge_gathered(self, part: str, folder: ConceptFolder) -> None:
        """Merge one role's learned or supplied concepts."""
        if not os.path.isdir(folder.path):
            self.merge(part, folder.path)
            return
        vocabulary = Vocabulary(folder)
        folder.refresh(Watch())
        have, offered = dict[str, list[Concept]](), vocabulary.offered()
        for concept in folder.concepts():
            have.setdefault(name_key(concept.name), []).append(concept)
        new, prose = list[Concept](), list[str]()
        for name in (each for each in self._archive.names(part) if each.endswith(".md")):
            text = self._archive.read(name).decode("utf-8-sig", "replace")
            if text.encode() == _content(os.path.join(folder.path, name.rpartition("/")[2])):
                continue
            notes = prose_in(text)
            for concept in read_concepts(text, name, None):
                known = have.get(name_key(concept.name), [])
                # What is in the ledger here and not in the files was deleted by its owner.
                is_rejected = not known and folder.key_of(concept.name) in offered
                if not is_rejected and (more := _lacking(concept, known)):
                    new.append(more)
                    prose.append(notes(concept.line))
        if new:
            vocabulary.append(new, prose)
            self.changed.add(folder.path)
        for name in self._archive.names(f"{part}/{LEDGER_FILE}"):
            entries = self._archive.read(name).decode(errors="replace").split("\n")
            vocabulary.record_offered(each for each in entries if each and each not in offered)

    def _merge_written(self, file: str, ours: bytes, theirs: bytes) -> None:
        """Concepts of one name add up, so another version of a file can lie beside it."""
        if file.endswith(".toml"):
            self._merge_settings(file, ours, theirs)
        elif not set(theirs.splitlines()) <= set(ours.splitlines()):
            folder, name = os.path.split(file)
            beside = os.path.join(folder, f"restored-{zlib.crc32(theirs):08x}", name)
            if self._write(beside, theirs):
                self.warnings.append(
                    f"{file} differs in the backup, whose version is now {beside}."
                )

    def _merge_settings(self, file: str, ours: bytes, theirs: bytes) -> None:
        try:
            document = tomlkit.parse(ours.decode("utf-8-sig"))
            kept = _add_missing(document, tomllib.loads(theirs.decode("utf-8-sig")))
        except (ValueError, tomlkit.exceptions.TOMLKitError):
            self.warnings.append(
                f"{file}, or the backup's, is not valid TOML. It was left as it is."
            )
            return
        self._write(file, tomlkit.dumps(document).encode())
        if kept:
            self.warnings.append(f"{file} keeps its own {', '.join(kept)}; the backup's differs.")

    def _merge_lines(self, file: str, ours: bytes, theirs: bytes) -> None:
        have = set(ours.splitlines())
        self._write(file, b"\n".join([ours, *(e for e in theirs.splitlines() if e not in have)]))

    def _write(self, file: str, data: bytes) -> bool:
        if _content(file) == data:
            return False
        make_private_folder(os.path.dirname(file))
        with replacing(os.path.realpath(file)) as draft:
            draft.write(data)
        self.changed.add(file)
        return True


def _lacking(concept: Concept, known: list[Concept]) -> Concept | None:
    links = tuple(e for e in concept.links if all(e not in each.links for each in known))
    related = tuple(e for e in concept.related if all(e not in each.related for each in known))
    return lacking(concept._replace(links=links, related=related), known)


def _add_missing(ours: Any, theirs: dict[str, Any]) -> list[str]:
    """Returns the keys for which the two have different values."""
    differing = []
    for key, value in theirs.items():
        if key not in ours:
            ours[key] = value
        elif isinstance(value, dict) and isinstance(ours[key], dict):
            differing += _add_missing(ours[key], value)
        elif ours[key] != value:
            differing.append(key)
    return differing


def _content(file: str) -> bytes | None:
    with suppress(FileNotFoundError), open(file, "rb") as opened:
        return opened.read()
    return None
