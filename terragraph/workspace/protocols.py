"""How a call writes, and what keeps derived things in step.

These are protocols because their implementations need features that are built on the workspace.
`terragraph.open` and the team server each choose theirs.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Protocol

from terragraph.disk.files import PathLike
from terragraph.graph.index import Index
from terragraph.model.events import Event
from terragraph.store.contexts import Context
from terragraph.thesaurus.concept import Concept, ConceptKind
from terragraph.thesaurus.role_finder import Role
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.workspace.role_views import RoleView


class Writer(Protocol):
    """The one way to change a context: a local log, a replica, or the server's database."""

    def locked(self) -> AbstractContextManager[None]:
        """Surrounds each change. Within it the context's index is current."""

    def append(self, lines: Iterable[bytes], *, all_or_none: bool = False) -> None:
        """Add events. Without `all_or_none`, a crash can keep just the first of them."""

    def erase(self, ids: list[str], *, moved: bool = False, **marks: str) -> None:
        """Leave only a tombstone of each memory, for everyone who shares the context."""

    def teach(self, concept: Concept, kind: ConceptKind, role: Role) -> None:
        """Keep a concept with the context. It needs no lock."""

    def past(self, memory_id: str) -> list[Event]:
        """The versions that the user kept back when they moved a memory here."""

    def keep_past(self, memory_id: str, events: list[Event]) -> None: ...

    def readers(self) -> tuple[set[str], bool]:
        """The owners and teams known to read a server's context, and whether those are all."""


class Eraser(Protocol):
    """Takes text out of all that this machine has derived from it."""

    def erase(self, index: Index, ids: list[str], *, moved: bool = False, **marks: str) -> None:
        """From the log and the index too. Needs the context's lock."""

    def purge(self, index: Index) -> None:
        """Erase the text that a merge has put under a tombstone. Needs the context's lock."""

    def erase_traces(self, index: Index, ids: list[str]) -> None:
        """From all but the log and the index. Needs the context's lock."""

    def erase_mentions(self, ids: list[str]) -> None:
        """From emitted briefings and the hooks' log."""

    def erase_quotations(self, contexts: list[Context], texts: list[str]) -> None:
        """From session notes, the hooks' state, and the drafts of killed writers."""

    def unlearn(self, index: Index, events: list[Event]) -> None:
        """From the vocabulary, for memories that the index lacks. Needs the context's lock."""


class Upkeep(Protocol):
    """The step that comes before a read. `notices` are what it has to tell the user."""

    notices: dict[object, str]

    @property
    def eraser(self) -> Eraser: ...

    def run(
        self,
        contexts: list[Context] | None = None,
        language: str = DEFAULT_LANGUAGE,
        *,
        follow: bool = True,
    ) -> list[Index]:
        """Catch up, `follow` sources and retire. Gives the indexes, by default those in view."""

    def run_for(self, role: PathLike | None) -> tuple[RoleView, list[Index]]:
        """As `run`, and also let the role learn what is new if it follows the store."""

    def run_to_ask(self, role: PathLike | None) -> tuple[RoleView, list[Index]]:
        """As `run_for`, and also have the model read what is new if the role uses it."""
