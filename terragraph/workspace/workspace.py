"""What every call is given: where it is, the open caches, a way to write, and who is calling.

Writing and upkeep are protocols, because their implementations need features that are built on
this module. `terragraph.open` and the team server each choose theirs.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar

from terragraph.disk.cache import CacheResetError
from terragraph.disk.files import PathLike, storage_error
from terragraph.graph.index import Index
from terragraph.model.errors import AccessError, StorageError
from terragraph.model.events import Event
from terragraph.model.names import PROJECT
from terragraph.model.progress import Progress
from terragraph.store.contexts import Context
from terragraph.store.location import Location
from terragraph.store.settings import Settings
from terragraph.thesaurus.concept import Concept, ConceptKind
from terragraph.thesaurus.role_finder import Role
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.workspace.caches import Caches
from terragraph.workspace.role_views import RoleView, RoleViews

# Each cache in view may need two tries: one to be discarded, one to move into memory.
_MAX_ATTEMPTS = 32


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
        self, contexts: list[Context] | None = None, language: str = DEFAULT_LANGUAGE
    ) -> list[Index]:
        """Catch up and retire. Gives the indexes of the contexts, by default those in view."""

    def run_for(self, role: PathLike | None) -> tuple[RoleView, list[Index]]:
        """As `run`, and also let the role learn what is new if it follows the store."""


class Calls:
    """The calls on one handle run one at a time. `afterwards` has work that needs no lock.

    Until `offline_until`, changes are not sent to a server that has just failed to answer.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.depth = 0
        self.offline_until = 0.0
        self.afterwards: dict[object, Callable[[], None]] = {}


class Workspace(NamedTuple):
    caches: Caches
    upkeep: Upkeep
    writer_for: Callable[["Workspace", Context], Writer]
    calls: Calls
    is_agent: bool = False

    @property
    def location(self) -> Location:
        return self.caches.location

    @property
    def views(self) -> RoleViews:
        return self.caches.views

    @property
    def progress(self) -> Progress:
        return self.caches.progress

    def settings(self) -> Settings:
        return self.location.settings().with_environment()

    def notices(self) -> list[str]:
        """Sentences that the user should see with any result, and once in a conversation."""
        found = [*self.location.notices(), *self.upkeep.notices.values(), self.views.problem]
        return list(filter(None, found))

    def for_agent(self) -> "Workspace":
        return self._replace(is_agent=True)

    def check_is_user(self, deed: str) -> None:
        if self.is_agent:
            raise AccessError(f"An agent cannot {deed}; only the user can.")

    def context_for_writing(self, name: str | None) -> Context:
        """What an agent saves in a plain folder must not reach every other project."""
        if self.is_agent and name in (None, PROJECT):
            self.location.make_project()
        return self.location.context_for_writing(name)

    def writer(self, context: Context) -> Writer:
        return self.writer_for(self, context)

    @contextmanager
    def writing(self, context: Context) -> Iterator[Index]:
        """The context's index, locked and current. Change the context through its `writer`."""
        with self.writer(context).locked():
            yield self.caches.index(context)

    def close(self) -> None:
        with self.calls.lock:
            self.caches.close()


class HasWorkspace:
    """The base of a class whose methods are operations."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace


Owner = TypeVar("Owner", bound=Workspace | HasWorkspace)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def operation(
    work: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Run one at a time, start over if a cache was reset, and raise only our own errors.

    So the work must be safe to repeat up to the point at which it writes to a log.
    """

    @wraps(work)
    def guarded(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        workspace: Workspace = owner._workspace if isinstance(owner, HasWorkspace) else owner
        calls = workspace.calls
        with calls.lock:
            calls.depth += 1
            try:
                result = _attempt(workspace, lambda: work(owner, *args, **kwargs))
            finally:
                calls.depth -= 1
            if calls.depth or not calls.afterwards:
                return result
            due, calls.afterwards = calls.afterwards, {}
        for step in due.values():
            step()
        return result

    return guarded


def _attempt(workspace: Workspace, work: Callable[[], Result]) -> Result:
    for _ in range(_MAX_ATTEMPTS):
        try:
            return work()
        except CacheResetError as reset:
            cause = reset.__cause__
            workspace.views.forget()
        except OSError as error:
            raise storage_error(f"use the data in {workspace.location.home}", error) from error
    raise StorageError(f"The index cannot be built: {cause}. Check the disk and the memory.")
