"""Open SQLite or PostgreSQL, bring its tables up to date, and hand out transactions."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from terragraph.disk.files import checked_path, storage_errors, touch_private
from terragraph.model.errors import InvalidInputError, NewerFormatError, ServerError
from terragraph.server import schema

_MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")
_MIGRATION_LOCK = int.from_bytes(b"terra")
_BUSY_WAIT_SECONDS = 60
_log = logging.getLogger("terragraph")


class Database:
    def __init__(self, address: str) -> None:
        url = _checked_url(address)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.shown = url.render_as_string(hide_password=True).partition("?")[0]
        # A failed statement's values are memories, which have no place in a log.
        self.engine = create_engine(url, hide_parameters=True, pool_pre_ping=True, max_overflow=-1)
        if self.is_sqlite:
            with storage_errors(f"create {url.database}"):
                touch_private(str(url.database))
            event.listen(self.engine, "connect", _prepare_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        try:
            self.id = self._migrated()
        except ServerError as error:
            self.close()
            cause = " ".join(str(getattr(error.__cause__, "orig", "")).split())
            raise ServerError(f"Cannot use the database {self.shown}: {cause}") from None

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        try:
            with self.engine.connect() as opened, opened.execution_options(writes=writes).begin():
                yield opened
        except DBAPIError as error:
            _log.error("The database failed: %s", str(error.orig).partition("\n")[0])
            raise ServerError("The server's database does not answer. Try again later.") from error

    def wipe_leftovers(self) -> None:
        """Moving rows between SQLite's pages can leave copies of erased ones."""
        if self.is_sqlite:
            with suppress(DBAPIError), self.engine.connect() as connection:
                connection.execution_options(is_outside_transaction=True).exec_driver_sql("VACUUM")

    def close(self) -> None:
        self.engine.dispose()

    def _migrated(self) -> str:
        with self.transaction(writes=True) as connection:
            if not self.is_sqlite:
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
