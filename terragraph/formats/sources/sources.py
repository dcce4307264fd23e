"""`memory.sources`: list the files that are followed, take one out, and find more."""

import builtins
import os
from typing import Literal, NamedTuple, TypeAlias

from terragraph.disk.files import PathLike, checked_path, storage_errors
from terragraph.formats.sources.finder import claude_memory_folder, find_in, kind_by_place
from terragraph.formats.sources.follower import Follower
from terragraph.formats.sources.registry import Registry, Source
from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.model.errors import UnknownNameError, suggestion
from terragraph.model.text import GENERATED_MARK
from terragraph.store.log import line_of
from terragraph.workspace.workspace import HasWorkspace, operation

SourceState: TypeAlias = Literal["followed", "missing", "outdated", "unreadable", "not followed"]


class SourceFile(NamedTuple):
    """`memories` counts its live ones. It has no `path` if this machine has not seen the file.

    One that is "outdated" has changed since it was imported into a shared context.
    """

    name: str
    path: str | None
    context: str
    memories: int
    state: SourceState


class Sources(HasWorkspace):
    """A source is a Markdown file that was imported. Its memories change when it does."""

    @operation
    def list(self) -> tuple[SourceFile, ...]:
        """Those of the contexts in view that have any live memory."""
        found = []
        with reading(self._workspace.upkeep.run()) as indexes:
            for index in indexes:
                registry, name = (
                    Registry(index.context, self._workspace.location),
                    index.context.name,
                )
                live = index.postings.facet(facets.LIVE)
                for source in registry.in_view():
                    if count := len(index.records.rows_of(source.ids) & live):
                        found.append(
                            SourceFile(source.name, source.path, name, count, _state(source))
                        )
                for file, memories in registry.unheld(index).items():
                    found.append(SourceFile(file, None, name, len(memories), "not followed"))
        return tuple(sorted(found, key=lambda each: (each.context, each.name)))

    @operation
    def remove(self, source: PathLike, *, keep: bool = False) -> int:
        """Stop following a file or a folder, and retire its memories unless you `keep` them.

        Returns their number. Importing it again brings them back. Raises UnknownNameError, and
        AccessError for an agent.
        """
        workspace, wanted = self._workspace, checked_path(source)
        workspace.check_is_user("take a source out")
        with reading(workspace.upkeep.run()) as indexes:
            contexts = [each.context for each in indexes if any(self._matching(each, wanted)[1:])]
        if not contexts:
            nearest = suggestion(wanted, (each.name for each in self.list()))
            raise UnknownNameError(f"No memories in view were imported from {wanted}.{nearest}")
        count = 0
        for context in contexts:
            with workspace.writing(context) as index:
                registry, sources, strays = self._matching(index, wanted)
                follower = Follower(index, registry, context.author)
                count += _stop(follower, sources, strays, keep=keep)
                if events := follower.ledger.events:
                    workspace.writer(context).append(map(line_of, events), all_or_none=True)
                registry.save()
        return count

    @operation
    def found(self) -> tuple[str, ...]:
        """The project's rule files and notes, and Claude Code's memory of it, not yet imported."""
        location = self._workspace.location
        if not location.is_in_project or location.is_elsewhere:
            return ()
        registries = [Registry(index.context, location) for index in self._workspace.upkeep.run()]
        known = {source.path for registry in registries for source in registry.in_view()}
        own = claude_memory_folder(location.main_folder)
        with storage_errors("look for rule files"):
            files = {
                e: kind_by_place(e) for e in find_in(location.project_folder, is_top=True).files
            }
            files |= find_in(own).files if os.path.isdir(own) else {}
            return tuple(
                file
                for file, kind in files.items()
                if kind and known.isdisjoint((file, os.path.realpath(file))) and not _is_ours(file)
            )

    def _matching(
        self, index: Index, wanted: str
    ) -> tuple[Registry, builtins.list[Source], builtins.list[str]]:
        """A path on this machine counts before a name."""
        registry = Registry(index.context, self._workspace.location)
        sources = registry.under(wanted) or [
            each for each in registry.in_view() if each.name == wanted
        ]
        strays = registry.unheld(index).get(wanted, [])
        return registry, sources, [each.id for each in strays]


def _stop(follower: Follower, sources: list[Source], strays: list[str], *, keep: bool) -> int:
    registry, had, kept = follower.registry, set[str](), set[str]()
    (kept if keep else had).update(strays)
    for source in sources:
        for copy in registry.copies_of(source):
            had.update(copy.ids)
            registry.put(copy.unread()._replace(is_followed=False))
        ids = (source.ids or source.outdated) if keep else ()
        registry.put(source.unread()._replace(is_followed=False, ids=ids))
        kept.update(ids)
    for memory in follower.ledger.all_filed(sorted(kept)):
        follower.ledger.amend(memory, {"status": "active"} if memory.status == "retired" else {})
    follower.retire(had - registry.held())
    return len(kept if keep else follower.leaving)


def _state(source: Source) -> SourceState:
    if not source.is_followed:
        return "not followed"
    if source.problem:
        return "outdated" if source.awaits_import else "unreadable"
    return "followed" if os.path.exists(source.path) else "missing"


def _is_ours(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(GENERATED_MARK)) in (b"", GENERATED_MARK.encode())
