"""Keep a context's memories in step with the files that they were imported from."""

from terragraph.formats.sources.registry import Registry, Source
from terragraph.graph.index import Index
from terragraph.model.errors import StorageError
from terragraph.model.names import is_parents
from terragraph.store.location import Location

_MAX_NOTICES = 3


def follow_sources(
    indexes: list[Index], language: str, location: Location, notices: dict[object, str]
) -> None:
    """Also tells each index which rules not to serve. Of two copies, the user's own is served."""
    own: set[str] = set()
    for index in sorted(indexes, key=lambda each: each.context.is_shared):
        sources = _follow(index, language, location.owner_of(index.context), notices)
        if is_parents(index.context.name):
            # The parent's CLAUDE.md is not the one that a host loads in the submodule.
            index.paths_of_sources = {each.name: each.path for each in sources}
        ids = {i for each in sources for i in each.ids}
        if index.context.is_shared:
            index.hidden |= ids & own
        else:
            own |= ids


def _follow(
    index: Index, language: str, location: Location, notices: dict[object, str]
) -> list[Source]:
    registry = Registry(index.context, location)
    if registry.is_due(index):
        from terragraph.formats.sources.catch_up import catch_up

        version = index.version
        try:
            with index.writing(language):
                news = catch_up(index, location)
        except (OSError, StorageError) as error:
            news = [f"Imported files may have changed, and cannot be followed now: {error}"]
        if news or index.version != version:
            notices[index.context.sources_path] = " ".join(news[:_MAX_NOTICES])
        registry = Registry(index.context, location)
    in_view, index.hidden = registry.in_view(), registry.hidden()
    notices[index] = " ".join([each.problem for each in in_view if each.problem][:_MAX_NOTICES])
    if not location.is_isolated:
        inside = {each.name for each in in_view if each.checkout}
        index.paths_of_sources = {e.name: e.file for e in in_view if e.name not in inside}
    return in_view
