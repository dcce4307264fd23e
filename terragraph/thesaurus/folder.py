"""A folder of concept files, compiled into a cache in which a term can be looked up.

Only files that changed are read again, and a query loads only the terms that it could contain,
so neither depends on the size of the role.
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import orjson

from terragraph.disk.cache import Cache, as_list, sealed
from terragraph.disk.documents import read_record
from terragraph.disk.files import (
    Stamp,
    Watch,
    check_in_worktree,
    is_settled,
    opened_input,
    read_limited,
    stamp_of,
)
from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import (
    AUTHORED,
    LEARNED,
    LOGSEQ,
    MARKDOWN_SUFFIXES,
    NO_VAULT,
    OBSIDIAN,
    SUPPLIED,
    TABLE_SUFFIXES,
    Concept,
    ConceptKind,
    NoConceptError,
    Vault,
    name_key,
)
from terragraph.thesaurus.matcher import key_of
from terragraph.thesaurus.stems import root_of
from terragraph.thesaurus.text import ANALYSIS_VERSION, Tokeniser

MAX_FILE_BYTES = 20_000_000
MAX_ENTRIES = 100_000
GATHERED_CACHE_PREFIX = "gathered-"
LEDGER_FILE = ".offered"

# Raise it with any change to how files are read.
_READER_VERSION = "2"
_SKIPPED = ("readme.md", "logseq", "node_modules")
_SUFFIXES = (*MARKDOWN_SUFFIXES, *TABLE_SUFFIXES, "thesaurus.json")
_VAULT_SIGNS = {LOGSEQ: os.path.join("logseq", "config.edn"), OBSIDIAN: ".obsidian"}
_TEMPLATE_SETTINGS = {
    "templates.json": "folder",
    os.path.join("plugins", "templater-obsidian", "data.json"): "templates_folder",
}
_SCHEMA = """
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp BLOB, checksum INTEGER,
    reason BLOB, is_faulty INTEGER);
CREATE TABLE concepts (
    name TEXT, file INTEGER, position INTEGER, compiled BLOB, written BLOB,
    PRIMARY KEY (name, file, position)) WITHOUT ROWID;
CREATE TABLE terms (
    anchor TEXT, key TEXT, name TEXT, weight REAL, file INTEGER,
    PRIMARY KEY (anchor, key, name, weight, file)) WITHOUT ROWID;
CREATE TABLE links (
    key TEXT, name TEXT, file INTEGER, PRIMARY KEY (key, name, file)) WITHOUT ROWID
