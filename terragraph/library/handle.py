"""The open handle. Each call imports only what it needs, to keep a fresh process quick."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Self, Unpack

from terragraph.disk.files import PathLike, storage_errors
from terragraph.library import finding
from terragraph.library.workspace import Workspace
from terragraph.model.credentials import masked
from terragraph.model.fields import as_texts
from terragraph.model.progress import Progress, no_progress
from terragraph.store.contexts import Place
from terragraph.store.hook_log import HookLog, LogEntry

if TYPE_CHECKING:
    from terragraph.backup.restoring import Restored
    from terragraph.backup.writing import BackedUp
    from terragraph.graph.answer import Answer
    from terragraph.graph.filters import Filters
    from terragraph.interchange.importing import ImportReport
    from terragraph.learning.evaluation import Evaluation, Question
    from terragraph.library.contexts import Contexts
    from terragraph.library.conversations.conversation import Conversation
    from terragraph.library.doctor import Checkup
    from terragraph.library.forgetting import Forgotten
    from terragraph.library.moving import Moved
    from terragraph.library.overview import Drift, Emitted
    from terragraph.library.replicas.server import Server
    from terragraph.library.roles.calls import Roles
    from terragraph.library.roles.changes import Learned
    from terragraph.library.saving import Fields, Receipt
    from terragraph.lifecycle.briefing import Briefing
    from terragraph.lifecycle.commitments import Commitment
    from terragraph.lifecycle.history import Version
    from terragraph.lifecycle.injection import Applied
    from terragraph.lifecycle.pinning import PinnedBudget
    from terragraph.lifecycle.status import Status
    from terragraph.model.memory import Memory


def open(
    root: PathLike | None = None,
    *,
    config: PathLike | None = None,
    folder: PathLike | None = None,
    project: str | None = None,
    progress: Progress = no_progress,
) -> Terragraph:
    """Open the memories in view. Nothing is created until something is saved.

    `root` selects one isolated data root, as `TERRAGRAPH_DATA` does. Without one, the view is the
    user's global context and the project around `folder`, by default the working folder.
    `project` names another of the user's projects instead. `config` is a Terraphim config file.
    `progress` is told about long work.
    """
    with storage_errors("find the data folder"):
        return Terragraph(Workspace(Place(root, folder, project), config, progress))


class Terragraph:
    """Safe across threads, and sees what other processes write. Raises only TerragraphError."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the open files. A later call opens them again."""
        self._workspace.close()

    def as_agent(self) -> Terragraph:
        """The same memories, for calls that a model makes.

        Through it, erasing, importing, accepting a proposal, teaching a role and any change to a
        pinned memory raise AccessError. What it saves in a plain folder makes that a project.
        """
        return Terragraph(self._workspace.for_agent())

    @property
    def data_folder(self) -> str:
        """The isolated root, or else the user's data folder."""
        return self._workspace.place.home

    @property
    def is_isolated(self) -> bool:
        return self._workspace.place.is_isolated

    @property
    def project_folder(self) -> str:
        """The top of the project, or else the folder that was opened."""
        return self._workspace.place.project_folder

    @property
    def roles(self) -> Roles:
        from terragraph.library.roles.calls import Roles

        return Roles(self._workspace)

    @property
    def contexts(self) -> Contexts:
        from terragraph.library.contexts import Contexts

        return Contexts(self._workspace)

    @property
    def server(self) -> Server:
        from terragraph.library.replicas.server import Server

        return Server(self._workspace)

    @property
    def has_replicas(self) -> bool:
        """Whether a sync could have something to do here. Unlike `server`, it loads nothing."""
        place = self._workspace.place
        with storage_errors("read the login"):
            account = place.account.read()
            return bool(account and (account.held or place.settings().server_contexts))

    def init(self, *, repo: bool = False) -> Learned:
        """Have the `default` role learn from every memory, present and future.

        A folder without git becomes a project, unless it is the home folder. `repo` also makes the
        repository's folder for shared memories and roles.
        """
        if repo:
            self.contexts.share()
        with storage_errors("make this folder a project"):
            self._workspace.place.make_project(even_inside_one=True)
        return self.roles.learn("default", follow=True)

    def capture(
        self,
        content: str,
        *,
        context: str | None = None,
        role: PathLike | None = None,
        concepts: Iterable[str] = (),
        allow_secrets: bool = False,
        **fields: Unpack[Fields],
    ) -> Memory:
        """Save a memory, on disk before this returns.

        The text of a live memory of the same context and type returns that memory, with the
        fields applied, unless it has another due date. Each of `concepts` is "Name: term, term",
        and joins the vocabulary that `role` has in this context. A credential raises
        CredentialError unless it is allowed, or the source is hook or auto, and then it is masked.
        """
        from terragraph.library.saving import Capture, capture

        request = Capture(content, fields, context, role, as_texts(concepts), allow_secrets)
        return capture(self._workspace, request).memory

    def save(
        self,
        content: str,
        *,
        context: str | None = None,
        role: PathLike | None = None,
        concepts: Iterable[str] = (),
        allow_secrets: bool = False,
        **fields: Unpack[Fields],
    ) -> Receipt:
        """As `capture`, and also report what happened and whether `role` can reach the memory."""
        from terragraph.library.saving import Capture, capture, with_advice

        request = Capture(content, fields, context, role, as_texts(concepts), allow_secrets)
        return with_advice(self._workspace, capture(self._workspace, request), role)

    def amend(
        self,
        memory_id: str,
        content: str | None = None,
        *,
        remove_tags: Iterable[str] = (),
        remove_paths: Iterable[str] = (),
        allow_secrets: bool = False,
        **fields: Unpack[Fields],
    ) -> Memory:
        """Change the text or fields. Tags and paths are added to. `verified` stays as it is."""
        from terragraph.library.correcting import amend

        remove = {"tags": as_texts(remove_tags), "paths": as_texts(remove_paths)}
        return amend(self._workspace, memory_id, content, fields, remove, allow_secrets)

    def supersede(
        self,
        memory_id: str,
        content: str | None = None,
        *,
        by: str | None = None,
        allow_secrets: bool = False,
        **fields: Unpack[Fields],
    ) -> Memory:
        """Replace a memory with new text, or `by` a saved one, and take it out of retrieval.

        The replacement inherits its title, type, tags, paths and switches.
        """
        from terragraph.library.correcting import supersede

        return supersede(self._workspace, memory_id, content, by, fields, allow_secrets)

    def forget(self, memory_id: str) -> Forgotten:
        """Erase a memory and its history for good. Only a tombstone with its id stays."""
        return self.forget_all([memory_id])[0]

    def forget_all(self, ids: Iterable[str]) -> tuple[Forgotten, ...]:
        """As `forget`, and much quicker for many. If an id names no memory, none is erased."""
        from terragraph.library.forgetting import forget

        return forget(self._workspace, as_texts(ids))

    def move(self, memory_id: str, to: str, *, allow_secrets: bool = False) -> Moved:
        """Move a memory to another context. New readers get only its current version.

        The earlier versions stay in your own `history` of it. A move to or from a server's
        context needs the server.
        """
        return self.move_all([memory_id], to, allow_secrets=allow_secrets)[0]

    def move_all(
        self, ids: Iterable[str], to: str, *, allow_secrets: bool = False
    ) -> tuple[Moved, ...]:
        """As `move`. All are checked for credentials first, and those already there are left."""
        from terragraph.library.moving import move_all

        return move_all(self._workspace, as_texts(ids), to, allow_secrets=allow_secrets)

    def history(self, memory_id: str) -> tuple[Version, ...]:
        """Each version, the oldest first."""
        from terragraph.library.correcting import history

        return history(self._workspace, memory_id)

    def verify(self, memory_id: str) -> Memory:
        """Record that it was checked today, and still holds."""
        from terragraph.library.correcting import verify

        return verify(self._workspace, memory_id)

    def reinforce(self, memory_id: str) -> Memory:
        """Record that it proved its worth today. Twice in a day counts once."""
        from terragraph.library.correcting import reinforce

        return reinforce(self._workspace, memory_id)

    def resolve(
        self, memory_id: str, note: str | None = None, *, allow_secrets: bool = False
    ) -> Memory:
        """Close a commitment or a blocker."""
        from terragraph.library.correcting import resolve

        return resolve(self._workspace, memory_id, note, allow_secrets=allow_secrets)

    def commitments(
        self,
        *,
        overdue: bool = False,
        stale: bool = False,
        all: bool = False,
        all_projects: bool = False,
    ) -> tuple[Commitment, ...]:
        """Open commitments and blockers, the soonest first. `all` adds those of other statuses."""
        from terragraph.library.overview import commitments

        return commitments(
            self._workspace, overdue=overdue, stale=stale, every=all, all_projects=all_projects
        )

    def pinned_budgets(self) -> tuple[PinnedBudget, ...]:
        """How full each context in view is of pinned memories."""
        from terragraph.library.overview import pinned_budgets

        return pinned_budgets(self._workspace)

    def briefing(self, *, budget: int = 24_999) -> Briefing:
        """What a conversation starts with, in under 200 lines and `budget` bytes."""
        from terragraph.library.overview import briefing

        return briefing(self._workspace, budget)

    def emit(self, path: PathLike | None = None) -> Emitted:
        """Write the briefing to a file. Raises ConflictError rather than replace another's file."""
        from terragraph.library.overview import emit

        return emit(self._workspace, path)

    def check(self, path: PathLike | None = None) -> Drift:
        """Compare an emitted file with the memories."""
        from terragraph.library.overview import check

        return check(self._workspace, path)

    def status(self) -> Status:
        """Counts, defects and budgets."""
        from terragraph.library.overview import status

        return status(self._workspace)

    def show(self, memory_id: str) -> Memory:
        """The memory with this id, or unique prefix of one. Raises MemoryNotFoundError."""
        return finding.show(self._workspace, memory_id)

    def list(
        self, *, limit: int | None = None, offset: int = 0, **filters: Unpack[Filters]
    ) -> tuple[Memory, ...]:
        """Memories of every status, the newest first."""
        return finding.listed(self._workspace, limit, offset, filters)

    def count(self, **filters: Unpack[Filters]) -> int:
        """How many memories `list` would give."""
        return finding.counted(self._workspace, filters)

    def retrieve(
        self,
        query: str,
        role: PathLike | None = None,
        limit: int = 20,
        *,
        offset: int = 0,
        all: bool = False,
        explain: bool = False,
        **filters: Unpack[Filters],
    ) -> Answer:
        """The live memories that share the role's concepts with the query, best first.

        `all` drops the bar that weak evidence must clear. `explain` fills in each hit's
        evidence. Raises RoleNotFoundError.
        """
        return finding.retrieve(
            self._workspace, query, role, (limit, offset), filters, use_bar=not all, explain=explain
        )

    def apply(
        self, prompt: str, role: PathLike | None = None, *, limit: int = 5, budget: int = 8_000
    ) -> Applied:
        """The context that would be added to a prompt, within `budget` bytes. Runs nothing."""
        from terragraph.library.conversations.injecting import preview

        return preview(self._workspace, prompt, role, budget, limit)

    def conversation(
        self,
        conversation_id: str,
        *,
        budget: int = 9_900,
        is_loaded: Callable[[str], bool] | None = None,
        catching_up: bool = False,
    ) -> Conversation:
        """What the hooks do, for a host of your own. The class explains the options."""
        from terragraph.library.conversations.conversation import Conversation

        return Conversation(self._workspace, conversation_id, budget, is_loaded, catching_up)

    def accept(self, memory_id: str, content: str | None = None) -> Memory:
        """Make a proposed memory live, with other text if given."""
        from terragraph.library.conversations.proposals import accept

        return accept(self._workspace, memory_id, content)

    def reject(self, memory_id: str) -> Forgotten:
        """Erase a proposed memory. The same statement is not proposed again."""
        from terragraph.library.conversations.proposals import reject

        return reject(self._workspace, memory_id)

    def retold_request(self, content: str, concepts: Iterable[str] = ()) -> Memory | None:
        """The memory that the user lately asked for, if `content` only says it again."""
        from terragraph.library.conversations.proposals import retold_request

        return retold_request(self._workspace, content, as_texts(concepts))

    def hook_log(self, *, limit: int = 20) -> tuple[LogEntry, ...]:
        """What the hooks gave to agents in this project, and their errors, the newest first."""
        return finding.hook_log(self._workspace, limit)

    def log_hook_error(self, event: str, error: str) -> None:
        """Note a hook's failure, for `doctor`. It waits for nothing."""
        place = self._workspace.place
        with storage_errors("write the hook log"):
            HookLog(place.home).add(place.project_id(), event[:100], {}, masked(error)[:1_000])

    def export(self, format: str = "json", *, context: str | None = None) -> str:
        """The memories in view as json, jsonl or markdown."""
        from terragraph.library.transfer import export_text

        return export_text(self._workspace, format, context)

    def export_to(
        self, path: PathLike, format: str | None = None, *, context: str | None = None
    ) -> int:
        """Write an export, whole or not at all, and return the number of memories.

        The format is as for `export`, or "folder". By default the path's ending decides.
        """
        from terragraph.library.transfer import export_to

        return export_to(self._workspace, path, format, context)

    def export_omissions(
        self, format: str = "json", *, context: str | None = None
    ) -> tuple[str, ...]:
        """A sentence for each kind of thing that such an export leaves out."""
        from terragraph.library.transfer import omissions

        return omissions(self._workspace, format, context)

    def backup(self, path: PathLike) -> BackedUp:
        """Write all that cannot be derived, of every project, to one file that only you can read.

        It has no token and no replica, and nothing that a repository holds.
        """
        from terragraph.backup.writing import write_backup

        return write_backup(self._workspace, path)

    def restore(self, path: PathLike) -> Restored:
        """Merge a backup into what is here. Each memory returns to its own context.

        What was forgotten or moved since stays so, and repeating it changes nothing. Raises
        InvalidInputError for a damaged file, before anything is changed.
        """
        from terragraph.backup.restoring import restore

        return restore(self._workspace, path)

    def import_from(
        self,
        path: PathLike | Iterable[PathLike],
        *,
        context: str | None = None,
        dry_run: bool = False,
    ) -> ImportReport:
        """Add the memories of files or folders, all or none. Repeating it adds nothing.

        With no `context`, each memory of an export goes to the kind of context that it came from.
        Raises InvalidInputError if that is not in view, and ConflictError if a known id comes with
        other text.
        """
        from terragraph.library.transfer import import_paths

        return import_paths(self._workspace, path, context, dry_run=dry_run)

    def evaluate(
        self, questions: PathLike | Iterable[Question], role: PathLike | None = None, *, k: int = 5
    ) -> Evaluation:
        """Score retrieval on questions, or on a JSON Lines file of them."""
        from terragraph.library.roles.reports import evaluate

        return evaluate(self._workspace, questions, role, k)

    def doctor(self, *, repair: bool = False) -> Checkup:
        """Check the stores, indexes and roles. `repair` sets damaged lines aside."""
        from terragraph.library.doctor import examine

        return examine(self._workspace, repair=repair)

    def warnings(self) -> tuple[str, ...]:
        """Sentences about the stores in view that a user should see with any result."""
        return finding.warnings(self._workspace)
