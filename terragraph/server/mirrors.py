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

from terragraph.model.errors import TerragraphError, UnknownNameError
from terragraph.model.events import Event
from terragraph.model.names import GLOBAL, PERSONAL_CONTEXT, PROJECT, USER_SIGN, full_name
from terragraph.model.progress import no_progress
from terragraph.server import audit, carried_roles, journal
from terragraph.server.database import Database
from terragraph.server.rights import Caller
from terragraph.store.contexts import Context, Remote
from terragraph.store.location import Location
from terragraph.store.log import events_by
from terragraph.sync.directory import ServerContext, ServerUser, readers_of
from terragraph.sync.pull import catch_up
from terragraph.thesaurus.concept import Concept, ConceptKind
from terragraph.thesaurus.markdown_writer import render
from terragraph.thesaurus.role_finder import Role
from terragraph.upkeep.step import UpkeepStep
from terragraph.workspace.caches import Caches
from terragraph.workspace.protocols import Writer
from terragraph.workspace.workspace import Workspace

MIRRORS_FOLDER = "contexts"
_log = logging.getLogger("terragraph")


class TeamLocation(Location):
    """In view is exactly what one user can read."""

    # A user has no roles of their own here, and may not name the server's files.
    roles_folder = None

    def __init__(self, folder: str, username: str) -> None:
        super().__init__(folder, folder, None)
        self.username = username
        self.readable: list[Context] = []

    def mirror(self, context: ServerContext) -> Context:
        folder = os.path.join(self.home, MIRRORS_FOLDER, context.id)
        remote = Remote(context.id, self.username, context.can_write, is_mirror=True)
        return Context(context.name, folder, None, remote)

    @property
    def personal_name(self) -> str:
        return f"{USER_SIGN}{self.username}/{PERSONAL_CONTEXT}"

    default_name = personal_name

    def contexts(self) -> list[Context]:
        return self.readable

    def returning_contexts(self) -> dict[str, str]:
        private = dict.fromkeys((GLOBAL, PROJECT), self.personal_name)
        return private | {each.name: each.name for each in self.readable if each.can_write}

    def checked_name(self, name: str | None) -> str:
        wanted = self.personal_name if name is None else full_name(name, self.username)
        if wanted not in (names := [each.name for each in self.readable]):
            raise UnknownNameError(
                f"You can read no context {wanted[:130]}. You can read: {', '.join(names)}."
            )
        return wanted


class Mirrors:
    """One user's view of the database. Hold its workspace's lock from `refresh` to the end."""

    def __init__(self, database: Database, folder: str, user: ServerUser) -> None:
        self.user = user
        self.has_erased = False
        self._database = database
        self._connection: Connection | None = None
        self._location = TeamLocation(folder, user.handle)
        caches = Caches(self._location, None, no_progress)
        self.workspace = Workspace(caches, UpkeepStep(caches), self._writer_for)

    def refresh(self) -> None:
        """Take up the user's rights, and the database's contents, as they are now."""
        with self.caller() as caller:
            readable = caller.contexts
        in_view = [self._location.mirror(each) for each in readable[::-1]]
        if in_view != self._location.readable:
            self.workspace.close()
            self._location.readable = in_view
        for each in readable:
            self.catch_up(each)

    def catch_up(self, latest: ServerContext) -> None:
        catch_up(self.workspace, self._location.mirror(latest), latest, self._read)

    @contextmanager
    def caller(self, *, writes: bool = False) -> Iterator[Caller]:
        """Within the transaction that is open, if one is: a move changes two contexts in one."""
        if self._connection:
            yield Caller(self._connection, self.user)
            return
        try:
            with self._database.transaction(writes=writes) as self._connection:
                yield Caller(self._connection, self.user)
        finally:
            self._connection = None
        if writes:
            self._follow_commit()

    def _follow_commit(self) -> None:
        if self.has_erased:
            self.has_erased = False
            self._database.wipe_leftovers()
        try:
            self.refresh()
        except (TerragraphError, OSError) as error:
            # The change is made, and must not be reported as failed.
            _log.error("A mirror is behind: %s", error)

    def _writer_for(self, workspace: Workspace, context: Context) -> Writer:
        return DatabaseWriter(self, context)

    def _read(self, action: str, /, *, context: str, cursor: str = "", sent: str = "") -> Any:
        with self.caller() as caller:
            if action == "role":
                return carried_roles.stored(caller.connection, context)
            return journal.page(caller.connection, context, cursor, sent)


class DatabaseWriter:
    """A `Writer`."""

    def __init__(self, mirrors: Mirrors, context: Context) -> None:
        self._mirrors = mirrors
        self._context = context
        self._id = context.server_id

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._mirrors.caller(writes=True) as caller:
            journal.lock(caller.connection, self._id)
            self._mirrors.catch_up(caller.writable(self._id))
            with self._mirrors.workspace.caches.index(self._context).writing():
                yield

    def append(self, lines: Iterable[bytes], *, all_or_none: bool = False) -> None:
        with self._mirrors.caller(writes=True) as caller:
            journal.append(caller.connection, self._id, events_by(caller.username, lines))

    def erase(self, ids: list[str], *, moved: bool = False, **marks: str) -> None:
        with self._mirrors.caller(writes=True) as caller:
            audit.record_erasure(caller, self._id, ids, moved=moved)
            journal.forget(caller.connection, self._id, ids, moved=moved)
            self._mirrors.has_erased = True

    def teach(self, concept: Concept, kind: ConceptKind, role: Role) -> None:
        with self._mirrors.caller(writes=True) as caller:
            carried_roles.teach(caller, self._context.name, render(concept), kind)

    def past(self, memory_id: str) -> list[Event]:
        with self._mirrors.caller() as caller:
            return journal.past_of(caller.connection, self._id, memory_id, caller.username)

    def keep_past(self, memory_id: str, events: list[Event]) -> None:
        with self._mirrors.caller(writes=True) as caller:
            journal.keep_past(caller.connection, self._id, memory_id, caller.username, events)

    def readers(self) -> tuple[set[str], bool]:
        with self._mirrors.caller() as caller:
            return readers_of(self._id, caller.contexts)
