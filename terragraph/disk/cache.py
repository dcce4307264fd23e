"""A SQLite file that holds nothing which cannot be derived again."""

import os
import sqlite3
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, TypeGuard

import orjson

from terragraph.disk.files import (
    DRAFT_SUFFIX,
    close_when_idle,
    remove_file,
    replace_file,
    stamp_of,
    touch_private,
)
from terragraph.model.errors import StorageError

_BUSY_WAIT_SECONDS = 300
_PAGE_BYTES = 4_096
_READING_KILOBYTES, _WRITING_KILOBYTES = 8_000, 128_000
# SQLite quotes a damaged schema in its message, which may then be no UTF-8.
_FAILURES = (sqlite3.DatabaseError, UnicodeDecodeError)
_UNWRITABLE = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}


class CacheResetError(Exception):
    """A cache proved unusable and has been emptied. The work that was using it must start over."""


def sealed(data: bytes) -> bytes:
    """`data` with a checksum, since SQLite does not notice a damaged value."""
    return data + zlib.crc32(data).to_bytes(4)


def is_sealed(blob: object) -> TypeGuard[bytes]:
    return isinstance(blob, bytes) and zlib.crc32(blob[:-4]).to_bytes(4) == blob[-4:]


def as_list(values: Iterable[object]) -> str:
    """Any number of values as one parameter, for `json_each`."""
    return orjson.dumps(list(values)).decode()


