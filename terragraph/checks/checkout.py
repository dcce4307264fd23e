"""What one checkout once had and has no more. Git says what it had, and the disk what it has."""

import os
from typing import NamedTuple

from terragraph.checks.things import PATH, Thing
from terragraph.disk.cache import Cache
from terragraph.disk.files import stamp_of
from terragraph.store.repository import Repository, state_files

_MAX_MOVES = 50


class Gone(NamedTuple):
    """`now` is where git saw a path move to."""

    thing: Thing
    now: str | None

    def __str__(self) -> str:
        fate = f"has moved to `{self.now}`" if self.now else "is gone from this checkout"
        return f"It names {self.thing}, which {fate}."


class Checkout:
    """For one call. `problem` says why git gave no answer, and then nothing counts as gone."""

    def __init__(self, repository: Repository, cache: Cache, seconds: float | None) -> None:
        self.problem: str | None = None
        self.ran_out_of_time = False
        self._repository = repository
        self._cache = cache
        self._seconds = seconds
        self._is_surveyed: bool | None = None

    def gone(self, thing: Thing) -> Gone | None:
        """It starts git only if the last survey says that the thing is gone, and is out of date."""
        if not self._lost_places(thing) or not self.survey():
            return None
        if not (places := self._lost_places(thing)):
            return None
        if thing.kind != PATH:
            return Gone(thing, None)
        meant = [thing.name] if thing.name in places else places
        successors = set(map(self._successor, meant))
        return Gone(thing, successors.pop() if len(successors) == 1 else None)

    def survey(self) -> bool:
        """Catch up with git, if it has done anything since. False if that failed."""
        if self._is_surveyed is None:
            stamp = repr(list(map(stamp_of, state_files(self._repository))))
            found = self._cache.rows("SELECT head, stamp, waited FROM survey")
            head, known_stamp, waited = found[0] if found else ("", "", 0)
            if known_stamp == stamp and not waited:
                self._is_surveyed = True
            elif known_stamp == stamp and self._seconds is not None and self._seconds <= waited:
                self._is_surveyed, self.ran_out_of_time = False, True
            else:
                self._is_surveyed = self._ask_git(head, stamp)
        return self._is_surveyed

    def _ask_git(self, old: str, stamp: str) -> bool:
        from terragraph.checks.history import History
        from terragraph.store.git import GitError, GitTimeoutError

        history = History(self._repository, self._seconds)
        try:
            head = history.head()
            continues = head == old or history.leads_to(old, head)
            committed = [] if head == old else history.committed(head, old if continues else None)
            uncommitted = history.uncommitted()
        except GitTimeoutError:
            # A caller with no more time than this one need not try again.
            self.ran_out_of_time = True
            self._cache.rows(
                "INSERT INTO survey VALUES (1, '', ?1, ?2) "
                "ON CONFLICT DO UPDATE SET stamp = ?1, waited = ?2",
                *(stamp, self._seconds),
            )
            return False
        except GitError as error:
            self.problem = f"The memories were not checked against the repository. {error}"
            return False
        with self._cache.writing():
            # Another process may have surveyed meanwhile, and these would not add up with its.
            if continues and old and self._cache.rows("SELECT head FROM survey") != [(old,)]:
                return self._cache.rows("SELECT head FROM survey") == [(head,)]
            self._cache.rows("DELETE FROM sightings WHERE is_staged OR NOT ?", continues)
            for is_staged, sightings in enumerate((committed, uncommitted)):
                self._cache.write_many(
                    "INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
                    "SET successor = excluded.successor, is_excused = excluded.is_excused",
                    ((*each, is_staged) for each in sightings),
                )
            self._cache.rows("INSERT OR REPLACE INTO survey VALUES (1, ?, ?, 0)", head, stamp)
        return True

    def _lost_places(self, thing: Thing) -> list[str]:
        """Where it has been. Empty if it never was here, or still is."""
        kind, name = thing
        if kind == PATH and self.has(name):
            return []
        found = self._cache.rows(
            "SELECT path, is_excused FROM sightings WHERE kind = ? AND name = ?",
            *(kind, name.rpartition("/")[2] if kind == PATH else name),
        )
        if kind != PATH:
            places = [path for path, _ in found]
            return [] if not places or self._defines(thing, places) else places
        # A note may name a path from a folder further down, or a file by its name alone.
        found = [each for each in found if f"/{each[0]}".endswith(f"/{name}")]
        places = [path for path, _ in found]
        is_exact = "/" in name and name in places
        if any(is_excused for _, is_excused in found) or (
            not is_exact and any(map(self.has, places))
        ):
            return []
        return places

    def _defines(self, target: Thing, usual_places: list[str]) -> bool:
        from terragraph.checks.manifests import kind_defined_by, may_define

        def is_in(path: str) -> bool:
            return may_define(os.path.join(self._repository.worktree, path), *target)

        if any(map(is_in, usual_places)):
            return True
        files = self._cache.rows(
            "SELECT path, is_excused AND is_staged FROM sightings WHERE kind = ? "
            "AND (name LIKE '%makefile' OR name LIKE '%.m%k%' OR name = 'package.json')",
            PATH,
        )
        return any(
            is_hidden or is_in(path)
            for path, is_hidden in files
            if kind_defined_by(path) == target.kind
        )

    def _successor(self, path: str) -> str | None:
        for _ in range(_MAX_MOVES):
            found = self._cache.rows(
                "SELECT successor FROM sightings WHERE kind = ? AND name = ? AND path = ? "
                "ORDER BY is_staged DESC",
                *(PATH, path.rpartition("/")[2], path),
            )
            if not (found and found[0][0]):
                break
            if self.has(path := str(found[0][0])):
                return path
        return None

    def has(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self._repository.worktree, path))
