"""What a search needs of one context, in memory. It never changes, so any request can read it."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import orjson
from pyroaring import BitMap

from terragraph.disk.cache import as_list
from terragraph.disk.files import Stamp, Watch
from terragraph.graph import facets
from terragraph.graph.index import Index, State, reading
from terragraph.graph.postings import union
from terragraph.thesaurus.concept import SOFTWARE, ConceptKind, name_key
from terragraph.thesaurus.folder import ConceptFolder, anchor_of
from terragraph.thesaurus.matcher import Matcher, key_of
from terragraph.thesaurus.role_finder import shipped_roles_folder
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import tokeniser_for

# Every change has the digest made again, so a larger context is read from its files.
MAX_EVENTS, MAX_FOLDER_BYTES = 2_000, 2_000_000
_BYTES_PER_ENTRY = 42


class Contents(NamedTuple):
    """`words` has the serialized rows of each token, family of tokens and shipped phrase."""

    words: dict[str, bytes]
    facets: dict[str, BitMap]
    ids: frozenset[str]


class Concepts(NamedTuple):
    """A folder's terms by their anchor, its concepts by their name, and the names by their links.

    The values are JSON, and interned: most contexts learn the same words.
    """

    terms: dict[str, str]
    compiled: dict[str, str]
    linking: dict[str, list[str]]


class Folder(NamedTuple):
    """Without `concepts`, it must be opened."""

    path: str
    kind: ConceptKind
    concepts: Concepts | None


class Rows(NamedTuple):
    """One version of an index. Without `contents`, it must be opened."""

    birth: int
    version: int
    state: State
    all: BitMap
    lengths: list[tuple[float, BitMap]]
    contents: Contents | None


class Digest(NamedTuple):
    """`place` is the mirror's cursor and role version. A context with no log has no `rows`.

    `stamps` show what another process has changed in the mirror.
    """

    place: tuple[str, str]
    rows: Rows | None
    folders: list[Folder]
    stamps: dict[str, Stamp | None]

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        parts = [self.rows and self.rows.contents, *(each.concepts for each in self.folders)]
        return _BYTES_PER_ENTRY * sum(len(table) for part in parts if part for table in part)


def rows_of(index: Index, *, in_full: bool) -> Rows:
    with reading([index]):
        assert index.version
        is_small = in_full and index.state.events_read <= MAX_EVENTS
        # The index goes on to change the lists of its own state.
        state = State._make(list(e) if isinstance(e, list) else e for e in index.state)
        return Rows(
            index.birth,
            index.version[1],
            state,
            index.postings.facet(facets.ALL),
            index.postings.lengths(DEFAULT_LANGUAGE),
            _contents(index) if is_small else None,
        )


def _contents(index: Index) -> Contents:
    words = index.postings.every_token(DEFAULT_LANGUAGE)
    families = defaultdict(list)
    for token, rows in words.items():
        families[key_of([token], with_derived_words=True)].append(rows)
    words |= {key: union(members) for key, members in families.items()}
    matcher, tokeniser = _phrase_matcher(), tokeniser_for(DEFAULT_LANGUAGE)
    for row, text in index.records.texts(index.postings.facet(facets.ALL)):
        for phrase in matcher.keys_in(tokeniser.joined_tokens(text)):
            words.setdefault(phrase, BitMap()).add(row)
    blobs = {sys.intern(key): rows.serialize() for key, rows in words.items()}
    distinct = {blob: blob for blob in blobs.values()}
    return Contents(
        {key: distinct[blob] for key, blob in blobs.items()},
        index.postings.facets_starting(""),
        frozenset(index.records.ids_at(range(index.state.events_read + 1))),
    )


@cache
def shipped_phrases() -> frozenset[str]:
    """Most questions lead to some, and matching one late would mean opening most indexes."""
    path = os.path.join(shipped_roles_folder(), SOFTWARE)
    folder = ConceptFolder(path, SOFTWARE, tokeniser_for(DEFAULT_LANGUAGE), None)
    folder.refresh(Watch())
    keys = [folder.key_of(term) for concept in folder.concepts() for term in concept.terms]
    folder.cache.close()
    return frozenset(key for key in keys if " " in key)


@cache
def _phrase_matcher() -> Matcher:
    return Matcher(shipped_phrases())


def is_left_out(key: str) -> bool:
    """Whether a digest's `words` cannot tell which rows hold it."""
    return " " in key and key not in shipped_phrases()


def folder_of(folder: ConceptFolder, *, in_full: bool) -> Folder:
    with folder.cache.reading():
        is_small = in_full and not folder.has_faults and folder.cache.size() <= MAX_FOLDER_BYTES
        return Folder(folder.path, folder.kind, _concepts(folder) if is_small else None)


def _concepts(folder: ConceptFolder) -> Concepts:
    written = folder.concepts()
    compiled = list(folder.compiled(list({name_key(each.name) for each in written})))
    keys = {key for _, concept in compiled for key in concept.keys}
    keys.update(folder.key_of(term) for each in written for term, _ in each.related)
    terms = folder.terms_under(as_list(set(map(anchor_of, keys))))
    linking = defaultdict(list)
    for name, concept in compiled:
        for key in concept.link_keys:
            linking[key].append(name)
    return Concepts(
        _as_json((term[0], term) for term in terms),
        _as_json((name, (each.name, each.keys, each.link_keys)) for name, each in compiled),
        dict(linking),
    )


def _as_json(entries: Iterable[tuple[str, object]]) -> dict[str, str]:
    grouped = defaultdict(list)
    for key, value in entries:
        grouped[key].append(value)
    return {sys.intern(k): sys.intern(orjson.dumps(each).decode()) for k, each in grouped.items()}
