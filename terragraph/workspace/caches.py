"""The indexes, role views and rankers that a handle keeps open between calls."""

from typing import TYPE_CHECKING

from terragraph.disk.cache import Cache
from terragraph.disk.files import PathLike
from terragraph.graph.index import Index
from terragraph.graph.passage_index import BY_MODEL, BY_TABLE
from terragraph.model.progress import Progress
from terragraph.store.contexts import Context
from terragraph.store.location import Location
from terragraph.thesaurus.role_finder import Role
from terragraph.workspace.role_views import RoleView, RoleViews

if TYPE_CHECKING:
    from terragraph.graph.meaning.ranker import Embed
    from terragraph.graph.ranker import Ranker


class Caches:
    """Nothing here changes a log, and all of it can be closed and opened again."""

    def __init__(self, location: Location, config: PathLike | None, progress: Progress) -> None:
        self.location = location
        self.progress = progress
        self.views = RoleViews(location, config)
        self._indexes: dict[Context, Index] = {}
        self._rankers: dict[Role, tuple[tuple[object, ...], Ranker]] = {}
        self._embedders: dict[str, Embed] = {}
        self._files: dict[str, Cache] = {}

    def file(self, path: str, schema: str, version: str) -> Cache:
        """A feature's own cache, which stays open as the indexes do."""
        cache = self._files.setdefault(path, Cache(path, schema, version))
        cache.follow_file()
        return cache

    def index(self, context: Context) -> Index:
        if context not in self._indexes:
            self._indexes[context] = Index(context, self.progress)
        return self._indexes[context]

    def current(self, context: Context) -> list[Index]:
        """The context's index, caught up with its log. Nothing, if it has no log."""
        return [index] if (index := self.index(context)).refresh() else []

    def ranker(self, view: RoleView, indexes: list[Index]) -> "Ranker":
        """Call it while reading."""
        embed = self._embedders.get(view.model_marker or "")
        filed = [index.passages.last_row(BY_MODEL if embed else BY_TABLE) for index in indexes]
        version = (view, embed, *filed, *[(index, index.version) for index in indexes])
        if (kept := self._rankers.get(view.role)) is None or kept[0] != version:
            kept = self._rankers[view.role] = version, ranker_for(view, indexes, embed)
        return kept[1]

    def embedder(self, view: RoleView) -> "Embed | None":
        """The model, if the role uses it. It is never downloaded here."""
        if view.model_marker and view.model_marker not in self._embedders:
            from terragraph.thesaurus.embedder import embedder_named_in

            self._embedders[view.model_marker] = embedder_named_in(view.model_marker).as_bytes
        return self._embedders.get(view.model_marker or "")

    def drop_deleted(self) -> bool:
        """After a file has failed. True if a context has left the view, and a call can go again."""
        return False

    def close(self) -> None:
        self._rankers.clear()
        self.views.close()
        for index in self._indexes.values():
            index.cache.close()
        self._indexes.clear()
        while self._files:
            self._files.popitem()[1].close()


def ranker_for(view: RoleView, indexes: list[Index], embed: "Embed | None") -> "Ranker":
    if table := view.thesaurus.table:
        from terragraph.graph.meaning.ranker import MeaningRanker

        return MeaningRanker(view.thesaurus, indexes, view.lexicon, view.role.name, table, embed)
    from terragraph.graph.ranker import Ranker

    return Ranker(view.thesaurus, indexes, view.lexicon, view.role.name)
