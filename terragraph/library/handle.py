"""The open handle. Each call imports only what it needs, to keep a fresh process quick."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self, Unpack

from terragraph.disk.files import PathLike, storage_errors
from terragraph.library import finding
from terragraph.library.workspace import Workspace
from terragraph.model.progress import Progress, no_progress
from terragraph.store.contexts import Place

if TYPE_CHECKING:
    from terragraph.graph.answer import Answer
    from terragraph.graph.filters import Filters
    from terragraph.interchange.importing import ImportReport
    from terragraph.learning.evaluation import Evaluation, Question
    from terragraph.library.doctor import Checkup
    from terragraph.library.role_learning import Learned
    from terragraph.library.roles import Roles
    from terragraph.library.saving import Fields, Receipt
    from terragraph.lifecycle.injection import Applied
    from terragraph.model.memory import Memory


def open(
    root: PathLike | None = None,
    *,
    config: PathLike | None = None,
    folder: PathLike | None = None,
    progress: Progress = no_progress,
) -> Terragraph:
    """Open the memories in view. Nothing is created until something is saved.

    `root` selects one isolated data root, as `TERRAGRAPH_DATA` does. Without one, the view is the
    user's global context and the project around `folder`, by default the working folder.
    `config` is a Terraphim config file. `progress` is told about long work.
    """
    with storage_errors("find the data folder"):
        return Terragraph(Workspace(Place(root, folder), config, progress))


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

    @property
    def roles(self) -> Roles:
        from terragraph.library.roles import Roles

        return Roles(self._workspace)

    def init(self) -> Learned:
        """Have the `default` role learn from every memory, present and future."""
        return self.roles.learn("default", follow=True)

    def capture(
        self,
        content: str,
        *,
        context: str | None = None,
        role: PathLike | None = None,
        concepts: Iterable[str] = (),
        **fields: Unpack[Fields],
    ) -> Memory:
        """Save a memory, on disk before this returns.

        The text of a live memory of the same context and type returns that memory, with the
        fields applied. Each of `concepts` is "Name: term, term", and joins the vocabulary that
        `role` has in this context.
        """
        return self._capture(content, fields, context, role, concepts).memory

    def save(
        self,
        content: str,
        *,
        context: str | None = None,
        role: PathLike | None = None,
        concepts: Iterable[str] = (),
        **fields: Unpack[Fields],
    ) -> Receipt:
        """As `capture`, and also report what happened and whether `role` can reach the memory."""
        from terragraph.library.saving import with_reach

        receipt = self._capture(content, fields, context, role, concepts)
        return with_reach(self._workspace, receipt, role)

    def _capture(
        self,
        content: str,
        fields: Fields,
        context: str | None,
        role: PathLike | None,
        concepts: Iterable[str],
    ) -> Receipt:
        from terragraph.library.saving import capture

        given = (concepts,) if isinstance(concepts, str) else tuple(concepts)
        return capture(self._workspace, content, fields, context, role, given)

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
        return finding.apply(self._workspace, prompt, role, limit, budget)

    def export(self, format: str = "json", *, context: str | None = None) -> str:
        """The memories in view as json, jsonl or markdown."""
        from terragraph.library.transfer import export_text

        return export_text(self._workspace, format, context)

    def export_to(self, path: PathLike, format: str = "json", *, context: str | None = None) -> int:
        """Write an export, whole or not at all. Returns the number of memories."""
        from terragraph.library.transfer import export_file

        return export_file(self._workspace, path, format, context)

    def import_from(
        self, path: PathLike, *, context: str | None = None, dry_run: bool = False
    ) -> ImportReport:
        """Add a file's memories, all or none. Repeating it adds nothing.

        Raises ConflictError if a known id comes with other text.
        """
        from terragraph.library.transfer import import_file

        return import_file(self._workspace, path, context, dry_run=dry_run)

    def evaluate(
        self, questions: PathLike | Iterable[Question], role: PathLike | None = None, *, k: int = 5
    ) -> Evaluation:
        """Score retrieval on questions, or on a JSON Lines file of them."""
        from terragraph.library.role_reports import evaluate

        return evaluate(self._workspace, questions, role, k)

    def doctor(self, *, repair: bool = False) -> Checkup:
        """Check the stores, indexes and roles. `repair` sets damaged lines aside."""
        from terragraph.library.doctor import examine

        return examine(self._workspace, repair=repair)

    def warnings(self) -> tuple[str, ...]:
        """Sentences about the stores in view that a user should see with any result."""
        return finding.warnings(self._workspace)
