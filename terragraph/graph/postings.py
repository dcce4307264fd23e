"""Which rows hold a token, a term or a facet, as compressed bitmaps.

Tokens are filed for each language and no role, so a role's edit changes nothing here: the rows
of a concept are the union of those of its terms. A phrase is matched against just the rows that
hold all of its tokens, and the result is kept.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from pyroaring import BitMap

from terragraph.disk.cache import Cache, as_list, sealed
from terragraph.graph import facets
from terragraph.graph.records import Records
from terragraph.model.memory import Memory
from terragraph.thesaurus.matcher import Matcher, is_family
from terragraph.thesaurus.text import Tokeniser, tokeniser_for

SCHEMA = """
CREATE TABLE postings (
    space TEXT, key TEXT, block INTEGER, rows BLOB, UNIQUE (space, key, block));
CREATE TABLE phrases (
    space TEXT, key TEXT, checked_up_to INTEGER, rows BLOB, UNIQUE (space, key))
"""
# A bitmap is stored in blocks, so that a write touches kilobytes however large the store is.
BLOCK_ROWS = 1 << 16
_LENGTH_PREFIX = " length:"
_LENGTH_STEPS_PER_DOUBLING = 4
_SHORTEST_LENGTH = 4
_SLOW_AFTER_ROWS = 24
_MAX_REMEMBERED_KEYS = 200_000
_BYTES_PER_KEY, _ROWS_PER_BYTE = 400, 100


def union(bitmaps: list[BitMap]) -> BitMap:
    """May be one of the bitmaps itself, so it must not be changed."""
    return bitmaps[0] if len(bitmaps) == 1 else BitMap.union(BitMap(), *bitmaps)


@cache
def _length_key(distinct_tokens: int) -> str:
    step = round(math.log2(distinct_tokens + _SHORTEST_LENGTH) * _LENGTH_STEPS_PER_DOUBLING)
    return f"{_LENGTH_PREFIX}{step:03}"


class Postings:
    def __init__(self, cache: Cache, records: Records) -> None:
        self._cache = cache
        self._records = records
        self._remembered: dict[tuple[str, str], BitMap] = {}
        self.unsaved_phrases: dict[tuple[str, str], tuple[int, BitMap]] = {}

    def forget_reads(self) -> None:
        self._remembered.clear()
        self.unsaved_phrases.clear()

    def bytes_remembered(self, rows: int) -> int:
        """Roughly, in an index of so many rows."""
        return len(self._remembered) * (_BYTES_PER_KEY + rows // _ROWS_PER_BYTE)

    def every_token(self, language: str) -> dict[str, BitMap]:
        found = self._starting(language, "")
        return {key: found[key] for key in found if not key.startswith(_LENGTH_PREFIX)}

    def facet(self, name: str) -> BitMap:
        return self._rows(facets.SPACE, name)

    def facets_starting(self, prefix: str) -> dict[str, BitMap]:
        return self._starting(facets.SPACE, prefix)

    def days(self, prefix: str, first: str, last: str) -> BitMap:
        """The rows whose facet is a day from `first` to `last`."""
        sql = "SELECT rows FROM postings WHERE space = ? AND key BETWEEN ? AND ?"
        found = self._cache.rows(sql, facets.SPACE, prefix + first, prefix + last)
        return union([self._bitmap(blob) for (blob,) in found])

    def lengths(self, language: str) -> list[tuple[float, BitMap]]:
        """Rows by their rough count of distinct tokens, shortest first."""
        steps = self._starting(language, _LENGTH_PREFIX)
        return [(2 ** (int(s) / _LENGTH_STEPS_PER_DOUBLING), steps[s]) for s in sorted(steps)]

    def holding(self, keys: Iterable[str], tokeniser: Tokeniser) -> BitMap:
        """The rows in which the matcher finds any of the terms. The caller must not change it."""
        keys = list(keys)
        self.match_phrases(keys, tokeniser)
        return union([self._rows(tokeniser.language, key) for key in keys])

    def filed(self, language: str, tokens: Iterable[str]) -> list[str]:
        """Those of the tokens that some memory has."""
        found = self._cache.rows(
            "SELECT value FROM json_each(?) CROSS JOIN postings "
            "ON space = ? AND postings.key = value",
            *(as_list(tokens), language),
        )
        return [token for (token,) in found]

    def wordings_of(self, family: str, tokeniser: Tokeniser, without: BitMap) -> list[str]:
        """How memories other than those rows spell each word that a key stands for."""
        if is_family(family):
            keys = [family[:-1] + end for end in self._starting(tokeniser.language, family[:-1])]
        else:
            keys = [family]
        wordings = []
        for key in keys:
            if rows := self.holding([key], tokeniser) - without:
                text = self._records.at([rows.min()])[rows.min()].searchable_text
                start, end, _ = Matcher([key]).matches(tokeniser.tokens(text))[0]
                places = tokeniser.spans(text)
                wordings.append(" ".join(text[places[start][0] : places[end - 1][1]].split()))
        return wordings

    def prepare_phrases(self, keys: Iterable[str], tokeniser: Tokeniser) -> None:
        """Match and save now the phrases that would keep a query waiting."""
        phrases = (key for key in keys if " " in key)
        space = tokeniser.language
        slow = [key for key in phrases if len(self._candidates(space, key)) > _SLOW_AFTER_ROWS]
        self.match_phrases(slow, tokeniser)
        self.save_phrases()

    def match_phrases(self, keys: Iterable[str], tokeniser: Tokeniser) -> None:
        """Work out the rows of all the phrases among the keys, reading each memory once."""
        space = tokeniser.language
        if len(self._remembered) > _MAX_REMEMBERED_KEYS:
            self._remembered.clear()
        phrases = {key for key in keys if " " in key and (space, key) not in self._remembered}
        if not phrases:
            return
        kept = self._kept_phrases(space, phrases)
        found, to_check, costly = {}, BitMap(), {}
        for phrase in phrases:
            candidates = self._candidates(space, phrase)
            checked_up_to, rows = kept.get(phrase, (0, BitMap()))
            found[phrase] = rows & candidates
            candidates.remove_range(0, checked_up_to + 1)
            to_check |= candidates
            if len(candidates) > _SLOW_AFTER_ROWS:
                costly[phrase] = candidates.max()
        matcher = Matcher(phrases)
        for row, text in self._records.texts(to_check):
            for phrase in matcher.keys_in(tokeniser.joined_tokens(text)):
                found[phrase].add(row)
        self._remembered.update({(space, phrase): rows for phrase, rows in found.items()})
        self.unsaved_phrases.update({(space, key): (costly[key], found[key]) for key in costly})

    def save_phrases(self) -> None:
        self._cache.write_many(
            "INSERT OR REPLACE INTO phrases VALUES (?, ?, ?, ?)",
            (
                (space, key, checked_up_to, sealed(rows.serialize()))
                for (space, key), (checked_up_to, rows) in self.unsaved_phrases.items()
            ),
        )
        self.unsaved_phrases.clear()

    def drop_phrases_only_in(self, rows: BitMap) -> None:
        """Drop the kept phrases that no other row holds, since their keys spell out words."""
        kept = self._cache.rows("SELECT rowid, rows FROM phrases")
        unheld = [(rowid,) for rowid, blob in kept if self._bitmap(blob).issubset(rows)]
        self._cache.write_many("DELETE FROM phrases WHERE rowid = ?", unheld)

    def change(
        self, space: str, removed: list[tuple[int, Memory]], added: list[tuple[int, Memory]]
    ) -> None:
        leaving, joining = _by_block(space, removed), _by_block(space, added)
        for block in leaving.keys() | joining.keys():
            keys = sorted(leaving[block].keys() | joining[block].keys())
            stored = self._cache.rows(
                "SELECT value, rows FROM json_each(?) CROSS JOIN postings "
                "ON space = ? AND postings.key = value AND block = ?",
                *(as_list(keys), space, block),
            )
            bitmaps = defaultdict(BitMap, {key: self._bitmap(blob) for key, blob in stored})
            for key, rows in leaving[block].items():
                bitmaps[key] -= BitMap(rows)
            for key, rows in joining[block].items():
                bitmaps[key].update(rows)
                bitmaps[key].run_optimize()
            self._cache.write_many(
                "INSERT INTO postings VALUES (?1, ?2, ?3, ?4) "
                "ON CONFLICT (space, key, block) DO UPDATE SET rows = ?4",
                ((space, k, block, sealed(bitmaps[k].serialize())) for k in keys if bitmaps[k]),
            )
            self._cache.write_many(
                "DELETE FROM postings WHERE space = ? AND key = ? AND block = ?",
                ((space, key, block) for key in keys if not bitmaps[key]),
            )

    def _rows(self, space: str, key: str) -> BitMap:
        if (rows := self._remembered.get((space, key))) is None:
            if space != facets.SPACE and is_family(key):
                forms = self._starting(space, key[:-1])
                self._remembered.update({(space, key[:-1] + end): forms[end] for end in forms})
                rows = union(list(forms.values()))
            else:
                sql = "SELECT rows FROM postings WHERE space = ? AND key = ?"
                rows = union([self._bitmap(blob) for (blob,) in self._cache.rows(sql, space, key)])
            self._remembered[space, key] = rows
        return rows

    def _starting(self, space: str, prefix: str) -> dict[str, BitMap]:
        """The rows of each key that has the prefix, by the rest of the key."""
        blocks = defaultdict(list)
        for key, blob in self._cache.rows(
            "SELECT key, rows FROM postings WHERE space = ? AND key >= ? AND key < ?",
            *(space, prefix, prefix + "\U0010ffff"),
        ):
            blocks[key[len(prefix) :]].append(self._bitmap(blob))
        return {rest: union(bitmaps) for rest, bitmaps in blocks.items()}

    def _candidates(self, space: str, phrase: str) -> BitMap:
        first, *others = phrase.split(" ")
        rows = self._rows(space, first)
        for token in others:
            rows = rows & self._rows(space, token) if rows else BitMap()
        return rows

    def _kept_phrases(self, space: str, phrases: set[str]) -> dict[str, tuple[int, BitMap]]:
        stored = self._cache.rows(
            "SELECT value, checked_up_to, rows FROM json_each(?) CROSS JOIN phrases "
            "ON space = ? AND phrases.key = value",
            *(as_list(phrases), space),
        )
        return {key: (checked_up_to, self._bitmap(blob)) for key, checked_up_to, blob in stored}

    def _bitmap(self, blob: bytes) -> BitMap:
        return BitMap.deserialize(self._cache.unsealed(blob))


def _by_block(space: str, rows: list[tuple[int, Memory]]) -> dict[int, dict[str, list[int]]]:
    blocks: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    if space == facets.SPACE:
        # Memories that arrive together mostly have the same facets.
        alike: dict[tuple[int, tuple[str, ...]], list[int]] = defaultdict(list)
        for row, memory in rows:
            alike[row // BLOCK_ROWS, tuple(facets.facets_of(memory))].append(row)
        for (number, keys), members in alike.items():
            for key in keys:
                blocks[number][key] += members
        return blocks
    distinct_tokens = tokeniser_for(space).distinct_tokens
    for row, memory in rows:
        block, tokens = blocks[row // BLOCK_ROWS], distinct_tokens(memory.searchable_text)
        block[_length_key(len(tokens))].append(row)
        for token in tokens:
            block[token].append(row)
    return blocks
