"""Import files: read them, choose each memory's context, and write all or nothing."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cache
from itertools import chain
from typing import NamedTuple, cast

from terragraph.checks.cautions import catch_up
from terragraph.checks.findings import FOR_QUESTION
from terragraph.disk.files import (
    PathLike,
    checked_path,
    storage_errors,
)
from terragraph.formats.json_export import read_json
from terragraph.formats.plan import Batch, Destinations, ImportReport, Plan, is_shared
from terragraph.formats.sources.follower import Follower
from terragraph.formats.sources.importing import is_markdown_source, placed, read_sources
from terragraph.formats.sources.reader import lasting_name
from terragraph.formats.sources.registry import Registry
from terragraph.graph.index import Index, reading
from terragraph.memories.pins import check_room, check_size
from terragraph.model.errors import InvalidInputError, TerragraphError
from terragraph.model.events import fold
from terragraph.model.names import PROJECT, REPO
from terragraph.model.text import counted
from terragraph.store.contexts import Context, current_author
from terragraph.store.log import line_of
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.role_finder import USER, Role
from terragraph.thesaurus.vocabulary import supply
from terragraph.workspace.workspace import Workspace, operation

_ENTRIES_PER_REPORT = 2_000


def import_paths(
    workspace: Workspace,
    sources: PathLike | Iterable[PathLike],
    context: str | None,
    *,
    dry_run: bool,
    again: bool,
) -> ImportReport:
    are_several = isinstance(sources, Iterable) and not isinstance(sources, str | bytes)
    paths = list(map(checked_path, cast(Iterable[PathLike], sources) if are_several else [sources]))
    workspace.check_is_user("import a file")
    with storage_errors("find the context"):
        location, name = workspace.location, workspace.location.checked_name(context)
        is_named, returning = context is not None, location.returning_contexts()
        personal = name if is_named else location.personal_name
        destinations = Destinations(name, personal, is_named, returning, location.project_marks())
        author = current_author(location.shared_folder() if name == REPO else None)
    plan = Plan(destinations, author)
    for path in paths:
        with storage_errors(f"read {path}"):
            _read_into(workspace, plan, path, name)
    report = _store(
        workspace, plan, _Following(workspace, author, is_named, again), dry_run=dry_run
    )
    if not dry_run and any(batch.readings for batch in plan.batches.values()):
        # The import is done, and a fault in the role is for the next question to report.
        with suppress(TerragraphError):
            _prepare_for_prompts(workspace)
    return report


@operation
def _prepare_for_prompts(workspace: Workspace) -> None:
    """Learning, embedding and checking a project's rules would outlast a hook's deadline."""
    workspace.upkeep.run_to_ask(None)
    catch_up(workspace, FOR_QUESTION)


def _read_into(workspace: Workspace, plan: Plan, path: str, context: str) -> None:
    name_of = cache(lambda file: lasting_name(workspace.location, file or path, path))
    with workspace.progress("Reading", None) as advance:
        entries = (
            read_sources(
                workspace.location, path, plan.add_source, is_for_others=is_shared(context)
            )
            if is_markdown_source(path)
            else read_json(path)
        )
        for count, entry in enumerate(entries, 1):
            plan.add(entry, name_of)
            if count % _ENTRIES_PER_REPORT == 0:
                advance(_ENTRIES_PER_REPORT)


class _Following(NamedTuple):
    workspace: Workspace
    author: str
    is_context_named: bool
    again: bool

    def run(self, batch: Batch, name: str, indexes: list[Index]) -> Follower:
        """Work out what the sources change in one context."""
        index = next((each for each in indexes if each.context.name == name), None)
        context, location = (
            index.context if index else Context(name, os.devnull),
            self.workspace.location,
        )
        is_wanted_here = self.is_context_named or name != PROJECT
        others = [] if is_wanted_here else [each for each in indexes if each is not index]
        author = context.author if context.remote else self.author
        follower = Follower(index, registry := Registry(context, location), author)
        follower.follow(
            placed(batch.readings.values(), registry, index, location), others, again=self.again
        )
        batch.followed = follower.counts
        return follower


@operation
def _store(
    workspace: Workspace, plan: Plan, following: _Following, *, dry_run: bool
) -> ImportReport:
    with reading(workspace.upkeep.run(follow=False)) as indexes:
        for name, batch in plan.batches.items():
            _reconcile(batch, name, indexes, is_named=following.is_context_named)
            if batch.rename_moved_away():
                _reconcile(batch, name, indexes, is_named=following.is_context_named)
            _check_pinned(batch, next((i for i in indexes if i.context.name == name), None), name)
            if batch.readings and dry_run:
                following.run(batch, name, indexes)
        for name, batch in plan.homeless.items():
            for index in indexes:
                batch.reconcile(index.records, is_target=False)
            if batch.lines:
                raise InvalidInputError(_asking_for_context(name, len(batch.lines)))
        seen = {index: index.state.stamps() for index in indexes}
    if dry_run:
        return plan.report()
    workspace.location.terraphim_store = None
    with ExitStack() as locks:
        # In the order of the contexts, which is the order in which all writers lock them.
        names = sorted(
            name for name, b in plan.batches.items() if b.lines or b.present or b.readings
        )
        contexts = map(workspace.location.context_for_writing, names)
        targets = [locks.enter_context(workspace.writing(context)) for context in contexts]
        for index in targets:
            if index.state.stamps() != seen.get(index, []):
                plan.batches[index.context.name].reconcile(index.records, is_target=True)
                _check_pinned(plan.batches[index.context.name], index, index.context.name)
        in_view, followers = list(dict.fromkeys((*targets, *indexes))), {}
        for index in targets:
            if (batch := plan.batches[index.context.name]).readings:
                followers[index] = following.run(batch, index.context.name, in_view)
        report = plan.report()
        for index in targets:
            _write(workspace, index, plan.batches[index.context.name], followers.get(index))
    return report


def _reconcile(batch: Batch, name: str, indexes: list[Index], *, is_named: bool) -> None:
    """A copy that only the user can read is no reason to keep a memory from those they named."""
    for index in sorted(indexes, key=lambda index: index.context.name != name):
        is_target = index.context.name == name
        if is_named and is_shared(name) and not is_target:
            batch.drop_forgotten(index.records)
        else:
            batch.reconcile(index.records, is_target=is_target)


def _write(workspace: Workspace, index: Index, batch: Batch, follower: Follower | None) -> None:
    _supply_wordings(workspace, index.context, batch)
    sources = follower.registry.in_view() if follower else []
    workspace.location.note_saved(index.context, chain(batch.present, *(e.ids for e in sources)))
    events, lines = follower.ledger.events if follower else [], batch.lines
    if lines or events:
        # Handing each line over frees it before the index needs the room.
        every = chain(map(lines.pop, list(lines)), map(line_of, events))
        workspace.writer(index.context).append(every, all_or_none=True)
    if follower:
        follower.registry.drop_replaced()
        follower.registry.save()
        workspace.upkeep.notices |= {each: each for each in follower.warnings}


def _asking_for_context(name: str, count: int) -> str:
    where = {PROJECT: "a project", REPO: "another repository's shared context"}.get(
        name, name[:130]
    )
    return (
        f"{counted(count, 'memory', 'memories')} came from {where}, and this import has no such "
        "place to write to. Nothing was imported. Run it where they belong, or choose a context "
        "for all of the file with --context."
    )


def _supply_wordings(workspace: Workspace, context: Context, batch: Batch) -> None:
    """The server's own copy gets them from the memories, so that no other terms are shared."""
    by_role: dict[str | None, list[Concept]] = {}
    for memory_id in (
        batch.wordings.keys() & {*batch.lines, *batch.present} if batch.wordings else ()
    ):
        for key, concepts in batch.wordings[memory_id].items():
            by_role.setdefault(key, []).extend(concepts)
    for key, concepts in by_role.items() if context.is_replica or not context.remote else ():
        role = Role(key, key, USER, None) if key else workspace.views.role(None)
        supply(workspace.views.supplied_to(context, role), list(dict.fromkeys(concepts)))


def _check_pinned(batch: Batch, index: Index | None, context: str) -> None:
    ids = batch.pinned.intersection(batch.lines)
    memories = [memory for each in ids if (memory := fold(batch.events(each), context))]
    for memory in memories:
        check_size(memory)
    check_room(index, [], memories)
