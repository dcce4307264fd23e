"""What agents were lately given, with the memories themselves, and what a person made of it."""

from typing import NamedTuple

from terragraph.conversation.hook_log import entries_here
from terragraph.graph.index import reading
from terragraph.memories.find import locate
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import fold
from terragraph.model.fields import checked_count
from terragraph.model.memory import Memory
from terragraph.store.usage import Usage
from terragraph.workspace.workspace import Workspace, operation


class Given(NamedTuple):
    """`memory` is as it stands now. `is_useless` if it was marked so for this occasion."""

    memory: Memory
    why: str
    is_useless: bool


class Occasion(NamedTuple):
    """One time that a hook gave memories to an agent, or else met an `error`."""

    at: str
    event: str
    given: tuple[Given, ...]
    error: str | None


class Activity(NamedTuple):
    """A page of the occasions, the newest first, and their `total`."""

    total: int
    occasions: tuple[Occasion, ...]


@operation
def activity(workspace: Workspace, limit: int, offset: int) -> Activity:
    entries = [each for each in entries_here(workspace, None) if each.given or each.error]
    page = entries[checked_count("offset", offset) :][: checked_count("limit", limit)]
    ids, found = {key for each in page for key in each.given}, dict[str, tuple[Memory, list[str]]]()
    with reading(workspace.upkeep.run()) as indexes:
        for index in indexes:
            marks = Usage(index.context.folder).marks()
            for key, record in index.records.by_id(ids).items():
                if memory := fold(record.events, index.context.name):
                    found[key] = memory, marks.get(key, [])
    occasions = []
    for entry in page:
        reasons = ((*found[key], why) for key, why in entry.given.items() if key in found)
        given = tuple(Given(memory, why, entry.at in times) for memory, times, why in reasons)
        occasions.append(Occasion(entry.at, entry.event, given, entry.error))
    return Activity(len(entries), tuple(occasions))


@operation
def mark_useless(workspace: Workspace, memory_id: str, at: str, *, is_useless: bool) -> None:
    workspace.check_is_user("judge whether a memory was of use")
    with reading(workspace.upkeep.run()) as indexes:
        index, memory, _ = locate(indexes, memory_id)
    # A mark can be taken off even after its entry has left the log.
    times = (each.at for each in entries_here(workspace, None) if memory.id in each.given)
    if is_useless and at not in times:
        raise InvalidInputError(f"The hook log does not say that {memory.id} was given then.")
    Usage(index.context.folder).mark(memory.id, at, is_useless=is_useless)
