"""What every call is given: where it is, the open caches, a way to write, and who is calling."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from terragraph.disk.cache import CacheResetError
from terragraph.disk.files import let_go_of_files, storage_error
from terragraph.graph.index import Index
from terragraph.model.errors import AccessError, StorageError
from terragraph.model.names import PROJECT
from terragraph.store.contexts import Context
from terragraph.store.settings import Settings
from terragraph.workspace.caches import Caches

if TYPE_CHECKING:
    from terragraph.workspace.protocols import Upkeep, Writer

# Each cache in view may need two tries: one to be discarded, one to move into memory.
_MAX_ATTEMPTS = 32


class Calls:
    """The calls on one handle run one at a time. `afterwards` has work that needs no lock.

    Until `offline_until`, changes are not sent to a server that has just failed to answer.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.depth = 0
        self.offline_until = 0.0
        self.afterwards: dict[object, Callable[[], None]] = {}


class Workspace:
    """`writer_for` gives the writer of a context."""

    def __init__(
        self,
        caches: Caches,
        upkeep: "Upkeep",
        writer_for: Callable[["Workspace", Context], "Writer"],
    ) -> None:
        self.caches = caches
        self.location = caches.location
        self.views = caches.views
        self.progress = caches.progress
        self.upkeep = upkeep
        self.calls = Calls()
        self.is_agent = False
        self._writer_for = writer_for

    def settings(self) -> Settings:
        return self.location.settings().with_environment()

    def notices(self) -> list[str]:
        """Sentences that the user should see with any result, and once in a conversation."""
        found = [*self.location.notices(), *self.upkeep.notices.values(), self.views.problem]
        found.append(self.views.fault_notice)
        found.append(self.location.project_notice(is_seen=not self.is_agent))
        return list(filter(None, found))

    def for_agent(self) -> "Workspace":
        """The same open files and the same lock, for a caller that is not the user."""
        twin = Workspace(self.caches, self.upkeep, self._writer_for)
        twin.calls, twin.is_agent = self.calls, True
        return twin

    def check_is_user(self, deed: str) -> None:
        if self.is_agent:
            raise AccessError(f"An agent cannot {deed}; only the user can.")

    def context_for_writing(self, name: str | None) -> Context:
        """What an agent saves in a plain folder must not reach every other project."""
        if self.is_agent and name in (None, PROJECT):
            self.location.make_project()
        elif name in (None, PROJECT):
            self.location.choose_project()
        return self.location.context_for_writing(name)

    def writer(self, context: Context) -> "Writer":
        return self._writer_for(self, context)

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
                if not calls.depth:
                    let_go_of_files()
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
        except (OSError, StorageError) as error:
            if workspace.calls.depth == 1 and workspace.caches.drop_deleted():
                cause = error
            elif isinstance(error, StorageError):
                raise
            else:
                raise storage_error(f"use the data in {workspace.location.home}", error) from error
    raise StorageError(f"The index cannot be built: {cause}. Check the disk and the memory.")
