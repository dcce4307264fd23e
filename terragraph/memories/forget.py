"""Forget memories: find each one, have it erased, and say what git still holds."""

from typing import NamedTuple

from terragraph.graph.index import Index, reading
from terragraph.memories.find import is_left_by_move, locate
from terragraph.model.errors import MemoryNotFoundError
from terragraph.model.events import fold, texts_in, was_moved
from terragraph.store.contexts import Context
from terragraph.store.git import GitError, history_mentions
from terragraph.store.log import naming_of
from terragraph.workspace.workspace import Workspace, operation


class Forgotten(NamedTuple):
    """`in_git_history` means that git still holds the text, or cannot say that it does not."""

    id: str
    context: str
    in_git_history: bool
    warnings: tuple[str, ...]


@operation
def forget(workspace: Workspace, names: tuple[str, ...]) -> tuple[Forgotten, ...]:
    """All are looked up before any is erased, and each context is rewritten once."""
    workspace.check_is_user("erase a memory")
    with reading(workspace.upkeep.run()) as indexes:
        found = list(dict.fromkeys(each for name in names for each in _located(indexes, name)))
        doomed: dict[Context, list[str]] = {}
        for index, key in dict.fromkeys(
            (*found, *_ways_back(indexes, found), *_swaps(indexes, found))
        ):
            doomed.setdefault(index.context, []).append(key)
        texts = [t for index, key in found for t in texts_in(index.records.events_of(key))]
    for context in doomed:
        context.check_can_write()
    workspace.upkeep.eraser.erase_quotations([index.context for index in indexes], texts)
    for context, ids in doomed.items():
        with workspace.writing(context):
            workspace.writer(context).erase(ids)
    warnings = git_warnings(workspace, [key for _, key in found])
    return tuple(
        Forgotten(key, i.context.name, key in warnings, warnings.get(key, ())) for i, key in found
    )


def _located(indexes: list[Index], name: str) -> list[tuple[Index, str]]:
    """The memory, and any copy that a move left behind. Or else what a merge has left of one."""
    context, _, rest = name.partition(":")
    remains = [(i, rest) for i in indexes if i.context.name == context and rest in i.state.unpurged]
    try:
        index, memory, events = found = locate(indexes, name)
    except MemoryNotFoundError:
        if remains := remains or [(i, name) for i in indexes if name in i.state.unpurged]:
            return remains
        raise
    located = [(index, memory.id)]
    for other in indexes if name != memory.address else ():
        events = other.records.events_of(memory.id)
        if other is not index and fold(events) and is_left_by_move(found, (other, memory, events)):
            located.append((other, memory.id))
    return located


def _ways_back(indexes: list[Index], found: list[tuple[Index, str]]) -> list[tuple[Index, str]]:
    """A memory that moved into a repository could otherwise return from an export."""
    shared = [key for index, key in found if index.context.shared_folder]
    return [
        (index, key)
        for index in indexes
        for key, (_, events) in index.records.by_id(shared).items()
        if was_moved(events) and "to" in events[0]
    ]


def _swaps(indexes: list[Index], found: list[tuple[Index, str]]) -> list[tuple[Index, str]]:
    """The proposal that a memory should replace an older one has a copy of its words."""
    texts = {text for index, key in found for text in texts_in(index.records.events_of(key))}
    return [
        (index, each.id)
        for index in indexes
        if not index.context.is_shared
        for text in texts
        for each in index.records.with_content(text)
        if each.status == "proposed" and each.supersedes
    ]


def git_warnings(workspace: Workspace, ids: list[str]) -> dict[str, tuple[str, ...]]:
    """For those of the memories whose text git's history holds, or may hold."""
    if not (repository := workspace.location.repository):
        return {}
    advice = "Commit this change; and if it was a secret, revoke it, or rewrite the history."
    try:
        # One question spares one for each memory, where nothing was ever shared.
        if len(ids) > 1 and not history_mentions(repository.worktree, naming_of(None)):
            return {}
        held = [key for key in ids if history_mentions(repository.worktree, naming_of(key))]
    except GitError as error:
        warning = f"If it was ever committed, git's history still holds the text. {error}"
        return dict.fromkeys(ids, (warning,))
    warning = f"Git's history still holds the text, as does every clone. {advice}"
    return dict.fromkeys(held, (warning,))
