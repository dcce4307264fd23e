"""The library on top of the database, so that the page and agents meet the same rules as anyone.

Each server machine keeps a mirror of each context: a replica with its index and learned words.
Reads use the mirror. A change locks the context's row, brings the mirror up to date, goes to the
database, and reaches the mirror only once it is committed.
"""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection

from terragraph.disk.files import stamp_of
from terragraph.model.errors import ServerError, StorageError, TerragraphError, UnknownNameError
from terragraph.model.events import Event
from terragraph.model.names import GLOBAL, PERSONAL_CONTEXT, PROJECT, USER_SIGN, full_name
from terragraph.server import audit, carried_roles, journal
from terragraph.server.caches.digest import Digest, folder_of, rows_of
from terragraph.server.caches.digests import Digests
from terragraph.server.caches.loans import Loans
from terragraph.server.caches.request import TeamCaches, TeamUpkeep
from terragraph.server.caches.shelf import Shelf
from terragraph.server.caches.traces import discard_traces
from terragraph.server.database import Database
from terragraph.server.quota import check_quota
from terragraph.server.reserve import Reserve
from terragraph.server.rights import Caller
from terragraph.store.contexts import Context, Remote
from terragraph.store.location import Location
from terragraph.store.log import events_by
from terragraph.sync.directory import ServerContext, ServerUser, readers_of
from terragraph.sync.outbox import Position
from terragraph.sync.pull import catch_up
from terragraph.thesaurus.concept import Concept, ConceptKind
from terragraph.thesaurus.markdown_writer import render
from terragraph.thesaurus.role_finder import Role
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.workspace.protocols import Writer
from terragraph.workspace.workspace import Workspace, operation

MIRRORS_FOLDER = "contexts"
# More contexts than this are read through their digests.
MAX_NARROW_VIEW = 16
NOBODY = ServerUser("", is_admin=False, is_disabled=False)
# A context that is deleted during a request is empty for the rest of it.
_NO_ROLE = {"authored": "", "supplied": "", "language": DEFAULT_LANGUAGE, "version": ""}
_log = logging.getLogger("terragraph")


class Shared(NamedTuple):
    """What all the requests of a process have in common. None of it depends on a user."""

    database: Database
    folder: str
    reserve: Reserve
    shelf: Shelf
    digests: Digests

    def check_disk(self) -> None:
        if self.reserve.is_disk_full or self.database.is_disk_full:
            raise ServerError(
                "The server's disk is full. Until its administrator makes room, memories can be "
                "read and forgotten, but not saved."
            )


