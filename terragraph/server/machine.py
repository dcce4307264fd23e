"""This machine's mirrors: their folder, what is kept open of them, and their upkeep."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import cached_property

from sqlalchemy import select

from terragraph.disk.files import make_private_folder, storage_errors
from terragraph.model.errors import ServerError
from terragraph.server import journal, schema
from terragraph.server.caches.digests import Digests
from terragraph.server.caches.shelf import Shelf
from terragraph.server.caches.traces import discard_traces, start_noting
from terragraph.server.database import Database
from terragraph.server.mirrors import (
    MAX_NARROW_VIEW,
    MIRRORS_FOLDER,
    NOBODY,
    Mirrors,
    Shared,
    TeamLocation,
)
from terragraph.server.reserve import Reserve
from terragraph.sync.directory import ServerContext, ServerUser
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import tokeniser_for
from terragraph.workspace.workspace import Workspace

_DIGESTING_SECONDS = 2


class Machine:
    """`home` gets the mirrors, which hold nothing that the database does not."""

    def __init__(self, database: Database, home: str) -> None:
        self.folder = os.path.join(home, "mirrors", database.id)
        reserve = Reserve(os.path.join(self.folder, "reserve"))
        self._shared = Shared(database, self.folder, reserve, Shelf(), Digests())
        with self._mirrors(NOBODY):
            pass

    @contextmanager
    def workspace(self, user: ServerUser, only: str | None = None) -> Iterator[Workspace]:
        """On all that the user can read, or `only` on the context with that id."""
        with self._mirrors(user, only) as mirrors:
            with storage_errors("update a mirror"):
                mirrors.refresh()
            with self._shared.shelf.wide_view() if mirrors.is_wide else nullcontext():
                yield mirrors.workspace

    def check_health(self) -> None:
        """Raises an error unless a memory could be saved and read."""
        self._shared.database.check_health()
        self._make_folder()
        with storage_errors(f"use {self.folder}"):
            self._shared.check_disk()
            os.listdir(folder := os.path.join(self.folder, MIRRORS_FOLDER))
        if not os.access(folder, os.W_OK):
            raise ServerError("The server cannot write to its disk. Tell its administrator.")

    def tend(self) -> None:
        """What is forgotten through another machine leaves this one, even if nobody asks here."""
        database, _, reserve, shelf, digests = self._shared
        self.remove_deleted()
        columns = schema.contexts.c["id", "sequence", "mark", "role_version"]
        with database.transaction() as connection:
            every = [
                ServerContext(key, key, False, False, (), journal.cursor_at(number, mark), role)
                for key, number, mark, role in connection.execute(select(*columns))
            ]
        digests.keep_only({each.id for each in every})
        with self._mirrors(NOBODY) as mirrors:
            changed = [each for each in every if not digests.current(each)]
            for each in changed:
                mirrors.catch_up(each)
                mirrors.workspace.close()
            shelf.sweep(has_room=not reserve.is_disk_full)
            # So that the first question over many contexts does not wait for this.
            until = time.monotonic() + _DIGESTING_SECONDS
            for each in changed if len(every) > MAX_NARROW_VIEW else ():
                if time.monotonic() < until:
                    mirrors.digest_of(each)
        if len(changed) > MAX_NARROW_VIEW:
            # Having read so many contexts, it would keep all of their words.
            tokeniser_for(DEFAULT_LANGUAGE).forget()
        database.finish_wiping()

    def remove_deleted(self) -> None:
        self._make_folder()
        # The folders are listed first, so that none is newer than the list of contexts.
        found = set(os.listdir(folder := os.path.join(self.folder, MIRRORS_FOLDER)))
        with self._shared.database.transaction() as connection:
            found -= set(connection.scalars(select(schema.contexts.c.id)))
        discard_traces(self._location, found)
        for name in found:
            shutil.rmtree(os.path.join(folder, name), ignore_errors=True)

    def close(self) -> None:
        self._shared.shelf.clear()

    @cached_property
    def _location(self) -> TeamLocation:
        """The folder must be there first."""
        return TeamLocation(self.folder, NOBODY.handle)

    @contextmanager
    def _mirrors(self, user: ServerUser, only: str | None = None) -> Iterator[Mirrors]:
        with self._shared.reserve.lent():
            self._make_folder()
            mirrors = Mirrors(self._shared, user, only)
            with closing(mirrors.workspace):
                yield mirrors

    def _make_folder(self) -> None:
        """Also after an operator has cleared it away while the server runs."""
        if not os.path.exists(os.path.join(self.folder, "cache")):
            self._shared.digests.keep_only(())
            self._shared.shelf.clear()
            with storage_errors(f"create {self.folder}"):
                for name in (MIRRORS_FOLDER, "cache"):
                    make_private_folder(os.path.join(self.folder, name))
        with storage_errors(f"use {self.folder}"):
            start_noting(self._location)
