"""Connections to PostgreSQL that work behind a pooler, and do not wait for a frozen server."""

import math
import time
from collections.abc import Generator
from typing import Any

import psycopg
from sqlalchemy import Connection, Engine, event

# A connection is pinged before each use. A statement may have to wait for a lock.
PING_SECONDS, CONNECT_SECONDS, STATEMENT_SECONDS = 3, 5, 60


class _Connection(psycopg.Connection[Any]):
    """PostgreSQL's own timeouts need a server that is running to enforce them."""

    patience: float = STATEMENT_SECONDS

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._until_silent(gen), *arguments, **options)

    def _until_silent(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard_at = time.monotonic()
        try:
            wanted = next(steps)
            while (ready := (yield wanted)) or time.monotonic() - heard_at < self.patience:
                heard_at = time.monotonic() if ready else heard_at
                wanted = steps.send(ready)
        except StopIteration as done:
            return done.value
        self.pgconn.finish()
        raise psycopg.OperationalError(f"It has not answered for {self.patience} seconds.")


def wait_without_limit(connection: Connection) -> None:
    """Until the connection goes back to the pool."""
    vars(connection.connection.dbapi_connection)["patience"] = math.inf


def prepare(engine: Engine) -> None:
    @event.listens_for(engine, "do_connect")
    def connect(_: object, __: object, arguments: Any, options: dict[str, Any]) -> _Connection:
        # A pooler gives each transaction any session, which has not seen what another prepared.
        options = {"connect_timeout": CONNECT_SECONDS, **options, "prepare_threshold": None}
        return _Connection.connect(*arguments, **options)

    @event.listens_for(engine, "checkout")
    def in_use(connection: _Connection, *_: object) -> None:
        connection.patience = STATEMENT_SECONDS

    @event.listens_for(engine, "checkin")
    def idle(connection: _Connection | None, _: object) -> None:
        if connection:
            connection.patience = PING_SECONDS