class Cache:
    """Falls back to memory where the file cannot be written, and is deleted when damaged.

    Either way the call that found out raises CacheResetError, and `epoch` advances.
    """

    def __init__(self, path: str | None, schema: str, version: str = "") -> None:
        self.path = self._intended_path = path
        self.epoch = 0
        self._schema = schema
        self._version = zlib.crc32((schema + version).encode()) >> 1 or 1
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._streams: set[sqlite3.Cursor] = set()
        # Tells the file that was let go from a new one in its place.
        self._mark: int | None = None

    def rows(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._connect().execute(sql, values).fetchall()
        except _FAILURES as error:
            self._recover(error)

    def stream(self, sql: str, *values: object) -> Generator[Any, None, None]:
        try:
            self._streams.add(cursor := self._connect().execute(sql, values))
            try:
                yield from iter(cursor.fetchone, None)
            finally:
                self._streams.discard(cursor)
        except _FAILURES as error:
            self._recover(error)

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._connect().executemany(sql, rows)
        except _FAILURES as error:
            self._recover(error)

    def unsealed(self, blob: object) -> bytes:
        return blob[:-4] if is_sealed(blob) else self.fail()

    def size(self) -> int:
        """In bytes."""
        return int(self.rows("PRAGMA page_count")[0][0]) * _PAGE_BYTES

    def is_sound(self) -> bool:
        return self.rows("PRAGMA integrity_check(1)") == [("ok",)]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """See one version of the file throughout."""
        self.rows("BEGIN")
        try:
            yield
        finally:
            self.end_transaction()

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.rows("BEGIN IMMEDIATE")
        try:
            self.rows(f"PRAGMA cache_size = -{_WRITING_KILOBYTES}")
            yield
            self.rows("COMMIT")
            self.rows(f"PRAGMA cache_size = -{_READING_KILOBYTES}")
        finally:
            self.end_transaction()

    def end_transaction(self) -> None:
        if self._connection and self._connection.in_transaction:
            self._connection.rollback()

    def rest(self) -> None:
        """Stay open, but hold no lock and no pages."""
        self.end_transaction()
        if self._connection:
            self._connection.execute("PRAGMA shrink_memory")

    def wipe_leftovers(self) -> None:
        """Write the file afresh: moving rows between pages can leave copies of deleted ones."""
        if self.path:
            draft = self.path + DRAFT_SUFFIX
            remove_file(draft)
            touch_private(draft)
            self.rows("VACUUM INTO ?", draft)
            self.close()
            try:
                replace_file(draft, self.path)
            except PermissionError:
                # In place it takes more memory, but works while another program has the file open.
                remove_file(draft)
                self.rows("VACUUM")
        else:
            self._remove_file()

    def follow_file(self) -> None:
        """Let go of a file that has since been deleted, replaced or cut short."""
        is_known = self._connection or self._mark is not None
        if self.path and is_known and self._file_inode() != self._inode:
            self.close()

    def _let_go(self) -> None:
        """Close the file until it is next used, and keep what was read from it."""
        if self._connection and not (self._connection.in_transaction or self._streams):
            self._connection.close()
            self._connection = None
        elif self._connection:
            close_when_idle(self._let_go)

    def close(self) -> None:
        # SQLite keeps the file open for as long as any cursor is.
        while self._streams:
            self._streams.pop().close()
        if self._connection:
            self._connection.close()
        self._connection = self._mark = None
        self.epoch += 1

    def discard(self) -> None:
        self.close()
        self._remove_file()

    def _remove_file(self) -> None:
        """Also one that was left for memory on a full disk, since it can hold erased text."""
        try:
            for suffix in ("-journal", "") if self._intended_path else ():
                remove_file(f"{self._intended_path}{suffix}")
        except OSError:
            self.path = None

    def fail(self) -> NoReturn:
        self.discard()
        raise CacheResetError

    def _recover(self, error: Exception) -> NoReturn:
        if isinstance(error, sqlite3.ProgrammingError):
            raise error
        code = getattr(error, "sqlite_errorcode", 0)
        if code & 0xFF == sqlite3.SQLITE_BUSY:
            raise StorageError(
                f"Another process keeps {self.path} busy. Let it finish or stop it, then try again."
            ) from error
        if code == sqlite3.SQLITE_READONLY_DBMOVED:
            self.close()
        elif code & 0xFF in _UNWRITABLE:
            self.close()
            self.path = None
        else:
            self.discard()
        raise CacheResetError from error

    def _file_inode(self) -> int | None:
        """None if it is missing, or ends inside a page: SQLite would read the rest as zeros."""
        stamp = stamp_of(self.path) if self.path else None
        return stamp[3] if stamp and not stamp[1] % _PAGE_BYTES else None

    def _connect(self) -> sqlite3.Connection:
        is_let_go = self.path and close_when_idle(self._let_go)
        if self._connection is None:
            known, self._connection = self._mark, self._open()
            is_cut_short = self.path is not None and self._inode is None
            if is_cut_short or self._stored_version(self._connection) != self._version:
                self.discard()
                self._connection = self._open()
                self._stored_version(self._connection)
            if is_let_go:
                (self._mark,) = self._connection.execute("PRAGMA application_id").fetchone()
            if known not in (None, self._mark):
                self.close()
                raise CacheResetError
        return self._connection

    def _open(self) -> sqlite3.Connection:
        try:
            if self.path:
                touch_private(self.path)
        except OSError:
            self.path = None
        self._inode = self._file_inode()
        # Kept at once, so that it is closed if the file proves damaged.
        self._connection = connection = sqlite3.connect(
            self.path or ":memory:",
            timeout=_BUSY_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        # Erased text must not linger in free pages or spill into a shared temporary folder.
        connection.executescript(
            f"PRAGMA page_size = {_PAGE_BYTES};"
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON;"
            f"PRAGMA synchronous = NORMAL; PRAGMA cache_size = -{_READING_KILOBYTES}"
        )
        return connection

    def _stored_version(self, connection: sqlite3.Connection) -> int:
        """The file's schema version, after giving an empty file ours."""
        read_version = "PRAGMA user_version"
        if not (version := connection.execute(read_version).fetchone()[0]):
            connection.execute("BEGIN IMMEDIATE")
            if not (version := connection.execute(read_version).fetchone()[0]):
                for statement in self._schema.split(";"):
                    connection.execute(statement)
                connection.execute(f"{read_version} = {self._version}")
                connection.execute(f"PRAGMA application_id = {int.from_bytes(os.urandom(4)) >> 1}")
                version = self._version
            connection.execute("COMMIT")
        return int(version)
