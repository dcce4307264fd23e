"""What an open handle holds: its indexes and role views, and the rules for using them safely."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from terragraph.disk.cache import CacheResetError
from terragraph.disk.files import PathLike, storage_error
from terragraph.disk.watch import Watch
from terragraph.graph.index import Index
from terragraph.library.views import RoleView, RoleViews
from terragraph.model.errors import StorageError
from terragraph.model.progress import Progress
from terragraph.store.contexts import Context, Place
from terragraph.thesaurus.concept import LEARNED
from terragraph.thesaurus.roles import Role
from terragraph.thesaurus.stemming import DEFAULT_LANGUAGE

if TYPE_CHECKING:
    from terragraph.graph.ranking import Ranker
    from terragraph.learning.learner import Learner

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Each cache in view may need two tries: one to be discarded, one to move into memory.
_MAX_ATTEMPTS = 32


class Workspace:
    def __init__(self, place: Place, config: PathLike | None, progress: Progress) -> None:
        self.place = place
        self.progress = progress
        self.views = RoleViews(place, config)
        self.lock = threading.RLock()
        self._indexes: dict[Context, Index] = {}
        self._rankers: dict[Role, tuple[tuple[object, ...], Ranker]] = {}

    def index(self, context: Context) -> Index:
        if context not in self._indexes:
            self._indexes[context] = Index(context, self.progress)
        return self._indexes[context]

    def current_indexes(self, language: str = DEFAULT_LANGUAGE) -> list[Index]:
        """Those of the contexts in view that have a log, each caught up with it."""
        return self._refreshed(self.place.contexts(), language)

    @contextmanager
    def reading(self, indexes: list[Index] | None = None) -> Iterator[list[Index]]:
        indexes = self.current_indexes() if indexes is None else indexes
        try:
            for index in indexes:
                index.begin()
            yield indexes
        finally:
            # Let go of all before writing to any, or two readers could wait for each other.
            for index in indexes:
                index.cache.end_transaction()
        for index in indexes:
            index.keep_phrases()

    def view(self, role: PathLike | None) -> tuple[RoleView, list[Index]]:
        """The role and the indexes as of now, after a following role has learned what is new."""
        contexts = self.place.contexts()
        view = self.views.view(role, contexts)
        indexes = self._refreshed(contexts, view.role.language)
        if view.followers and self._follow(view, indexes):
            view = self.views.view(role, contexts)
        return view, indexes

    def ranker(self, view: RoleView, indexes: list[Index]) -> "Ranker":
        """Call it while reading."""
        from terragraph.graph.cooccurrence import Graph
        from terragraph.graph.ranking import Ranker

        version = (view, *[(index, index.version) for index in indexes])
        if (kept := self._rankers.get(view.role)) is None or kept[0] != version:
            ranker = Ranker(Graph(view.thesaurus, indexes), view.lexicon, view.role.name)
            kept = self._rankers[view.role] = version, ranker
        return kept[1]

    def learner(self, view: RoleView, index: Index) -> "Learner":
        from terragraph.learning.learner import Learner
        from terragraph.learning.vocabulary import Vocabulary

        vocabulary = Vocabulary(self.views.gathered(view.role, index.context, LEARNED))
        return Learner(index, vocabulary, view.thesaurus.tokeniser, view.lexicon)

    def close(self) -> None:
        with self.lock:
            self._rankers.clear()
            self.views.close()
            for index in self._indexes.values():
                index.cache.close()

    def _refreshed(self, contexts: list[Context], language: str) -> list[Index]:
        return [index for index in map(self.index, contexts) if index.refresh(language)]

    def _follow(self, view: RoleView, indexes: list[Index]) -> bool:
        """Returns whether there was anything to catch up on."""
        was_behind = False
        for role in view.followers:
            for index in indexes:
                folder = self.views.gathered(role, index.context, LEARNED)
                if index.learned_up_to(folder) < index.state.events_read:
                    was_behind = True
                    own = view if role == view.role else self.views.view_of(role, [], Watch())
                    # A store that cannot be written is still searched, with what it has learned.
                    with suppress(OSError, StorageError):
                        self.learner(own, index).learn_new(self.progress)
        return was_behind


def operation(
    work: Callable[Concatenate[Workspace, Arguments], Result],
) -> Callable[Concatenate[Workspace, Arguments], Result]:
    """Run one at a time, start over if a cache was reset, and raise only our own errors.

    So the work must be safe to repeat up to the point at which it writes to a log.
    """

    @wraps(work)
    def guarded(
        workspace: Workspace, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        with workspace.lock:
            for _ in range(_MAX_ATTEMPTS):
                try:
                    return work(workspace, *args, **kwargs)
                except CacheResetError as reset:
                    cause = reset.__cause__
                    workspace.views.forget()
                except OSError as error:
                    raise storage_error(f"use the data in {workspace.place.home}", error) from error
        raise StorageError(f"The index cannot be built: {cause}. Check the disk and the memory.")

    return guarded
