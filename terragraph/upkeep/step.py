"""The one step that comes before a read: catch up, follow sources, retire, and learn."""

from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

from terragraph.disk.files import PathLike, Watch, stamp_of
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.graph.passage_index import BY_MODEL, BY_TABLE
from terragraph.model.dates import days_ago, today
from terragraph.model.errors import MissingExtraError, StorageError
from terragraph.model.events import AMENDED, AUTOMATIC, following_event
from terragraph.store.contexts import Context
from terragraph.store.log import line_of
from terragraph.store.usage import Usage
from terragraph.thesaurus.concept import LEARNED
from terragraph.thesaurus.role_finder import Role
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.workspace.caches import Caches
from terragraph.workspace.role_views import RoleView

if TYPE_CHECKING:
    from terragraph.upkeep.eraser import LocalEraser
UNUSED_DAYS = 90


class UpkeepStep:
    """An `Upkeep`. A store that cannot be written is still read, so a write here may fail."""

    def __init__(self, caches: Caches) -> None:
        self.notices: dict[object, str] = {}
        self._caches = caches
        self._tidied: dict[Context, tuple[object, ...]] = {}
        self._learned: dict[Role, tuple[object, ...]] = {}

    @cached_property
    def eraser(self) -> "LocalEraser":
        from terragraph.upkeep.eraser import LocalEraser

        return LocalEraser(self._caches)

    def run(
        self,
        contexts: list[Context] | None = None,
        language: str = DEFAULT_LANGUAGE,
        *,
        follow: bool = True,
    ) -> list[Index]:
        contexts = self._caches.location.contexts() if contexts is None else contexts
        if any(self._caches.location.projects.handovers()):
            from terragraph.upkeep.handover import finish_handovers

            with suppress(OSError, StorageError):
                finish_handovers(self._caches, self.eraser)
        indexes = [i for i in map(self._caches.index, contexts) if self._catch_up(i, language)]
        if follow and (importing := list(filter(_may_have_sources, indexes))):
            from terragraph.upkeep.sources import follow_sources

            follow_sources(importing, language, self._caches.location, self.notices)
        for index in indexes:
            if self._tidied.get(index.context) != (index.version, today()):
                with suppress(OSError, StorageError):
                    retire_unused(index, language)
                    if index.context.shared_folder and (ids := index.unfollowed_tombstones()):
                        self.eraser.follow_tombstones(index, ids)
                self._tidied[index.context] = index.version, today()
        return indexes

    def run_for(self, role: PathLike | None) -> tuple[RoleView, list[Index]]:
        views, contexts = self._caches.views, self._caches.location.contexts()
        view = views.view(role, contexts)
        indexes = self.run(contexts, view.role.language)
        if not views.holds(view):
            view = views.view(role, contexts)
        versions = [index.version for index in indexes]
        if view.followers and self._learned.get(view.role) != (view, *versions):
            self._learn(view, indexes)
            # This process or another may just have learned something.
            view = views.view(role, contexts)
            self._learned[view.role] = (view, *versions)
        for index in indexes:
            if view.thesaurus.table and index.passages.unfiled(BY_TABLE):
                from terragraph.upkeep.passages import file_by_table

                file_by_table(index, view, view.thesaurus.table, self._caches.progress)
        return view, indexes

    def run_to_ask(self, role: PathLike | None) -> tuple[RoleView, list[Index]]:
        view, indexes = self.run_for(role)
        self.notices.pop(BY_MODEL, None)
        try:
            embed = self._caches.embedder(view)
        except (MissingExtraError, StorageError) as error:
            self.notices[BY_MODEL] = f"The answers come from the table, not the model. {error}"
            return view, indexes
        for index in indexes:
            if embed and index.passages.unfiled(BY_MODEL):
                from terragraph.upkeep.passages import file_by_model

                file_by_model(index, embed, self._caches.progress)
        return view, indexes

    def _catch_up(self, index: Index, language: str) -> bool:
        """What is wrong with a repository must not keep the user from their own memories."""
        self.notices.pop(index.context, None)
        try:
            has_log = index.refresh(language)
        except (StorageError, OSError) as error:
            if not index.context.shared_folder:
                raise
            self.notices[index.context] = f"The repository's memories were skipped. {error}"
            return False
        if index.has_lost_events:
            self.notices[index.context] = (
                f"The log in {index.log.folder} has lost some of what was saved. What the index "
                f"still had of it is in {index.log.lost_path}. `terragraph doctor --repair` puts "
                "that back; if you shortened the log yourself, delete that file."
            )
        return has_log

    def _learn(self, view: RoleView, indexes: list[Index]) -> None:
        views = self._caches.views
        for role, index in product(view.followers, indexes):
            folder = views.gathered(role, index.context, LEARNED)
            if index.learned_up_to(folder) < index.state.events_read:
                from terragraph.roles.learner import Learner

                own = view if role == view.role else views.view_of(role, [], Watch())
                with suppress(OSError, StorageError):
                    Learner(index, views, own).learn_new(self._caches.progress)


def _may_have_sources(index: Index) -> bool:
    if index.context.remote and index.context.remote.is_mirror:
        return False
    return bool(stamp_of(index.context.sources_path) or index.postings.facet(facets.IMPORTED))


def retire_unused(index: Index, language: str) -> None:
    """Use is counted on one machine, so it says nothing about a shared memory."""
    if index.context.is_shared or not _unused(index):
        return
    with index.writing(language):
        histories = (record.events for record in index.records.by_id(_unused(index)).values())
        change = {"status": "retired"}
        if events := [following_event(each, AMENDED, AUTOMATIC, change) for each in histories]:
            index.append(map(line_of, events))


def _unused(index: Index) -> list[str]:
    cutoff = days_ago(UNUSED_DAYS + 1)
    if not (idle := index.postings.days(facets.IDLE_SINCE, "", cutoff)):
        return []
    usage = Usage(index.context.folder)
    return [each for each in index.records.ids_at(idle) if usage.last_used(each) <= cutoff]
