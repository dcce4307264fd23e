"""The indexes, role views and rankers that a handle keeps open between calls."""

from typing import TYPE_CHECKING

from terragraph.disk.files import PathLike
from terragraph.graph.index import Index
from terragraph.model.progress import Progress
from terragraph.store.contexts import Context
from terragraph.store.location import Location
from terragraph.thesaurus.role_finder import Role
from terragraph.workspace.role_views import RoleView, RoleViews

if TYPE_CHECKING:
    from terragraph.graph.ranker import Ranker


class Caches:
    """Nothing here changes a log, and all of it can be closed and opened again."""

    def __init__(self, location: Location, config: PathLike | None, progress: Progress) -> None:
        self.location = location
        self.progress = progress
        self.views = RoleViews(location, config)
        self._indexes: dict[Context, Index] = {}
        self._rankers: dict[Role, tuple[tuple[object, ...], Ranker]] = {}

    def index(self, context: Context) -> Index:
        if context not in self._indexes:
            self._indexes[context] = Index(context, self.progress)
        return self._indexes[context]

    def current(self, context: Context) -> list[Index]:
        """The context's index, caught up with its log. Nothing, if it has no log."""
        return [index] if (index := self.index(context)).refresh() else []

    def ranker(self, view: RoleView, indexes: list[Index]) -> "Ranker":
        """Call it while reading."""
        from terragraph.graph.ranker import Ranker

        version = (view, *[(index, index.version) for index in indexes])
        if (kept := self._rankers.get(view.role)) is None or kept[0] != version:
            ranker = Ranker(view.thesaurus, indexes, view.lexicon, view.role.name)
            kept = self._rankers[view.role] = version, ranker
        return kept[1]

    def close(self) -> None:
        self._rankers.clear()
        self.views.close()
        for index in self._indexes.values():
            index.cache.close()
        self._indexes.clear()