class TeamLocation(Location):
    """In view is exactly what one user can read."""

    # A user has no roles of their own here, and may not name the server's files.
    roles_folder = None

    def __init__(self, folder: str, username: str) -> None:
        super().__init__(folder, folder, None)
        self.username = username
        self.readable: list[Context] = []

    def mirror(self, context: ServerContext) -> Context:
        folder = os.sep.join((self.home, MIRRORS_FOLDER, context.id))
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
    """One request's view of the database. Close its workspace afterwards."""

    def __init__(self, shared: Shared, user: ServerUser, only: str | None = None) -> None:
        self.shared = shared
        self.user = user
        self.has_erased = False
        self._has_written = False
        self._only = only
        self._connection: Connection | None = None
        self._latest: dict[str, ServerContext] = {}
        self._digests: dict[str, Digest] = {}
        self._location = TeamLocation(shared.folder, user.handle)
        caches = TeamCaches(self._location, Loans(shared.shelf), self)
        self.workspace = Workspace(caches, TeamUpkeep(caches), self._writer_for)

    @property
    def is_wide(self) -> bool:
        """Not during a change, which holds a lock that making a digest would wait for."""
        return len(self._latest) > MAX_NARROW_VIEW and not self._connection

    def refresh(self) -> None:
        """Take up the user's rights, and the database's contents, as they are now."""
        with self.caller() as caller:
            readable = [each for each in caller.contexts if self._only in (None, each.id)]
        try:
            self._bring_into_view(readable)
        except (StorageError, OSError):
            if not self._has_lost_context():
                raise
            self.refresh()

    def drop_deleted(self) -> bool:
        """A deleted context's files go at once. A call that has written must not go again."""
        if self._has_written or not self._has_lost_context():
            return False
        self.refresh()
        return True

    def _has_lost_context(self) -> bool:
        if self._connection or self.user is NOBODY:
            return False
        with self.caller() as caller:
            return bool(self._latest.keys() - {each.id for each in caller.contexts})

    def _bring_into_view(self, readable: list[ServerContext]) -> None:
        self.workspace.views.forget()
        self._latest, self._digests = {each.id: each for each in readable}, {}
        self._location.readable = [self._location.mirror(each) for each in readable[::-1]]
        for each in readable:
            if not self.is_wide:
                self.catch_up(each)
            elif digest := self.shared.digests.current(each):
                self._digests[each.id] = digest
            else:
                with self.alone(each):
                    pass

    @contextmanager
    def alone(self, latest: ServerContext) -> Iterator[Workspace]:
        """A view of just that context, caught up. Its files go back to the shelf afterwards."""
        other = Mirrors(self.shared, NOBODY)
        with closing(other.workspace):
            other._bring_into_view([latest])
            yield other.workspace

    def catch_up(self, latest: ServerContext) -> None:
        context = self._location.mirror(latest)
        if not self.shared.digests.current(latest):
            # A restore could lead back to its place, which the mirror is about to leave.
            self.drop_digest(context)
        try:
            catch_up(self.workspace, context, latest, self._read)
        except (StorageError, OSError):
            if not self.shared.reserve.is_disk_full:
                raise
            self._empty(context)
            catch_up(self.workspace, context, latest, self._read)

    def _empty(self, context: Context) -> None:
        """Erasing needs room for a copy of the log. Fetching the log afresh needs none."""
        discard_traces(self._location, [context.server_id])
        with context.log().lock():
            for entry in list(os.scandir(context.folder)):
                if entry.is_dir():
                    shutil.rmtree(entry.path)
            Position(context.log()).clear()
        self.workspace.caches.index(context).cache.close()
        self.workspace.views.close()
        self.shared.shelf.sweep(has_room=False)
        self.drop_digest(context)

    def digest(self, context: Context) -> Digest:
        """The same one until the next refresh."""
        if (digest := self._digests.get(key := context.server_id)) is None:
            digest = self._digests[key] = self.digest_of(self._latest[key])
        return digest

    def digest_of(self, latest: ServerContext) -> Digest:
        if digest := self.shared.digests.current(latest):
            return digest
        with self.alone(latest) as workspace:
            cursor, role_version, *_ = Position(self._location.mirror(latest).log()).read()
            make = partial(_digest, workspace, place := (cursor, role_version))
            return self.shared.digests.renewed(latest.id, place, make)

    def drop_digest(self, context: Context) -> None:
        self._digests.pop(context.server_id, None)
        self.shared.digests.drop(context.server_id)

    @contextmanager
    def caller(self, *, writes: bool = False) -> Iterator[Caller]:
        """Within the transaction that is open, if one is: a move changes two contexts in one."""
        if self._connection:
            yield Caller(self._connection, self.user)
            return
        try:
            with self.shared.database.transaction(writes=writes) as self._connection:
                yield Caller(self._connection, self.user)
        finally:
            self._connection = None
        if writes:
            self._has_written = True
            self._follow_commit()

    def _follow_commit(self) -> None:
        if self.has_erased:
            self.has_erased = False
            self.shared.database.wipe_leftovers()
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
                return carried_roles.stored(caller.connection, context) or _NO_ROLE
            return journal.page(caller.connection, context, cursor, sent)


@operation
def _digest(workspace: Workspace, place: tuple[str, str], in_full: bool) -> Digest:
    """Of the one context that the workspace has in view."""
    (context,) = workspace.location.contexts()
    watched = (
        Position(log := context.log()).path,
        log.folder,
        workspace.views.supplied_to(context).path,
    )
    stamps = {path: stamp_of(path) for path in watched}
    view, indexes = workspace.upkeep.run_for(None)
    own = [each for each in view.thesaurus.folders if each.path.startswith(context.folder)]
    rows = rows_of(indexes[0], in_full=in_full) if indexes else None
    return Digest(place, rows, [folder_of(each, in_full=in_full) for each in own], stamps)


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
        if not (lines := list(lines)):
            return
        self._mirrors.shared.check_disk()
        with self._mirrors.caller(writes=True) as caller:
            owner = self._context.name.partition("/")[0]
            check_quota(caller.connection, owner, sum(map(len, lines)))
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
