"""Open SQLite or PostgreSQL, bring its tables up to date, and hand out transactions."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from terragraph.disk.files import checked_path, storage_errors, touch_private
from terragraph.model.errors import InvalidInputError, NewerFormatError, ServerError
from terragraph.server import schema
from terragraph.server.quota import DEFAULT_MEGABYTES, Quota
from terragraph.server.reserve import Reserve

_MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")
_MIGRATION_LOCK = int.from_bytes(b"terra")
_BUSY_WAIT_SECONDS = 60
# For VACUUM INTO, with which a mirror's index is erased.
_OLDEST_SQLITE = (3, 27)
_POSTGRES_DISK_FULL, _SECONDS_THOUGHT_FULL = "53100", 60
_log = logging.getLogger("terragraph")


class Database:
    """`quota` is in megabytes, for each owner."""

    def __init__(self, address: str, quota: int | None = None) -> None:
        _check_sqlite_version()
        url = _checked_url(address)
        self._quota = Quota(DEFAULT_MEGABYTES if quota is None else quota)
        self._reserve: Reserve | None = None
        self._full_until = 0.0
        self._has_leftovers = False
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.shown = url.render_as_string(hide_password=True).partition("?")[0]
        # A failed statement's values are memories, which have no place in a log.
        self.engine = create_engine(url, hide_parameters=True, pool_pre_ping=True, max_overflow=-1)
        if self.is_sqlite:
            with storage_errors(f"create {url.database}"):
                touch_private(str(url.database))
            event.listen(self.engine, "connect", _prepare_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
            self._reserve = Reserve(f"{url.database}-reserve")
        else:
            from terragraph.server import postgres

            postgres.prepare(self.engine)
        try:
            self.id = self._migrated()
        except ServerError as error:
            self.close()
            cause = " ".join(str(getattr(error.__cause__, "orig", "")).split())
            raise ServerError(f"Cannot use the database {self.shown}: {cause}") from None

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        try:
            with (
                self._reserve.lent() if writes and self._reserve else nullcontext(),
                self.engine.connect() as opened,
                opened.execution_options(writes=writes, quota=self._quota).begin(),
            ):
                yield opened
        except DBAPIError as error:
            _log.error("The database failed: %s", str(error.orig).partition("\n")[0])
            code = getattr(error.orig, "sqlite_errorcode" if self.is_sqlite else "sqlstate", 0)
            if code in (_POSTGRES_DISK_FULL, sqlite3.SQLITE_FULL):
                self._full_until = time.monotonic() + _SECONDS_THOUGHT_FULL
                raise ServerError(
                    "The database's disk is too full for this change. Tell the server's "
                    "administrator. To make room, forget a few memories at a time."
                ) from error
            raise ServerError("The server's database does not answer. Try again later.") from error

    @property
    def is_disk_full(self) -> bool:
        """PostgreSQL does not tell its free space, except by refusing a write."""
        return self._reserve.is_disk_full if self._reserve else time.monotonic() < self._full_until

    def check_health(self) -> None:
        with self.transaction() as connection:
            connection.execute(select(schema.installation))
            is_read_only = select(func.current_setting("transaction_read_only") == "on")
            if not self.is_sqlite and connection.scalar(is_read_only):
                raise ServerError("The server's database is read-only. Tell its administrator.")

    def wipe_leftovers(self) -> None:
        """Moving rows between SQLite's pages can leave copies of erased ones."""
        if self.is_sqlite:
            self._has_leftovers = True
            with suppress(DBAPIError), self.engine.connect() as connection:
                connection.execution_options(is_outside_transaction=True).exec_driver_sql("VACUUM")
                self._has_leftovers = False

    def finish_wiping(self) -> None:
        """If the disk had no room for it before."""
        if self._has_leftovers and not self.is_disk_full:
            self.wipe_leftovers()

    def close(self) -> None:
        self.engine.dispose()

    def _migrated(self) -> str:
        with self.transaction(writes=True) as connection:
            if not self.is_sqlite:
                from terragraph.server import postgres

                postgres.wait_without_limit(connection)
                # Several processes may start at once, before there is a row to lock.
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", _MIGRATIONS.replace("%", "%%"))
            try:
                command.upgrade(config, "head")
            except CommandError:
                raise NewerFormatError(
                    f"A later release, or another program, set up {self.shown}. Upgrade "
                    "terragraph, or name another database; this one was left untouched."
                ) from None
            return str(connection.scalar(select(schema.installation.c.id)))


def _check_sqlite_version() -> None:
    """The mirrors use SQLite, whatever the database is."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed, found = (
            ".".join(map(str, e)) for e in (_OLDEST_SQLITE, sqlite3.sqlite_version_info)
        )
        raise ServerError(
            f"A team server needs SQLite {needed} or later, and this Python has {found}. "
            "Install a newer Python or SQLite."
        )


def _checked_url(address: str) -> URL:
    """A plain path is a SQLite file."""
    try:
        url = make_url(address) if "://" in address else URL.create("sqlite", database=address)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=os.path.abspath(checked_path(url.database)))
    raise InvalidInputError(
        "The database must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME."
    )


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    # With the rollback journal, erased text has no write-ahead log to linger in.
    connection.executescript(
        f"PRAGMA busy_timeout = {_BUSY_WAIT_SECONDS * 1_000}; PRAGMA foreign_keys = ON;"
        "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
    )


def _begin_sqlite(connection: Connection) -> None:
    """SQLite has no row locks, so a writer takes the whole file from the start."""
    options = connection.get_execution_options()
    if not options.get("is_outside_transaction"):
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")
