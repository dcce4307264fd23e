"""Write a context whose log is on this machine: a private one, or a repository's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from terragraph.disk.cache import CacheResetError
from terragraph.model.events import Event
from terragraph.model.names import PROJECT
from terragraph.store.contexts import Context
from terragraph.store.past import Past
from terragraph.thesaurus.concept import Concept, ConceptKind
from terragraph.thesaurus.role_finder import Role
from terragraph.workspace.workspace import Workspace


class LocalWriter:
    """A `Writer`."""

    def __init__(self, workspace: Workspace, context: Context) -> None:
        self.workspace = workspace
        self.context = context
        self.index = workspace.caches.index(context)

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.context.shared_folder:
            self.context.check_can_write()
        with self.index.writing():
            if self.index.state.unpurged:
                self.workspace.upkeep.eraser.purge(self.index)
            first_new = self.index.state.events_read + 1
            yield
            if self.context.name == PROJECT:
                # The change is made, and must not be reported as failed.
                with suppress(OSError, CacheResetError):
                    rows = range(first_new, self.index.state.events_read + 1)
                    self.workspace.location.note_saved(
                        self.context, self.index.records.ids_at(rows)
                    )

    def append(self, lines: Iterable[bytes], *, all_or_none: bool = False) -> None:
        self.index.append(lines, all_or_none=all_or_none)

    def erase(self, ids: list[str], *, moved: bool = False, **marks: str) -> None:
        self.workspace.upkeep.eraser.erase(self.index, ids, moved=moved, **marks)

    def teach(self, concept: Concept, kind: ConceptKind, role: Role) -> None:
        from terragraph.thesaurus.vocabulary import supply

        with self.index.log.lock():
            supply(self.workspace.views.gathered(role, self.context, kind), [concept])

    def past(self, memory_id: str) -> list[Event]:
        return Past(self.context).read(memory_id) if self.context.is_shared else []

    def keep_past(self, memory_id: str, events: list[Event]) -> None:
        Past(self.context).keep(memory_id, events)

    def readers(self) -> tuple[set[str], bool]:
        return set(), False
