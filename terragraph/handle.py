"""`terragraph.open` and its handle, which is the facade over all the features.

Each call imports only the feature that it needs: importing all of them would double the time of a
fresh process. For the same reason, annotations name their types through `terragraph`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Self, Unpack

import terragraph
from terragraph.disk.files import PathLike, storage_errors
from terragraph.memories import find
from terragraph.model.credentials import masked
from terragraph.model.fields import as_texts
from terragraph.model.progress import Progress, no_progress
from terragraph.store.contexts import Context
from terragraph.store.location import Location
from terragraph.upkeep.step import UpkeepStep
from terragraph.workspace.caches import Caches
from terragraph.workspace.workspace import Workspace

if TYPE_CHECKING:
    from terragraph.workspace.protocols import Writer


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
        caches = Caches(Location(root, folder, project), config, progress)
    return Terragraph(Workspace(caches, UpkeepStep(caches), _writer_for))


def _writer_for(workspace: Workspace, context: Context) -> Writer:
    if context.remote:
        from terragraph.sync.replica_writer import ReplicaWriter

        return ReplicaWriter(workspace, context)
    from terragraph.workspace.local_writer import LocalWriter

    return LocalWriter(workspace, context)


class Terragraph:
    """The open memories. It is safe across threads, and sees what other processes write.

    Every call raises only TerragraphError: InvalidInputError for a bad argument, and StorageError
    if the disk refuses. A call that takes an id raises MemoryNotFoundError if it names no memory in
    view, or several. One that takes a role raises RoleNotFoundError. One that writes raises
    AccessError for a context that you may only read, and CredentialError for a secret in the text.
    """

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
        pinned memory or a guard raise AccessError.
        What it saves in a plain folder makes that a project.
        """
        return Terragraph(self._workspace.for_agent())

    @property
    def data_folder(self) -> str:
        """The isolated root, or else the user's data folder."""
        return self._workspace.location.home

    @property
    def is_isolated(self) -> bool:
        """Whether one root was selected in place of the user's own contexts."""
        return self._workspace.location.is_isolated

    @property
    def project_folder(self) -> str:
        """The top of the project, or else the folder that was opened."""
        return self._workspace.location.project_folder

    @property
    def roles(self) -> terragraph.Roles:
        """The calls on roles."""
        from terragraph.roles.roles import Roles

        return Roles(self._workspace)

    @property
    def contexts(self) -> terragraph.Contexts:
        """The calls on contexts and projects."""
        from terragraph.memories.contexts import Contexts

        return Contexts(self._workspace)

    @property
    def sources(self) -> terragraph.Sources:
        """The calls on the files that memories were imported from."""
        from terragraph.formats.sources.sources import Sources

        return Sources(self._workspace)

    @property
    def server(self) -> terragraph.Server:
        """The calls on a team server."""
        from terragraph.sync.client import Server

        return Server(self._workspace)

    @property
    def has_replicas(self) -> bool:
        """Whether a sync could have something to do here. Unlike `server`, it loads nothing."""
        location = self._workspace.location
        with storage_errors("read the login"):
            account = location.account.read()
            return bool(account and (account.replicas or location.settings().server_contexts))

    def init(self, *, repo: bool = False) -> terragraph.Learned:
        """Make a folder without git a project, unless it is the home folder.

        `repo` also makes the repository's folder for shared memories and roles. The `default` role
        mines the memories in view, as in `roles.learn`.
        """
        if repo:
            self.contexts.share()
        with storage_errors("make this folder a project"):
            self._workspace.location.make_project(is_chosen=True)
        return self.roles.learn("default")

    def capture(
        self,
        content: str,
        *,
        context: str | None = None,
        role: PathLike | None = None,
        concepts: Iterable[str] = (),
        allow_secrets: bool = False,
        **fields: Unpack[terragraph.Fields],
    ) -> terragraph.Memory:
        """Save a memory, on disk before this returns.

        The text of a live memory of the same context and type returns that memory, with the
        fields applied, unless it has another due date. Each of `concepts` is "Name: term, term",
        and joins the vocabulary that `role` has in this context. A credential raises
        CredentialError unless it is allowed, or the source is hook or auto, and then it is masked.
        """
        from terragraph.memories.save import Capture, capture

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
        **fields: Unpack[terragraph.Fields],
    ) -> terragraph.Receipt:
        """As `capture`, and also report what happened and whether `role` can reach the memory."""
        from terragraph.memories.save import Capture, capture, with_advice

        request = Capture(content, fields, context, role, as_texts(concepts), allow_secrets)
        return with_advice(self._workspace, capture(self._workspace, request), role)

    def amend(
        self,
        memory_id: str,
        content: str | None = None,
        *,
        remove_tags: Iterable[str] = (),
        remove_paths: Iterable[str] = (),
        remove_guards: Iterable[str] = (),
        allow_secrets: bool = False,
        **fields: Unpack[terragraph.Fields],
    ) -> terragraph.Memory:
        """Change the text or fields. Tags, paths and guards are added to. `verified` stays.

        Raises InvalidInputError if nothing is given, and ConflictError if the pinned memories would
        go over their budget.
        """
        from terragraph.memories.correct import amend

        unwanted = {"tags": remove_tags, "paths": remove_paths, "guards": remove_guards}
        remove = {name: as_texts(members) for name, members in unwanted.items()}
        return amend(self._workspace, memory_id, content, fields, remove, allow_secrets)

    def amend_all(
        self, ids: Iterable[str], **fields: Unpack[terragraph.Fields]
    ) -> tuple[terragraph.Memory, ...]:
        """Set the same fields on several memories. If one is refused, none is changed."""
        from terragraph.memories.correct import amend_all

        return amend_all(self._workspace, as_texts(ids), fields)

    def as_seen(
        self, memory_id: str, updated_at: str, *, is_judged: bool = False
    ) -> AbstractContextManager[terragraph.Memory]:
        """Gives the version that you read. Within it, you cannot overwrite a later change.

        Writing a field that has changed since raises ConflictError. If the memory `is_judged`, as
        when it is accepted or erased, so does any change since to its text or its standing.
        """
        from terragraph.memories.seen import as_seen

        return as_seen(self._workspace, memory_id, updated_at, is_judged=is_judged)

    def supersede(
        self,
        memory_id: str,
        content: str | None = None,
        *,
        by: str | None = None,
        allow_secrets: bool = False,
        **fields: Unpack[terragraph.Fields],
    ) -> terragraph.Memory:
        """Replace a memory with new text, or `by` a saved one, and take it out of retrieval.

        The replacement inherits its title, type, tags, paths and switches. Raises ConflictError if
        the memory is already superseded, or if `by` is not live or is in another context.
        """
        from terragraph.memories.correct import supersede

        return supersede(self._workspace, memory_id, content, by, fields, allow_secrets)

    def forget(self, memory_id: str) -> terragraph.Forgotten:
        """Erase a memory and its history for good. Only a tombstone with its id stays."""
        return self.forget_all([memory_id])[0]

    def forget_all(self, ids: Iterable[str]) -> tuple[terragraph.Forgotten, ...]:
        """As `forget`, and much quicker for many. If an id names no memory, none is erased."""
        from terragraph.memories.forget import forget

        return forget(self._workspace, as_texts(ids))

    def move(self, memory_id: str, to: str, *, allow_secrets: bool = False) -> terragraph.Moved:
        """Move a memory to another context. New readers get only its current version.

        The earlier versions stay in your own `history` of it. Raises ConflictError if it is there
        already, and ServerError if a server's context is involved and the server does not answer.
        """
        return self.move_all([memory_id], to, allow_secrets=allow_secrets)[0]

    def move_all(
        self, ids: Iterable[str], to: str, *, allow_secrets: bool = False
    ) -> tuple[terragraph.Moved, ...]:
        """As `move`. All are checked for credentials first, and those already there are left."""
        from terragraph.memories.move import move_all

        return move_all(self._workspace, as_texts(ids), to, allow_secrets=allow_secrets)

    def history(self, memory_id: str) -> tuple[terragraph.Version, ...]:
        """Each version, the oldest first."""
        from terragraph.memories.correct import history

        return history(self._workspace, memory_id)

    def verify(self, memory_id: str) -> terragraph.Memory:
        """Record that it was checked today, and still holds."""
        from terragraph.memories.correct import verify

        return verify(self._workspace, memory_id)

    def reinforce(self, memory_id: str) -> terragraph.Memory:
        """Record that it proved its worth today. Twice in a day counts once."""
        from terragraph.memories.correct import reinforce

        return reinforce(self._workspace, memory_id)

    def resolve(
        self, memory_id: str, note: str | None = None, *, allow_secrets: bool = False
    ) -> terragraph.Memory:
        """Close a commitment, a blocker or what has a due date. Else raises InvalidInputError."""
        from terragraph.memories.correct import resolve

        return resolve(self._workspace, memory_id, note, allow_secrets=allow_secrets)

    def commitments(
        self,
        *,
        overdue: bool = False,
        stale: bool = False,
        all: bool = False,
        all_projects: bool = False,
    ) -> tuple[terragraph.Commitment, ...]:
        """Open commitments, blockers and dated memories, the soonest first. `all` adds the rest."""
        from terragraph.memories.commitments import commitments

        return commitments(
            self._workspace, overdue=overdue, stale=stale, every=all, all_projects=all_projects
        )

    def count_commitments(self) -> int:
        """How many `commitments` would give. It reads none of them."""
        from terragraph.memories.commitments import count_open

        return count_open(self._workspace)

    def pinned_budgets(self) -> tuple[terragraph.PinnedBudget, ...]:
        """How full each context in view is of pinned memories."""
        from terragraph.memories.pins import pinned_budgets

        return pinned_budgets(self._workspace)

    def briefing(self, *, budget: int = 24_999) -> terragraph.Briefing:
        """What a conversation starts with, in under 200 lines and `budget` bytes."""
        from terragraph.checks.cautions import cautioner
        from terragraph.memories.briefing import briefing

        return briefing(self._workspace, budget, cautioner)

    def emit(self, path: PathLike | None = None) -> terragraph.Emitted:
        """Write the briefing to a file. Raises ConflictError rather than replace another's file."""
        from terragraph.memories.briefing_file import emit

        return emit(self._workspace, path)

    def check(self, path: PathLike | None = None) -> terragraph.Drift:
        """Compare an emitted file with the memories. Raises ConflictError for another's file."""
        from terragraph.memories.briefing_file import check

        return check(self._workspace, path)

    def status(self) -> terragraph.Status:
        """Counts, defects and budgets of the contexts in view."""
        from terragraph.memories.status import status

        return status(self._workspace)

    def review(self, *, thorough: bool = True) -> terragraph.Review:
        """Duplicates, likely contradictions, and memories that are unhelpful or name what is gone.

        Unless it is `thorough`, it leaves over 10,000 new memories unchecked, and says so.
        """
        from terragraph.checks.review import review

        return review(self._workspace, thorough=thorough)

    def proposals(self, *, limit: int | None = None, offset: int = 0) -> terragraph.Proposals:
        """The proposals in contexts that you can write to, the newest first."""
        from terragraph.checks.review import proposals

        return proposals(self._workspace, limit, offset)

    def keep(self, memory_id: str, other_id: str | None = None) -> None:
        """Keep both of a pair, or one that is outdated or unhelpful, and stop asking.

        Raises ConflictError for a single memory that is neither.
        """
        from terragraph.checks.review import keep

        keep(self._workspace, memory_id, other_id)

    def show(self, memory_id: str) -> terragraph.Memory:
        """The memory with this id, or unique prefix of one, even if it has moved since."""
        from terragraph.memories.whereabouts import show

        return show(self._workspace, memory_id)

    def list(
        self, *, limit: int | None = None, offset: int = 0, **filters: Unpack[terragraph.Filters]
    ) -> tuple[terragraph.Memory, ...]:
        """Memories of every status, the newest first."""
        return find.listed(self._workspace, limit, offset, filters)

    def count(self, **filters: Unpack[terragraph.Filters]) -> int:
        """How many memories `list` would give."""
        return find.count_of(self._workspace, filters)

    def retrieve(
        self,
        query: str,
        role: PathLike | None = None,
        limit: int = 20,
        *,
        offset: int = 0,
        all: bool = False,
        explain: bool = False,
        **filters: Unpack[terragraph.Filters],
    ) -> terragraph.Answer:
        """The live memories that share the role's concepts with the query, best first.

        `all` drops the threshold that weak evidence must reach. `explain` fills in each hit's
        evidence. Raises RoleNotFoundError.
        """
        from terragraph.checks.cautions import cautioned

        answer = find.retrieve(
            self._workspace,
            query,
            role,
            (limit, offset),
            filters,
            use_threshold=not all,
            explain=explain,
        )
        if answer.reason in (None, "past_end"):
            return cautioned(self._workspace, answer)
        from terragraph.memories.withheld import explained

        return explained(self._workspace, answer, query, role, filters)

    def withheld(self, query: str, role: PathLike | None = None) -> tuple[terragraph.Hit, ...]:
        """The best hits among the memories that are not served, such as disabled ones."""
        from terragraph.memories.withheld import withheld

        return withheld(self._workspace, query, role, {})

    def apply(
        self,
        prompt: str,
        role: PathLike | None = None,
        *,
        limit: int = 15,
        budget: int | None = None,
        host_budget: int | None = None,
        is_loaded: Callable[[str], bool] | None = None,
    ) -> terragraph.Applied:
        """The text that would be added to a prompt, within `budget` bytes or the user's setting.

        `host_budget` and `is_loaded` are the `budget` and `is_loaded` of `conversation`. With them
        it is what the first prompt after the briefing would recall. It runs nothing.
        """
        from terragraph.conversation.injection import preview, query_of
        from terragraph.memories.withheld import explained

        applied = preview(
            self._workspace,
            prompt,
            role,
            limit=limit,
            budget=budget,
            host_budget=host_budget,
            is_loaded=is_loaded,
        )
        if not applied.answer.reason:
            return applied
        answer = explained(self._workspace, applied.answer, query_of(prompt), role, {})
        return applied._replace(answer=answer)

    def conversation(
        self,
        conversation_id: str,
        *,
        budget: int = 9_900,
        is_loaded: Callable[[str], bool] | None = None,
        catching_up: bool = False,
    ) -> terragraph.Conversation:
        """What the hooks do, for a host of your own. The class explains the options."""
        from terragraph.conversation.conversation import Conversation

        return Conversation(self._workspace, conversation_id, budget, is_loaded, catching_up)

    def accept(
        self, memory_id: str, content: str | None = None, *, to: str | None = None
    ) -> terragraph.Memory:
        """Make a proposal live, with other text if given. Raises ConflictError for no proposal.

        A correction supersedes the memory that `replaced_by` names, in that memory's context.
        If others read that context, `to` must name it. Name the proposal's own to replace nothing.
        """
        from terragraph.conversation.proposals import accept

        return accept(self._workspace, memory_id, content, to)

    def replaced_by(self, memory_id: str) -> terragraph.Memory | None:
        """The memory that accepting a proposal would supersede. Raises as `accept` does."""
        from terragraph.conversation.proposals import replaced_by

        return replaced_by(self._workspace, memory_id)

    def reject(self, memory_id: str) -> terragraph.Forgotten:
        """Erase a proposed memory, which is then not proposed again. Raises as `accept` does."""
        from terragraph.conversation.proposals import reject

        return reject(self._workspace, memory_id)

    def retold_request(
        self, content: str, concepts: Iterable[str] = ()
    ) -> terragraph.Memory | None:
        """The memory that the user lately asked for, if `content` only says it again."""
        from terragraph.conversation.proposals import retold_request

        return retold_request(self._workspace, content, as_texts(concepts))

    def hook_log(self, *, limit: int = 20) -> tuple[terragraph.LogEntry, ...]:
        """What the hooks gave to agents in this project, and their errors, the newest first."""
        from terragraph.conversation.hook_log import entries_here

        return entries_here(self._workspace, limit)

    def activity(self, *, limit: int = 20, offset: int = 0) -> terragraph.Activity:
        """The hook log's entries that gave something or failed, with the memories themselves."""
        from terragraph.conversation.activity import activity

        return activity(self._workspace, limit, offset)

    def mark_useless(self, memory_id: str, at: str, *, is_useless: bool = True) -> None:
        """Record that a memory was of no use on the occasion `at`, or take that back."""
        from terragraph.conversation.activity import mark_useless

        mark_useless(self._workspace, memory_id, at, is_useless=is_useless)

    def log_hook_error(self, event: str, error: str) -> None:
        """Note a hook's failure, for `doctor`. It waits for nothing."""
        from terragraph.conversation.hook_log import HookLog

        location = self._workspace.location

        with storage_errors("write the hook log"):
            HookLog(location.home).add(
                location.project_id(), event[:100], {}, masked(error)[:1_000]
            )

    def export(
        self, format: terragraph.ExportFormat = "json", *, context: str | None = None
    ) -> str:
        """The memories in view as json, jsonl or markdown."""
        from terragraph.formats.exporter import export_text

        return export_text(self._workspace, format, context)

    def export_to(
        self,
        path: PathLike,
        format: terragraph.ExportFormat | None = None,
        *,
        context: str | None = None,
    ) -> int:
        """Write an export, whole or not at all, and return the number of memories.

        The format is as for `export`, or "folder". By default the path's ending decides.
        """
        from terragraph.formats.exporter import export_to

        return export_to(self._workspace, path, format, context)

    def export_omissions(
        self, format: terragraph.ExportFormat = "json", *, context: str | None = None
    ) -> tuple[str, ...]:
        """A sentence for each kind of thing that such an export leaves out."""
        from terragraph.formats.exporter import omissions

        return omissions(self._workspace, format, context)

    def backup(self, path: PathLike) -> terragraph.BackedUp:
        """Write all that cannot be derived, of every project, to one file that only you can read.

        It has no token and no replica, and nothing that a repository holds.
        """
        from terragraph.formats.backup.archive import write_backup

        return write_backup(self._workspace, path)

    def restore(self, path: PathLike) -> terragraph.Restored:
        """Merge a backup into what is here. Each memory returns to its own context.

        What was forgotten or moved since stays so, and repeating it changes nothing. Raises
        InvalidInputError for a damaged file, before anything is changed.
        """
        from terragraph.formats.backup.restore import restore

        return restore(self._workspace, path)

    def import_from(
        self,
        path: PathLike | Iterable[PathLike],
        *,
        context: str | None = None,
        dry_run: bool = False,
        again: bool = False,
    ) -> terragraph.ImportReport:
        """Add the memories of files or folders, all or none. Repeating it adds nothing.

        Markdown files become `sources`, and `again` brings back their rules that were forgotten.
        With no `context`, each memory of an export goes to the kind of context that it came from.
        Raises InvalidInputError if that is not in view, and ConflictError if a known id comes with
        other text.
        """
        from terragraph.formats.importer import import_paths

        return import_paths(self._workspace, path, context, dry_run=dry_run, again=again)

    def evaluate(
        self,
        questions: PathLike | Iterable[terragraph.Question],
        role: PathLike | None = None,
        *,
        k: int = 5,
    ) -> terragraph.Evaluation:
        """Score retrieval on questions, or on a JSON Lines file of them."""
        from terragraph.roles.evaluation import evaluate

        return evaluate(self._workspace, questions, role, k)

    def doctor(self, *, repair: bool = False) -> terragraph.Checkup:
        """Check the stores, indexes and roles. `repair` sets damaged lines aside."""
        from terragraph.memories.doctor import examine

        return examine(self._workspace, repair=repair)

    def warnings(self) -> tuple[str, ...]:
        """Sentences about the stores in view that a user should see with any result."""
        from terragraph.memories.warnings import warnings

        return warnings(self._workspace)
