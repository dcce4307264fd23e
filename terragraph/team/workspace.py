"""The library on top of the database, so that the page and agents meet the same rules as anyone.

Each server machine keeps a mirror of each context: a replica with its index and learned words.
Reads use the mirror. A change locks the context's row, brings the mirror up to date, goes to the
database, and reaches the mirror only once it is committed.
"""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from terragraph.graph.index import Index
from terragraph.library.replicas import receiving
from terragraph.library.workspace import Workspace
from terragraph.model.addresses import PERSONAL_CONTEXT, USER_SIGN, full_name
from terragraph.model.directory import ServerContext, ServerUser
from terragraph.model.errors import TerragraphError, UnknownNameError
from terragraph.model.events import Event
from terragraph.model.progress import no_progress
from terragraph.store.contexts import Context, Place, Remote
from terragraph.store.log import EventLog
from terragraph.store.replica import events_by
from terragraph.team import carried_roles, journal
from terragraph.team.database import Database
from terragraph.team.rights import Caller
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.markdown_writer import render

MIRRORS_FOLDER = "contexts"
_log = logging.getLogger("terragraph")


class TeamPlace(Place):
    """In view is exactly what one user can read."""

    has_own_files = False

    def __init__(self, folder: str, handle: str) -> None:
        super().__init__(folder, folder, None)
        self.handle = handle
        self.readable: list[Context] = []

    def mirror(self, context: ServerContext) -> Context:
        folder = os.path.join(self.home, MIRRORS_FOLDER, context.id)
        remote = Remote(context.id, self.handle, context.can_write)
        return Context(context.name, folder, None, remote)

    @property
    def personal_name(self) -> str:
        return f"{USER_SIGN}{self.handle}/{PERSONAL_CONTEXT}"

    default_name = personal_name

    def contexts(self) -> list[Context]:
        return self.readable

    def checked_name(self, name: str | None) -> str:
        wanted = self.personal_name if name is None else full_name(name, self.handle)
        if wanted not in (names := [each.name for each in self.readable]):
            raise UnknownNameError(
                f"You can read no context {wanted[:130]}. You can read: {', '.join(names)}."
            )
        return wanted


class _Transaction:
    """The change that is under way, whether the user makes it or their agent."""

    connection: Connection | None = None
    has_erased = False


class TeamWorkspace(Workspace):
    """Hold its lock from `refresh` to the end of the request."""

    has_own_changes = False

    def __init__(self, database: Database, folder: str, user: ServerUser) -> None:
        self._place = TeamPlace(folder, user.handle)
        super().__init__(self._place, None, no_progress)
        self.user = user
        self._database = database
        self._open = _Transaction()

    def refresh(self) -> None:
        """Take up the user's rights, and the database's contents, as they are now."""
        with self._caller() as caller:
            readable = caller.contexts
        if (
            in_view := [self._place.mirror(each) for each in readable[::-1]]
        ) != self._place.readable:
            self.close()
            self._place.readable = in_view
        for each in readable:
            self.catch_up(each)

    def catch_up(self, latest: ServerContext) -> None:
        receiving.catch_up(self, self._place.mirror(latest), latest, self._read)

    def log_of(self, context: Context) -> EventLog:
        return _MirrorLog(context, self)

    @contextmanager
    def claim(self, context: Context) -> Iterator[None]:
        assert context.remote
        with self._changing() as connection:
            journal.lock(connection, context.remote.id)
            self.catch_up(Caller(connection, self.user).writable(context.remote.id))
            yield

    def record(self, context: Context, lines: Iterable[bytes]) -> None:
        assert self._open.connection and context.remote
        journal.append(self._open.connection, context.remote.id, events_by(self.user.handle, lines))

    def erase(self, index: Index, ids: list[str], *, moved: bool = False, **marks: str) -> None:
        assert self._open.connection and index.context.remote
        journal.forget(self._open.connection, index.context.remote.id, ids, moved=moved)
        self._open.has_erased = True

    def past_of(self, context: Context, memory_id: str) -> list[Event]:
        assert context.remote
        with self._caller() as caller:
            return journal.past_of(caller.connection, context.remote.id, memory_id, caller.handle)

    def keep_past(self, context: Context, memory_id: str, events: list[Event]) -> None:
        assert self._open.connection and context.remote
        key = context.remote.id, memory_id, self.user.handle
        journal.keep_past(self._open.connection, *key, events)

    def server_contexts(self) -> list[ServerContext]:
        with self._caller() as caller:
            return caller.contexts

    def teach_context(self, context: Context, concept: Concept, kind: str) -> None:
        with self._changing() as connection:
            caller = Caller(connection, self.user)
            carried_roles.teach(caller, context.name, render(concept), kind)

    @contextmanager
    def _changing(self) -> Iterator[Connection]:
        """A move changes two contexts in one transaction."""
        if self._open.connection:
            yield self._open.connection
            return
        try:
            with self._database.transaction(writes=True) as self._open.connection:
                yield self._open.connection
        finally:
            self._open.connection = None
        if self._open.has_erased:
            self._open.has_erased = False
            self._database.wipe_leftovers()
        try:
            self.refresh()
        except (TerragraphError, OSError) as error:
            # The change is made, and must not be reported as failed.
            _log.error("A mirror is behind: %s", error)

    @contextmanager
    def _caller(self) -> Iterator[Caller]:
        if self._open.connection:
            yield Caller(self._open.connection, self.user)
        else:
            with self._database.transaction() as connection:
                yield Caller(connection, self.user)

    def _read(self, action: str, /, *, context: str, cursor: str = "", sent: str = "") -> Any:
        with self._caller() as caller:
            if action == "role":
                return carried_roles.stored(caller.connection, context)
            return journal.page(caller.connection, context, cursor, sent)


class _MirrorLog(EventLog):
    is_only_copy = False

    def __init__(self, context: Context, workspace: TeamWorkspace) -> None:
        super().__init__(context.log().folder, context.folder)
        self._context = context
        self._workspace = workspace

    def append(self, lines: Iterable[bytes]) -> None:
        self._workspace.record(self._context, lines)

    append_all = append
