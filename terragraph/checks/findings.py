"""What is known to be wrong with the live memories in view, worked out as far as there is time."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pyroaring import BitMap

from terragraph.checks.ledger import filed_rows, open_ledger
from terragraph.disk.files import file_name_for
from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.graph.postings import union
from terragraph.memories.find import row_filter
from terragraph.model.memory import KEPT_TAG, Memory
from terragraph.model.names import GLOBAL, is_parents
from terragraph.workspace.workspace import Workspace

if TYPE_CHECKING:
    from terragraph.checks.checkout import Checkout, Gone

# These record what happened or is to be done, and assert nothing that should stay true.
_UNCHECKED_TYPES = ("Session", "WorkflowEvent", "ExecutionResult", "Commitment", "Blocker")


class Effort:
    """A backlog of more than `rows` is left for a caller with more time. None is no limit."""

    def __init__(self, rows: int | None, git_seconds: float | None, *, surveys: bool) -> None:
        self.rows = rows
        self.git_seconds = git_seconds
        self.surveys = surveys


FOR_PROMPT = Effort(50, 0.2, surveys=False)
FOR_START = Effort(200, 0.15, surveys=True)
FOR_QUESTION = Effort(2_000, 2, surveys=True)
PATIENT = Effort(10_000, None, surveys=True)
THOROUGH = Effort(None, None, surveys=True)


def mark_of(*texts: str) -> str:
    """The tag that says "keep it so". It lapses when a text changes, and holds no id."""
    return KEPT_TAG + file_name_for("\0".join(sorted(texts)))


class Findings:
    """For one call. Make it before reading the indexes, and ask it while reading them.

    With `about`, new memories are filed only if one of those is new. A rival says nearly the same,
    and so is found along with them.
    """

    def __init__(
        self, workspace: Workspace, indexes: list[Index], effort: Effort, about: Sequence[str] = ()
    ) -> None:
        self.indexes = indexes
        self._workspace = workspace
        self._effort = effort
        self._served = row_filter(workspace, {}, served_only=True)
        self._rows: dict[Index, BitMap] = {}
        self.unchecked = 0
        self._gone: dict[tuple[str, str], Gone | None] = {}
        if indexes:
            self.ledger = open_ledger(workspace.caches)
            self._file_backlog(about)
            if effort.surveys and self._has_names() and self.checkout:
                self.checkout.survey()

    @cached_property
    def checkout(self) -> "Checkout | None":
        """A team server and an isolated root have none."""
        if isinstance(repository := self._workspace.location.checkout, str):
            return None
        from terragraph.checks.checkout import Checkout

        return Checkout(repository, self.ledger, self._effort.git_seconds)

    @property
    def is_unfinished(self) -> bool:
        """Whether a patient caller would get further."""
        checkout = vars(self).get("checkout")
        return 0 < self.unchecked <= (PATIENT.rows or 0) or bool(
            checkout and checkout.ran_out_of_time
        )

    @cached_property
    def _sources(self) -> dict[int, Index]:
        return {index.birth: index for index in self.indexes}

    def rows(self, index: Index) -> BitMap:
        """Those that are checked."""
        if index not in self._rows:
            unchecked = union([index.postings.facet(facets.TYPE + t) for t in _UNCHECKED_TYPES])
            self._rows[index] = self._served.rows(index) - unchecked
        return self._rows[index]

    def memory_at(self, source: int, row: int) -> Memory | None:
        """None unless it is live, and has the text that was filed."""
        index = self._sources.get(source)
        return index.records.at([row])[row] if index and row in self.rows(index) else None

    def is_kept(self, *texts: str) -> bool:
        """The mark counts on any memory in view."""
        tag = facets.TAG + mark_of(*texts)
        return any(index.postings.facet(tag) for index in self.indexes)

    def open_pair(self, *places: int) -> tuple[Memory, Memory] | None:
        """The older and the newer of two memories, unless their pair has been settled."""
        one, other = self.memory_at(*places[:2]), self.memory_at(*places[2:])
        if not (one and other) or {*one.paths} != {*other.paths}:
            return None
        if self.is_kept(one.content, other.content):
            return None
        older, newer = sorted((one, other), key=lambda each: (self.written_at(each), each.address))
        return older, newer

    def written_at(self, memory: Memory) -> str:
        """When its text was last set. A new tag or pin does not make a memory newer."""
        events = self._index_of(memory).records.events_of(memory.id)
        return str(max(e["at"] for e in events if "content" in e.get("fields", ())))

    def rivals(self, memory: Memory) -> Iterator[tuple[Memory, Memory]]:
        """Each open contradiction that it is part of."""
        for places in self.ledger.rows(
            "SELECT source, row, other_source, other_row FROM pairs "
            "WHERE id = ? AND source = ? AND kind = 'contradiction' ORDER BY rowid DESC",
            *(memory.id, self._index_of(memory).birth),
        ):
            if pair := self.open_pair(*places):
                yield pair

    def gone_from(self, memory: Memory) -> list["Gone"]:
        """What its text names that is gone, and each of its `paths` that could not be followed."""
        index = self._index_of(memory)
        names = self.ledger.rows(
            "SELECT row, kind, name FROM names WHERE id = ? AND source = ?", memory.id, index.birth
        )
        found = [self.gone(kind, name) for row, kind, name in names if row in self.rows(index)]
        if self.is_about_checkout(index):
            lost = filter(None, map(self.gone_under, memory.paths))
            found += [each for each in lost if not each.now]
        distinct = dict.fromkeys(filter(None, found))
        return [each for each in distinct if not self.is_kept(memory.content, str(each.thing))]

    def gone(self, kind: str, name: str) -> "Gone | None":
        from terragraph.checks.things import Thing

        if (kind, name) not in self._gone:
            self._gone[kind, name] = (
                self.checkout.gone(Thing(kind, name)) if self.checkout else None
            )
        return self._gone[kind, name]

    def gone_under(self, glob: str) -> "Gone | None":
        from terragraph.checks.things import PATH, fixed_part

        return self.gone(PATH, path) if (path := fixed_part(glob)) else None

    def followed(self, index: Index, glob: str) -> str:
        """A glob of `paths` as it reads here, after any move.

        The memory is not changed, since another branch may still have the old path.
        """
        from terragraph.checks.things import fixed_part

        if not (self.is_about_checkout(index) and self.checkout):
            return glob
        is_missing = not self.checkout.has(fixed_part(glob)) and self.checkout.survey()
        if not (is_missing and (gone := self.gone_under(glob)) and gone.now):
            return glob
        from wcmatch.glob import escape

        return f"/{escape(gone.now, unix=True)}{glob.partition(gone.thing.name)[2]}"

    def is_about_checkout(self, index: Index) -> bool:
        """A note for all projects may name a file that only one of them has dropped."""
        is_wider = index.context.name == GLOBAL or is_parents(index.context.name)
        return not is_wider and self._workspace.location.repository is not None

    def _index_of(self, memory: Memory) -> Index:
        return next(index for index in self.indexes if index.context.name == memory.context)

    def _has_names(self) -> bool:
        with reading([i for i in self.indexes if self.is_about_checkout(i)]) as indexes:
            has_paths = any(index.postings.facets_starting(facets.PATH) for index in indexes)
        return has_paths or bool(self.ledger.rows("SELECT 1 FROM names LIMIT 1"))

    def _backlog(self) -> tuple[dict[Index, BitMap], bool]:
        """The rows to file, and whether the ledger has any of an index that is no more."""
        filed = filed_rows(self.ledger)
        self._rows.clear()
        rows = {i: self.rows(i) - filed.pop(i.birth, BitMap()) for i in self.indexes}
        self._rows.clear()
        return {index: rows[index] for index in rows if rows[index]}, bool(filed)

    def _file_backlog(self, about: Sequence[str]) -> None:
        with reading(self.indexes):
            backlog, has_strays = self._backlog()
            if about and not any(i.records.rows_of(about) & rows for i, rows in backlog.items()):
                return
        count = sum(map(len, backlog.values()))
        self.unchecked = count if count > (self._effort.rows or count) else 0
        if self.unchecked or not (backlog or has_strays):
            return
        from terragraph.checks.filing import BATCH_ROWS, Filer

        with self._workspace.progress("Checking", count) as advance:
            while backlog or has_strays:
                # In batches, so that neither a writer nor a hook waits long for this.
                with reading(self.indexes):
                    filer = Filer(self.ledger, self.indexes)
                    backlog, has_strays = self._backlog()
                    if has_strays:
                        filer.drop_other_sources()
                    for index, rows in backlog.items():
                        batch = rows[:BATCH_ROWS]
                        filer.file(index, batch, with_names=self.is_about_checkout(index))
                        advance(len(batch))
