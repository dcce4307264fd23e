"""What an open handle holds: its indexes and role views, and the rules for using them safely."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

from terragraph.disk.cache import CacheResetError
from terragraph.disk.files import PathLike, checked_path, storage_error
from terragraph.disk.watch import Watch
from terragraph.graph.index import Index
from terragraph.library.roles.views import RoleView, RoleViews
from terragraph.lifecycle.retirement import retire_unused
from terragraph.model.dates import today
from terragraph.model.errors import AccessError, InvalidInputError, StorageError
from terragraph.model.events import Event, tombstone
from terragraph.model.progress import Progress
from terragraph.store.contexts import PROJECT, Context, Place
from terragraph.store.log import EventLog
from terragraph.store.settings import Settings
from terragraph.thesaurus.concept import LEARNED, Concept
from terragraph.thesaurus.roles import Role
from terragraph.thesaurus.stemming import DEFAULT_LANGUAGE

if TYPE_CHECKING:
    from terragraph.graph.ranking import Ranker
    from terragraph.learning.learner import Learner
    from terragraph.model.directory import ServerContext

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Each cache in view may need two tries: one to be discarded, one to move into memory.
_MAX_ATTEMPTS = 32
_OFFLINE_SECONDS = 60


class _Calls:
    """What the calls on one handle have in common, whoever makes them."""

    def __init__(self) -> None:
        self.depth = 0
        self.written: set[Context] = set()
        self.offline_until = 0.0


class Workspace:
    """A team server has its own kind, whose changes go to the database."""

    has_own_changes = True
    is_agent = False

    def __init__(self, place: Place, config: PathLike | None, progress: Progress) -> None:
        self.place = place
        self.progress = progress
        self.views = RoleViews(place, config)
        self.lock = threading.RLock()
        self.calls = _Calls()
        # Sentences for the user, by what they are about.
        self.news: dict[object, str] = {}
        self._tidied_at: dict[Index, tuple[object, date]] = {}
        self._followed: dict[Role, tuple[object, ...]] = {}
        self._indexes: dict[Context, Index] = {}
        self._rankers: dict[Role, tuple[tuple[object, ...], Ranker]] = {}

    def for_agent(self) -> Self:
        """The same open files, for a caller that is not the user."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), is_agent=True)
        return twin

    def check_is_user(self, deed: str) -> None:
        if self.is_agent:
            raise AccessError(f"An agent cannot {deed}; only the user can.")

    def context_for_writing(self, name: str | None) -> Context:
        """What an agent saves in a plain folder must not reach every other project."""
        if self.is_agent and name in (None, PROJECT):
            self.place.make_project()
        return self.place.context_for_writing(name)

    def past_of(self, context: Context, memory_id: str) -> list[Event]:
        """The versions that the user kept back when they moved this memory here."""
        from terragraph.store.past import Past

        return Past(context).read(memory_id) if context.is_shared else []

    def keep_past(self, context: Context, memory_id: str, events: list[Event]) -> None:
        from terragraph.store.past import Past

        Past(context).keep(memory_id, events)

    def server_contexts(self) -> "list[ServerContext]":
        """Those that the user can read, as the server has them now."""
        from terragraph.library.replicas.server import Server

        return list(Server(self).contexts())

    def notices(self) -> list[str]:
        """Sentences about what the repository asks for in vain, and about a change of project."""
        settings, account = self.place.settings(), self.place.account.read()
        found = [*settings.problems, *self.news.values(), *filter(None, [self.views.problem])]
        if account and (names := self.place.suggested_contexts()):
            found.append(
                f"The repository's settings name {', '.join(names)}. Only you can bring a context "
                "into view, with `terragraph context use NAME`."
            )
        return found

    def index(self, context: Context) -> Index:
        if context not in self._indexes:
            self._indexes[context] = Index(context, self.log_of(context), self.progress)
        return self._indexes[context]

    def log_of(self, context: Context) -> EventLog:
        return context.log()

    @contextmanager
    def claim(self, context: Context) -> Iterator[None]:
        """Surrounds each change that the user makes to a context."""
        check_can_write(context)
        yield
        if context.remote:
            self.calls.written.add(context)

    def check_is_held(self, context: Context) -> None:
        """Needs the lock: a sync may have removed the replica while this writer waited for it."""
        if not (context.remote and self.has_own_changes):
            return
        account = self.place.account.read()
        if not account or context.remote.id not in (each.id for each in account.held):
            raise AccessError(f"{context.name} has just left this machine. Nothing was changed.")

    def erase(self, index: Index, ids: list[str], *, moved: bool = False, **marks: str) -> None:
        """For everyone who shares the context. Needs its claim and lock."""
        from terragraph.library.forgetting import erase_here
        from terragraph.store.replica import Outbox

        if index.context.remote:
            # With a move go the ids of the events that were copied, for the server to compare.
            seen = [e for r in index.records.by_id(ids).values() for e in r.events] if moved else []
            Outbox(index.context.folder).add([*seen, *(tombstone(i, moved=moved) for i in ids)])
        erase_here(self, index, ids, moved=moved, **marks)

    def teach_context(self, context: Context, concept: Concept, kind: str) -> None:
        """Add a concept to the role that a server's context carries."""
        from terragraph.library.replicas import syncing

        syncing.teach(self, context, concept, kind)

    def deliver(self, contexts: set[Context]) -> None:
        """Send what was just written to replicas, unless the server has lately failed to answer."""
        from terragraph.library.replicas.syncing import send_promptly

        if time.monotonic() >= self.calls.offline_until and not send_promptly(self, contexts):
            self.calls.offline_until = time.monotonic() + _OFFLINE_SECONDS

    def settings(self) -> Settings:
        return self.place.settings().with_environment()

    def current_indexes(self, language: str = DEFAULT_LANGUAGE) -> list[Index]:
        """Those of the contexts in view that have a log, each caught up with it."""
        return self.refreshed(self.place.contexts(), language)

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
        indexes = self.refreshed(contexts, view.role.language)
        if not self.views.holds(view):
            view = self.views.view(role, contexts)
        if view.followers:
            state = (view, *[index.version for index in indexes])
            if self._followed.get(view.role) != state:
                self._follow(view, indexes)
                # This process or another may just have learned something.
                view = self.views.view(role, contexts)
                self._followed[view.role] = (view, *state[1:])
        return view, indexes

    def checked_output(self, path: PathLike) -> str:
        """A path that the user wants written, unless that would damage a store."""
        stores = [os.path.realpath(context.log().folder) for context in self.place.contexts()]
        if os.path.dirname(os.path.realpath(text := checked_path(path))) in stores:
            raise InvalidInputError(f"{text} is inside the store itself. Name another folder.")
        return text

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
        return Learner(index, vocabulary, view.thesaurus, view.lexicon)

    def close(self) -> None:
        with self.lock:
            self._rankers.clear()
            self.views.close()
            for index in self._indexes.values():
                index.cache.close()
            self._indexes.clear()
            self._tidied_at.clear()
            self._followed.clear()

    def refreshed(self, contexts: list[Context], language: str = DEFAULT_LANGUAGE) -> list[Index]:
        if any(context.name == PROJECT for context in contexts):
            # A store that cannot be written is still read.
            with suppress(OSError, StorageError):
                self.finish_handovers()
        indexes = [index for index in map(self.index, contexts) if self._refresh(index, language)]
        for index in indexes:
            if self._tidied_at.get(index) != (index.version, today()):
                # A store that cannot be written is still read.
                with suppress(OSError, StorageError):
                    retire_unused(index, language)
                    self._follow_others_forgetting(index)
                self._tidied_at[index] = index.version, today()
        return indexes

    def finish_handovers(self) -> None:
        if any(self.place.projects.handovers()):
            from terragraph.library.handover import finish_handovers

            finish_handovers(self)

    def _refresh(self, index: Index, language: str) -> bool:
        """What is wrong with a repository must not keep the user from their own memories."""
        self.news.pop(index.context, None)
        try:
            return index.refresh(language)
        except (StorageError, OSError) as error:
            if not index.context.shared_folder:
                raise
            self.news[index.context] = f"The repository's memories were skipped. {error}"
            return False

    def _follow_others_forgetting(self, index: Index) -> None:
        """A tombstone that git brings must reach this machine's learned words and briefings too."""
        if not index.context.shared_folder or not (ids := index.unfollowed_tombstones()):
            return
        from terragraph.library.forgetting import erase_traces_of_others

        with index.writing():
            erase_traces_of_others(self, index, ids)
            index.note_followed(ids)

    def _follow(self, view: RoleView, indexes: list[Index]) -> None:
        for role in view.followers:
            for index in indexes:
                folder = self.views.gathered(role, index.context, LEARNED)
                if index.learned_up_to(folder) < index.state.events_read:
                    own = view if role == view.role else self.views.view_of(role, [], Watch())
                    # A store that cannot be written is still searched, with what it has learned.
                    with suppress(OSError, StorageError):
                        self.learner(own, index).learn_new(self.progress)


def check_can_write(context: Context) -> None:
    if context.remote and not context.remote.can_write:
        raise AccessError(
            f"You can read {context.name}, but not write to it. "
            "If you have been given that right, run `terragraph sync`."
        )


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
            workspace.calls.depth += 1
            try:
                result = attempt(workspace, *args, **kwargs)
            finally:
                workspace.calls.depth -= 1
            if workspace.calls.depth or not workspace.calls.written:
                return result
            written, workspace.calls.written = workspace.calls.written, set()
        # Other threads need not wait for the network.
        workspace.deliver(written)
        return result

    def attempt(
        workspace: Workspace, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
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
