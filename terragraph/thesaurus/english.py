"""The table of the shipped role `english`: a vector for each word, and its nearest words.

Two words are associated as strongly as their vectors agree. The weighted sum of a text's vectors
stands for the whole text. roles/english/README.md describes the file.
"""

import os
import sqlite3
import struct
import threading
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from terragraph.disk.cache import as_list, is_sealed
from terragraph.model.errors import StorageError
from terragraph.thesaurus.stems import root_of
from terragraph.thesaurus.text import PART_MARK
from terragraph.thesaurus.vectors import cosines, direction, resized

TABLE_FILE = "table.sqlite"
SIZE = 256
# The length of a word's vector in the table.
LENGTH = 160
ASSOCIATIONS = 12
# A word's weight, its vector, and the rows of its nearest words.
ENTRY = struct.Struct(f"<f{SIZE}s{2 * ASSOCIATIONS}s")
NEAREST = struct.Struct(f"<{ASSOCIATIONS}H")
_UNLISTED_WEIGHT = 0.6
_UNLISTED_STEP = round(LENGTH / SIZE**0.5)
_AS_SIGNS = bytes([_UNLISTED_STEP, 256 - _UNLISTED_STEP] * 128)
_MAX_REMEMBERED_WORDS = 100_000
# Ids have 16 bits.
_MAX_WORDS, _CHECKED_AT_ONCE = 2**16, 2**12


class Word(NamedTuple):
    """A word that the table lacks has no `spelling`, and a vector that is near only to itself."""

    spelling: str
    weight: float
    vector: bytes
    nearest: bytes = b""


class Table:
    """Raises StorageError if the file is missing or damaged."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, TABLE_FILE)
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._words: dict[str, Word | None] = {}

    def words(self, tokens: Iterable[str]) -> Mapping[str, Word]:
        """Each of the tokens, listed or not."""
        return {token: word or _unlisted(token) for token, word in self._looked_up(tokens).items()}

    def weight_of(self, tokens: Iterable[str]) -> float:
        """How much the tokens say together. Unlike `words`, it makes no vector."""
        words = self._looked_up(tokens).values()
        return sum(word.weight if word else _UNLISTED_WEIGHT for word in words)

    def vectors(self, tokens: Iterable[str]) -> dict[str, bytes]:
        """Of those tokens that it lists."""
        return {token: word.vector for token, word in self._looked_up(tokens).items() if word}

    def placed(self, token: str, context: bytes) -> bytes:
        """The vector of an unlisted word that occurs in texts like `context`."""
        own = _unlisted(token).vector
        return resized(direction([own, resized(context, LENGTH)], [1, 1], SIZE), LENGTH)

    def direction_of(self, tokens: Iterable[str]) -> bytes:
        """The vector of a text with these distinct content words."""
        words = self.words(tokens).values()
        return direction([each.vector for each in words], [each.weight for each in words], SIZE)

    def associations(self, token: str) -> list[tuple[str, str, float]]:
        """The token, spelling and strength of the words nearest to this one, strongest first."""
        word = self.words([token])[token]
        found = self._rows("id", NEAREST.unpack(word.nearest)) if word.nearest else []
        vectors = b"".join(ENTRY.unpack_from(entry)[1] for _, _, entry in found)
        strengths = cosines(word.vector, vectors, SIZE)[0]
        return [(row[0], row[1], strength) for row, strength in zip(found, strengths, strict=True)]

    def check(self) -> None:
        """Reads all of it."""
        for start in range(0, _MAX_WORDS, _CHECKED_AT_ONCE):
            self._rows("id", range(start, start + _CHECKED_AT_ONCE))

    def _looked_up(self, tokens: Iterable[str]) -> dict[str, Word | None]:
        if len(known := self._words) > _MAX_REMEMBERED_WORDS:
            known = self._words = {}
        plain = {token: token.removesuffix(PART_MARK) for token in tokens}
        if missing := dict[str, Word | None].fromkeys({*plain.values()}.difference(known)):
            for token, spelling, entry in self._rows("token", missing):
                missing[token] = Word(spelling, *ENTRY.unpack_from(entry))
            known.update(missing)
        return {token: known[key] for token, key in plain.items()}

    def _rows(self, column: str, values: Iterable[object]) -> list[Any]:
        sql = "SELECT token, spelling, entry FROM json_each(?) CROSS JOIN words "
        sql += f"ON words.{column} = value"
        try:
            with self._lock:
                found = self._connect().execute(sql, [as_list(values)]).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self._unusable(str(error)) from error
        if not all(is_sealed(entry) for _, _, entry in found):
            raise self._unusable("a checksum is wrong")
        return found

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            escaped = "".join(f"%{byte:02x}" for byte in os.fsencode(self._path))
            address = f"file:{escaped}?mode=ro&immutable=1"
            self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        return self._connection

    def _unusable(self, cause: str) -> StorageError:
        return StorageError(
            f"The table of the role 'english', {self._path}, is missing or damaged: {cause}. "
            "Install terragraph again; your memories are unharmed."
        )


@lru_cache(_MAX_REMEMBERED_WORDS)
def _unlisted(token: str) -> Word:
    from hashlib import shake_128

    noise = shake_128(root_of(token).encode(errors="replace")).digest(SIZE)
    return Word("", _UNLISTED_WEIGHT, noise.translate(_AS_SIGNS))


@cache
def table_in(folder: str) -> Table:
    return Table(folder)