"""


class Compiled(NamedTuple):
    """A concept as the matcher needs it: its terms and links as keys."""

    name: str
    kind: ConceptKind
    keys: tuple[str, ...]
    link_keys: tuple[str, ...]


class SkippedFile(NamedTuple):
    """A file that gave no concept. `reason` names it. A template, say, is not faulty."""

    file: str
    reason: str
    is_faulty: bool


def distinct_names(concepts: list[Compiled]) -> tuple[str, ...]:
    """A learned concept can have the name of an authored one. The first is kept."""
    if len({concept.kind for concept in concepts}) == 1:
        return tuple(dict.fromkeys([concept.name for concept in concepts]))
    names: dict[str, str] = {}
    for concept in sorted(concepts, key=lambda concept: concept.kind == LEARNED):
        names.setdefault(name_key(concept.name), concept.name)
    return tuple(names.values())


def anchor_of(key: str) -> str:
    """What a term is filed under: the root of its one token, or its first two tokens."""
    return " ".join(key.split(" ", 2)[:2]) if " " in key else root_of(key)


class ConceptFolder:
    def __init__(
        self,
        path: str,
        kind: ConceptKind,
        tokeniser: Tokeniser,
        caches: str | None,
        worktree: str | None = None,
    ) -> None:
        """With a `worktree`, no link may lead out of it."""
        self._worktree = worktree
        self.path = path
        self.kind = kind
        self.has_faults = False
        self._tokeniser = tokeniser
        self._caches = caches
        self._vault = NO_VAULT
        identity = os.fsencode(f"{path}\0{kind}\0{tokeniser.language}")
        prefix = GATHERED_CACHE_PREFIX if kind in (LEARNED, SUPPLIED) else "concepts-"
        name = f"{prefix}{zlib.crc32(identity):08x}.sqlite"
        version = ANALYSIS_VERSION + _READER_VERSION
        self.cache = Cache(caches and os.path.join(caches, name), _SCHEMA, version)

    def key_of(self, term: str) -> str:
        return key_of(self._tokeniser.tokens(term), with_derived_words=self.kind == LEARNED)

    def has_ledger(self) -> bool:
        """Whether a learner has written here. Deleting the folder makes it start afresh."""
        return os.path.exists(self.path + os.sep + LEDGER_FILE)

    def refresh(self, watch: Watch) -> None:
        """Catch up with the files. One that people wrote and that cannot be read is `skipped`.

        Any other raises InvalidInputError, since forgetting a memory must reach all of its words.
        """
        self.cache.follow_file()
        may_be_notes = self.kind == AUTHORED and os.path.isdir(self.path)
        self._vault, top = vault_around(self.path) if may_be_notes else (NO_VAULT, "")
        templates = template_folders(top, watch) if self._vault else set()
        found = {
            os.fsencode(path): watch.note(path)
            for path in _concept_files(self.path, templates, watch, self._worktree)
        }
        known = self.cache.rows("SELECT path, stamp, is_faulty FROM files")
        stamps = {name: stamp for name, stamp, _ in known}
        touched = {name: s for name, s in found.items() if stamps.get(name) != self._marked(s)}
        gone = stamps.keys() - found.keys()
        if touched or gone:
            with self.cache.writing():
                self._compile(touched, gone)
            known = self.cache.rows("SELECT path, stamp, is_faulty FROM files")
        self.has_faults = any(is_faulty for _, _, is_faulty in known)

    def skipped(self) -> list[SkippedFile]:
        sql = "SELECT path, reason, is_faulty FROM files WHERE reason IS NOT NULL ORDER BY path"
        return [
            SkippedFile(os.fsdecode(path), reason.decode(errors="replace"), bool(is_faulty))
            for path, reason, is_faulty in self.cache.rows(sql)
        ]

    def has_concepts(self) -> bool:
        return bool(self.cache.rows("SELECT 1 FROM concepts LIMIT 1"))

    def note_appended(self, path: str, before: bytes, after: bytes, added: list[Concept]) -> None:
        """Take in concepts that were just written to the end of a file, without parsing it."""
        name = os.fsencode(path)
        with self.cache.writing():
            known = self.cache.rows("SELECT checksum FROM files WHERE path = ?", name)
            if (known[0][0] if known else 0) == zlib.crc32(before):
                self._insert(self._register(name, stamp_of(path), after), added, len(before))

    def terms_under(self, anchors: str) -> list[tuple[str, str, str, float]]:
        """Anchor, key, concept and weight of each term filed under a JSON list of anchors."""
        return self.cache.rows(
            "SELECT anchor, terms.key, name, weight "
            "FROM json_each(?) CROSS JOIN terms ON anchor = value",
            anchors,
        )

    def compiled(self, names: list[str]) -> Iterator[tuple[str, Compiled]]:
        sql = "SELECT name, compiled FROM json_each(?) CROSS JOIN concepts ON name = value"
        for name, blob in self.cache.rows(sql, as_list(names)):
            display_name, keys, link_keys = orjson.loads(self.cache.unsealed(blob))
            yield name, Compiled(display_name, self.kind, tuple(keys), tuple(link_keys))

    def has_links(self) -> bool:
        return bool(self.cache.rows("SELECT 1 FROM links LIMIT 1"))

    def linking_to(self, keys: Iterable[str]) -> list[str]:
        rows = self.cache.rows(
            "SELECT name FROM json_each(?) CROSS JOIN links ON links.key = value", as_list(keys)
        )
        return [name for (name,) in rows]

    def concepts(self, name: str | None = None) -> list[Concept]:
        """All concepts as written, or those with one name, in the order of their files."""
        rows = self.cache.rows(
            "SELECT path, written FROM concepts JOIN files ON id = file "
            + ("WHERE name = ? " if name else "")
            + "ORDER BY path, position",
            *([name_key(name)] if name else []),
        )
        return [self._as_written(os.fsdecode(path), blob) for path, blob in rows]

    def _as_written(self, path: str, blob: bytes) -> Concept:
        name, synonyms, links, related, line = orjson.loads(self.cache.unsealed(blob))
        weighted = tuple((term, weight) for term, weight in related)
        return Concept(name, tuple(synonyms), tuple(links), weighted, self.kind, path, line)

    def _compile(self, touched: dict[bytes, Stamp | None], gone: set[bytes]) -> None:
        checksums = dict(self.cache.rows("SELECT path, checksum FROM files"))
        contents, unread = dict[bytes, bytes](), dict[bytes, InvalidInputError]()
        for name in touched:
            try:
                with opened_input(path := os.fsdecode(name)) as file:
                    contents[name] = read_limited(file, path, MAX_FILE_BYTES)
            except InvalidInputError as error:
                unread[name] = error
        changed = {n: data for n, data in contents.items() if checksums.get(n) != self._sum(data)}
        self._drop(gone | changed.keys() | unread.keys())
        # Without a stamp, the next refresh reads the file again and compares the checksum.
        settled = {name: stamp for name, stamp in touched.items() if is_settled(stamp)}
        ids = {name: self._register(name, settled.get(name), contents[name]) for name in contents}
        for name, failure in unread.items():
            if not isinstance(failure.__cause__, FileNotFoundError):
                # The disk's refusal can pass with no change to the file.
                stamp = None if failure.__cause__ else settled.get(name)
                self._skip(self._register(name, stamp, None), failure)
        if changed:
            self._parse({ids[name]: (os.fsdecode(name), data) for name, data in changed.items()})

    def _parse(self, files: dict[int, tuple[str, bytes]]) -> None:
        from terragraph.thesaurus.concept_file import ConceptFileReader

        reader = ConceptFileReader(self.kind, self._vault, self._tokeniser, self._caches)
        with closing(reader):
            for file_id, (path, data) in files.items():
                try:
                    self._insert(file_id, reader.read(data, path))
                except InvalidInputError as error:
                    self._skip(file_id, error)

    def _skip(self, file_id: int, error: InvalidInputError) -> None:
        if self.kind != AUTHORED:
            raise error
        is_faulty = not isinstance(error, NoConceptError) or os.path.isfile(self.path)
        self.cache.rows(
            "UPDATE files SET reason = ?, is_faulty = ? WHERE id = ?",
            *(str(error).encode(errors="replace"), is_faulty, file_id),
        )

    def _marked(self, stamp: Stamp | None) -> bytes:
        """A file reads differently in a vault, so its stamp and its checksum include that."""
        return orjson.dumps((stamp, self._vault))

    def _sum(self, data: bytes) -> int:
        return zlib.crc32(data, zlib.crc32(self._vault.encode()))

    def _register(self, name: bytes, stamp: Stamp | None, data: bytes | None) -> int:
        self.cache.rows(
            "INSERT INTO files (path, stamp, checksum) VALUES (?1, ?2, ?3) "
            "ON CONFLICT (path) DO UPDATE SET stamp = ?2, checksum = ?3",
            *(name, self._marked(stamp), None if data is None else self._sum(data)),
        )
        return int(self.cache.rows("SELECT id FROM files WHERE path = ?", name)[0][0])

    def _drop(self, names: set[bytes]) -> None:
        known = self.cache.rows("SELECT path, id FROM files")
        if ids := [file_id for name, file_id in known if name in names]:
            for column in ("concepts.file", "terms.file", "links.file", "files.id"):
                table = column.partition(".")[0]
                sql = f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))"
                self.cache.rows(sql, as_list(ids))

    def _insert(self, file_id: int, concepts: list[Concept], first_position: int = 0) -> None:
        records, terms, links = [], [], []
        for position, concept in enumerate(concepts, first_position):
            name = name_key(concept.name)
            keys = self._keys(concept.terms)
            link_keys = self._keys(concept.links)
            compiled = sealed(orjson.dumps((concept.name, keys, link_keys)))
            written = sealed(orjson.dumps((*concept[:4], concept.line)))
            records.append((name, file_id, position, compiled, written))
            weighted = [(self.key_of(term), weight) for term, weight in concept.related]
            weighted += [(key, 1.0) for key in keys]
            terms += [
                (anchor_of(key), key, name, weight, file_id) for key, weight in weighted if key
            ]
            links += [(key, name, file_id) for key in link_keys]
        self.cache.write_many("INSERT INTO concepts VALUES (?, ?, ?, ?, ?)", records)
        self.cache.write_many("INSERT OR IGNORE INTO terms VALUES (?, ?, ?, ?, ?)", terms)
        self.cache.write_many("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", links)

    def _keys(self, terms: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.key_of, terms))))


def vault_around(folder: str) -> tuple[Vault, str]:
    """With the vault's top folder. What lies in a hidden folder is no part of a vault."""
    while True:
        for vault, sign in _VAULT_SIGNS.items():
            if os.access(os.path.join(folder, sign), os.F_OK):
                return vault, folder
        folder, name = os.path.split(folder)
        if not name or name[0] == ".":
            return NO_VAULT, ""


