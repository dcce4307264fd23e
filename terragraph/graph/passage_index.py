"""The tokens and vectors of each memory's passages, kept for the roles that extend `english`.

A row's text never changes, so each is filed once, and only ever removed.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias

import orjson
from pyroaring import BitMap

from terragraph.disk.cache import Cache, as_list, sealed
from terragraph.graph import facets
from terragraph.graph.postings import Postings
from terragraph.graph.records import Records
from terragraph.model.memory import Memory
from terragraph.model.passages import Passage, passages_of
from terragraph.model.text import HEADING_DIVIDER

# `parts` is empty where the vectors are the model's, which go with the parts filed for the table.
SCHEMA = """
CREATE TABLE by_table (row INTEGER PRIMARY KEY, vectors BLOB, parts BLOB);
CREATE TABLE by_model (row INTEGER PRIMARY KEY, vectors BLOB, parts BLOB)
"""
BY_TABLE, BY_MODEL = "by_table", "by_model"
# A text's vector and, for the table, its tokens.
Description: TypeAlias = tuple[bytes, str | None]


class Part(NamedTuple):
    """A passage as it is matched. `tokens` are joined by spaces."""

    tokens: str
    passage: Passage


def text_of(memory: Memory, passage: Passage) -> str:
    """With the memory's searchable fields. The nearest heading names its subject, and is first."""
    if memory.title:
        headings = reversed(memory.title.split(HEADING_DIVIDER))
        memory = memory._replace(title=HEADING_DIVIDER.join(headings))
    about = memory.searchable_text.removesuffix(memory.content)
    return about + passage._replace(leads=passage.leads[::-1]).read_from(memory.content)


class PassageIndex:
    def __init__(self, cache: Cache, records: Records, postings: Postings) -> None:
        self._cache = cache
        self._records = records
        self._postings = postings

    def last_row(self, source: str) -> int:
        return int(self._cache.rows(f"SELECT max(row) FROM {source}")[0][0] or 0)

    def unfiled(self, source: str) -> BitMap:
        rows = self._postings.facet(facets.ALL)
        return rows[rows.rank(self.last_row(source)) :]

    def file(
        self,
        source: str,
        rows: BitMap,
        describe: Callable[[list[str]], Iterable[Description]],
    ) -> None:
        """Inside a transaction."""
        memories = self._records.at(rows)
        cut = {row: passages_of(memory.content) for row, memory in memories.items()}
        texts = [text_of(memories[row], each) for row in cut for each in cut[row]]
        described, entries = iter(describe(texts)), []
        for row, passages in cut.items():
            vectors, tokens = zip(*islice(described, len(passages)), strict=True)
            parts = [(e, *at) for e, at in zip(tokens, passages, strict=True) if e is not None]
            entries.append((row, sealed(b"".join(vectors)), sealed(orjson.dumps(parts))))
        self._cache.write_many(f"INSERT OR REPLACE INTO {source} VALUES (?, ?, ?)", entries)

    def remove(self, rows: Iterable[int]) -> None:
        wanted = as_list(rows)
        for source in (BY_TABLE, BY_MODEL):
            sql = f"DELETE FROM {source} WHERE row IN (SELECT value FROM json_each(?))"
            self._cache.rows(sql, wanted)

    def vectors(
        self, source: str, rows: Iterable[int] | None = None
    ) -> Iterator[tuple[int, bytes]]:
        """Those of each row's passages, end to end."""
        if rows is None:
            found = self._cache.rows(f"SELECT row, vectors FROM {source}")
        else:
            sql = f"SELECT row, vectors FROM json_each(?) CROSS JOIN {source} ON row = value"
            found = self._cache.rows(sql, as_list(rows))
        return ((row, self._cache.unsealed(blob)) for row, blob in found)

    def parts(self, rows: Iterable[int]) -> Iterator[tuple[int, list[Part]]]:
        sql = f"SELECT row, parts FROM json_each(?) CROSS JOIN {BY_TABLE} ON row = value"
        for row, blob in self._cache.rows(sql, as_list(rows)):
            stored = orjson.loads(self._cache.unsealed(blob))
            yield (
                row,
                [
                    Part(tokens, Passage(start, end, tuple(map(tuple, leads))))
                    for tokens, start, end, leads in stored
                ],
            )
