"""One request's caches. They last no longer than it does, so nothing passes between users.

A narrow view borrows the files of each of its contexts, and is read just as a replica is. A wide
one is read through digests, and opens only the files that it needs text from.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Protocol

from terragraph.disk.cache import Cache
from terragraph.disk.files import PathLike, Watch
from terragraph.graph.index import Index
from terragraph.graph.ranker import Ranker
from terragraph.model.progress import no_progress
from terragraph.server.caches.digest import Digest, Folder
from terragraph.server.caches.digested_index import DigestedIndex
from terragraph.server.caches.joined_concepts import JoinedFolder
from terragraph.server.caches.joined_index import JoinedIndex, JoinedRanker
from terragraph.server.caches.loans import Loans
from terragraph.server.caches.traces import TeamEraser, note_view
from terragraph.store.contexts import Context
from terragraph.store.location import Location
from terragraph.thesaurus.concept import KINDS, ConceptKind
from terragraph.thesaurus.folder import ConceptFolder
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.role_finder import DEFAULT_ROLE, SERVER, Role, RoleFinder
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import tokeniser_for
from terragraph.thesaurus.thesaurus import Thesaurus
from terragraph.upkeep.step import UpkeepStep
from terragraph.workspace.caches import Caches, ranker_for
from terragraph.workspace.role_views import RoleView, RoleViews

_MAX_ABSENT_FOLDERS = 5_000


class Source(Protocol):
    """Has the digests of the contexts in view."""

    @property
    def is_wide(self) -> bool: ...

    def digest(self, context: Context) -> Digest: ...

    def drop_digest(self, context: Context) -> None: ...

    def drop_deleted(self) -> bool: ...


class TeamCaches(Caches):
    views: "TeamViews"

    def __init__(self, location: Location, loans: Loans, source: Source) -> None:
        super().__init__(location, None, no_progress)
        self.views = TeamViews(location, loans, source)
        self.source = source
        self._loans = loans
        self._digested: dict[Context, DigestedIndex] = {}

    def file(self, path: str, schema: str, version: str) -> Cache:
        try:
            note_view(self.location, path)
        except OSError:
            # On a full disk. In memory, it leaves no trace that an erasure could miss.
            return self._files.setdefault(path, Cache(None, schema, version))
        cache = self._loans.until_closed(path, partial(Cache, path, schema, version))
        cache.follow_file()
        return cache

    def index(self, context: Context) -> Index:
        index = self._loans.until_closed(context.folder, partial(Index, context, no_progress))
        index.rename(context)
        return index

    @contextmanager
    def borrowed_index(self, context: Context) -> Iterator[Index]:
        with self._loans.briefly(context.folder, partial(Index, context, no_progress)) as index:
            index.rename(context)
            index.cache.follow_file()
            yield index

    def drop_digest(self, context: Context) -> None:
        self.source.drop_digest(context)

    def drop_deleted(self) -> bool:
        return self.source.drop_deleted()

    def digested(self, contexts: list[Context]) -> list[Index]:
        indexes: list[Index] = []
        for context in contexts:
            if rows := self.source.digest(context).rows:
                if (index := self._digested.get(context)) is None or index.rows is not rows:
                    index = self._digested[context] = DigestedIndex(context, rows, self)
                indexes.append(index)
        return indexes

    def ranker(self, view: RoleView, indexes: list[Index]) -> Ranker:
        if not (members := [each for each in indexes if isinstance(each, DigestedIndex)]):
            return super().ranker(view, indexes)
        joined = JoinedIndex(members)
        return JoinedRanker(joined, ranker_for(view, [joined], None))

    def close(self) -> None:
        super().close()
        self._digested.clear()
        self._loans.close()


class TeamViews(RoleViews):
    def __init__(self, location: Location, loans: Loans, source: Source) -> None:
        super().__init__(location, None)
        self._loans = loans
        self._source = source
        self._roles: dict[PathLike | None, Role] = {}
        self._joined: RoleView | None = None
        self._finder: tuple[RoleFinder, str] | None = None

    def finder(self, watch: Watch, *, with_repo: bool = True) -> tuple[RoleFinder, str]:
        """Making one goes through every context, and a page may look up the role of each."""
        self._finder = self._finder or super().finder(watch)
        return self._finder

    def role(self, name: PathLike | None) -> Role:
        if name not in self._roles:
            self._roles[name] = super().role(name)
        return self._roles[name]

    def is_joined(self, name: PathLike | None) -> bool:
        return self._source.is_wide and self.role(name).key == DEFAULT_ROLE

    def view(self, name: PathLike | None, contexts: list[Context]) -> RoleView:
        if not (self.is_joined(name) and contexts == self._location.contexts()):
            return super().view(name, contexts)
        self._joined = self._joined or self._joined_view(self.role(name), contexts)
        self.fault_notice = self._joined.fault_notice
        return self._joined

    def forget(self) -> None:
        super().forget()
        self._roles.clear()
        self._joined = self._finder = None

    def _joined_view(self, role: Role, contexts: list[Context]) -> RoleView:
        shipped = tuple(each for each in role.extends if each.origin != SERVER)
        base = self.view_of(role._replace(extends=shipped), [], Watch())
        tokeniser, opened, members = base.thesaurus.tokeniser, [], defaultdict(list)
        for context in contexts:
            for folder in self._source.digest(context).folders:
                if folder.concepts:
                    borrow = partial(self._borrowed_folder, context, folder)
                    members[folder.kind].append((folder.concepts, borrow))
                else:
                    opened.append(self._folder(*_arguments(context, folder)))
                    opened[-1].refresh(Watch())
        joined = [JoinedFolder(kind, tokeniser, members[kind]) for kind in KINDS if members[kind]]
        folders = [*base.thesaurus.folders, *joined, *opened]
        thesaurus = Thesaurus(folders, tokeniser, base.thesaurus.table)
        return RoleView(role, thesaurus, base.lexicon, base.followers, base.watch)

    @contextmanager
    def _borrowed_folder(self, context: Context, folder: Folder) -> Iterator[ConceptFolder]:
        key = (*_arguments(context, folder), None)
        with self._loans.briefly(key, partial(_opened, *key)) as opened:
            opened.refresh(Watch())
            yield opened

    def _folder(
        self,
        path: str,
        kind: ConceptKind,
        language: str,
        caches: str | None,
        worktree: str | None = None,
    ) -> ConceptFolder:
        key = (path, kind, language, caches, worktree)
        # Many folders are named only to see whether they exist, and need no loan.
        if not os.path.exists(path):
            if len(self._folders) > _MAX_ABSENT_FOLDERS:
                self._folders.pop(next(iter(self._folders))).cache.close()
            return super()._folder(*key)
        return self._folders.get(key) or self._loans.until_closed(key, partial(_opened, *key))

    def _lexicon(self, language: str, caches: str | None) -> Lexicon:
        make = partial(Lexicon, tokeniser_for(language), caches)
        return self._loans.until_closed((language, caches), make)


class TeamUpkeep(UpkeepStep):
    """A context is caught up, and its words are learned, before its digest is made."""

    _caches: TeamCaches

    @cached_property
    def eraser(self) -> TeamEraser:
        return TeamEraser(self._caches)

    def run(
        self,
        contexts: list[Context] | None = None,
        language: str = DEFAULT_LANGUAGE,
        *,
        follow: bool = True,
    ) -> list[Index]:
        if not (self._caches.source.is_wide and language == DEFAULT_LANGUAGE):
            return super().run(contexts, language, follow=follow)
        in_view = self._caches.location.contexts()
        return self._caches.digested(in_view if contexts is None else contexts)

    def run_for(self, role: PathLike | None) -> tuple[RoleView, list[Index]]:
        views, contexts = self._caches.views, self._caches.location.contexts()
        view = views.view(role, contexts)
        # Digests have the tokens of one language, and the words that the default role has learned.
        is_digested = view.role.language == DEFAULT_LANGUAGE and (
            views.is_joined(role) or not view.followers
        )
        if self._caches.source.is_wide and is_digested:
            return view, self.run()
        return UpkeepStep(self._caches).run_for(role)


def _arguments(context: Context, folder: Folder) -> tuple[str, ConceptKind, str, str]:
    return folder.path, folder.kind, DEFAULT_LANGUAGE, context.cache_folder


def _opened(
    path: str, kind: ConceptKind, language: str, caches: str | None, worktree: str | None
) -> ConceptFolder:
    return ConceptFolder(path, kind, tokeniser_for(language), caches, worktree)