def template_folders(vault: str, watch: Watch) -> set[str]:
    folders = set()
    for file, key in _TEMPLATE_SETTINGS.items():
        if watch.note(path := os.path.join(vault, ".obsidian", file)) and os.path.isfile(path):
            folders.add(os.path.normpath(f"{vault}/{read_record(path).get(key) or ''}"))
    return folders


def _concept_files(
    root: str, templates: set[str], watch: Watch, worktree: str | None
) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
        return
    folders, visited, entries_seen = [root], set(), 0
    while folders:
        folder = folders.pop()
        # A symbolic link can lead back to a folder above it.
        if (stamp := watch.note(folder)) is None or stamp in visited:
            continue
        visited.add(stamp)
        with os.scandir(folder) as entries:
            for entry in entries:
                if (entries_seen := entries_seen + 1) > MAX_ENTRIES:
                    raise InvalidInputError(
                        f"{root} holds over {MAX_ENTRIES:,} files. Name the folder of concepts."
                    )
                name = entry.name.casefold()
                if name.startswith(".") or name in _SKIPPED or entry.path in templates:
                    continue
                if entry.is_symlink():
                    check_in_worktree(entry.path, worktree)
                if entry.is_dir():
                    folders.append(entry.path)
                elif name.endswith(_SUFFIXES) and entry.is_file():
                    yield entry.path
