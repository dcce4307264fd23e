"""A folder of concept files, compiled into a cache in which a term can be looked up.

Only files that changed are read again, and a query loads only the terms that it could contain,
so neither depends on the size of the role.
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from terragraph.disk.cache import Cache, as_list, sealed
from terragraph.disk.files import (
    Stamp,
    Watch,
    check_in_worktree,
    decoded,
    is_settled,
    opened_input,
    read_limited,
    stamp_of,
)
from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import (
    AUTHORED,
    LEARNED,
    SOFTWARE,
    SUPPLIED,
    Concept,
    ConceptKind,
    name_key,
)
from terragraph.thesaurus.matcher import key_of
from terragraph.thesaurus.stems import root_of
from terragraph.thesaurus.terraphim import read_thesaurus
from terragraph.thesaurus.text import ANALYSIS_VERSION, Tokeniser

MAX_FILE_BYTES = 20_000_000
MAX_ENTRIES = 100_000
GATHERED_CACHE_PREFIX = "gathered-"
LEDGER_FILE = ".offered"
# Holds the concepts that a server's context carries. Its name is no term.
CARRIED_FILE = "@carried.md"

_SKIPPED = ("readme.md", "logseq", "node_modules")
_SCHEMA = """
CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp BLOB, checksum INTEGER);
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
        self._tokeniser = tokeniser
        identity = os.fsencode(f"{path}\0{kind}\0{tokeniser.language}")
        prefix = GATHERED_CACHE_PREFIX if kind in (LEARNED, SUPPLIED) else "concepts-"
        name = f"{prefix}{zlib.crc32(identity):08x}.sqlite"
        self.cache = Cache(caches and os.path.join(caches, name), _SCHEMA, ANALYSIS_VERSION)

    def key_of(self, term: str) -> str:
        return key_of(self._tokeniser.tokens(term), with_derived_words=self.kind == LEARNED)

    def has_ledger(self) -> bool:
        """Whether a learner has written here. Deleting the folder makes it start afresh."""
        return os.path.exists(self.path + os.sep + LEDGER_FILE)

    def refresh(self, watch: Watch) -> None:
        """Catch up with the files. Raises InvalidInputError for one that cannot be read."""
        self.cache.follow_file()
        found = {
            os.fsencode(path): watch.note(path)
            for path in _concept_files(self.path, watch, self._worktree)
        }
        known = dict(self.cache.rows("SELECT path, stamp FROM files"))
        touched = [path for path, stamp in found.items() if known.get(path) != orjson.dumps(stamp)]
        gone = known.keys() - found.keys()
        if not (touched or gone):
            return
        with self.cache.writing():
            checksums = dict(self.cache.rows("SELECT path, checksum FROM files"))
            contents = {name: data for name in touched if (data := _content_of(name)) is not None}
            changed = {n for n, data in contents.items() if checksums.get(n) != zlib.crc32(data)}
            self._drop(changed | gone | (set(touched) - contents.keys()))
            for name, data in contents.items():
                # Without a stamp, the next refresh compares the checksum.
                file_id = self._register(
                    name, found[name] if is_settled(found[name]) else None, data
                )
                if name in changed:
                    path = os.fsdecode(name)
                    self._insert(file_id, self._parse(decoded(data, path), path))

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

    def _parse(self, text: str, path: str) -> list[Concept]:
        stem, suffix = os.path.splitext(os.path.basename(path))
        if suffix.casefold() == ".json":
            return read_thesaurus(text, path)
        from terragraph.thesaurus.markdown_reader import read_concepts

        is_named_by_hand = self.kind in (AUTHORED, SOFTWARE) and stem + suffix != CARRIED_FILE
        stem = stem.encode(errors="replace").decode()
        return read_concepts(text, path, stem if is_named_by_hand else None)

    def _register(self, name: bytes, stamp: Stamp | None, data: bytes) -> int:
        self.cache.rows(
            "INSERT INTO files (path, stamp, checksum) VALUES (?1, ?2, ?3) "
            "ON CONFLICT (path) DO UPDATE SET stamp = ?2, checksum = ?3",
            *(name, orjson.dumps(stamp), zlib.crc32(data)),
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


def _content_of(name: bytes) -> bytes | None:
    """None if the file has gone since it was listed."""
    try:
        with opened_input(path := os.fsdecode(name)) as file:
            return read_limited(file, path, MAX_FILE_BYTES)
    except InvalidInputError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return None
        raise


def _concept_files(root: str, watch: Watch, worktree: str | None) -> Iterator[str]:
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
                if name.startswith(".") or name in _SKIPPED:
                    continue
                if entry.is_symlink():
                    check_in_worktree(entry.path, worktree)
                if entry.is_dir():
                    folders.append(entry.path)
                elif name.endswith((".md", ".markdown", "thesaurus.json")) and entry.is_file():
                    yield entry.path
