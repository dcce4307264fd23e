"""Sentences about the stores in view that a user should see with any result."""

import os
from collections.abc import Iterator

from terragraph.graph.index import Index, reading
from terragraph.memories.pins import pinned_budget
from terragraph.model.events import Event, is_stranded_change
from terragraph.model.text import counted, snippet
from terragraph.workspace.workspace import Workspace, operation


@operation
def warnings(workspace: Workspace) -> tuple[str, ...]:
    found = []
    if path := workspace.location.terraphim_store:
        found.append(
            "This root holds a Terraphim store, which terragraph does not read or change. "
            f'To bring its memories in, run: terragraph memory import "{path}"'
        )
    with reading(workspace.upkeep.run(follow=False)) as indexes:
        budgets = list(map(pinned_budget, indexes))
    found += [str(budget.warning) for budget in budgets if budget.used > budget.limit]
    for index in indexes:
        unpurged = index.records.by_id(index.state.unpurged[:1]) if index.state.unpurged else {}
        found += [_merge_warning(index, key, unpurged[key].events) for key in unpurged]
        if damage := index.state.damage:
            more = f" and {len(damage) - 1} more" if len(damage) > 1 else ""
            found.append(
                f"Line {damage[0].line}{more} of {index.log.path_of(damage[0].file)} is no event: "
                f"{damage[0].reason}. `terragraph doctor` says more."
            )
    return (*found, *workspace.notices(), *_sync_warnings(workspace))


def _merge_warning(index: Index, memory_id: str, events: list[Event]) -> str:
    name = index.context.name
    if not is_stranded_change(events):
        return (
            f"A merge brought back text of the forgotten memory {memory_id}. The next write to "
            f"{name} erases it, as does forgetting it again."
        )
    fields = {key: value for event in events for key, value in event.get("fields", {}).items()}
    change = snippet(", ".join(f"{key}: {value}" for key, value in fields.items()), 300)
    return (
        f"Someone changed {memory_id} ({change or 'a removal'}) while it was moved out of {name}. "
        f"Amend it if you want that, then run `terragraph memory forget {name}:{memory_id}`."
    )


def _sync_warnings(workspace: Workspace) -> Iterator[str]:
    if not os.path.isdir(workspace.location.account.folder):
        return
    from terragraph.sync.outbox import Outbox, Refusals

    for context in workspace.location.contexts():
        if context.remote and (unsent := Outbox(context.folder).read()):
            memories = counted(len(unsent), "memory", "memories")
            yield f"Changes to {memories} of {context.name} wait for `terragraph sync`."
    refusals = Refusals(workspace.location.account.folder)
    if refusals.damaged_lines():
        yield (
            f"{refusals.path} has a damaged line, which was a change that the server refused. "
            "Read it there; `terragraph sync --discard` deletes it."
        )
    if refused := refusals.read():
        yield (
            f"{refused[-1].context} did not take a change: {refused[-1].reason} "
            f"`terragraph sync --refused` shows the {len(refused):,} kept here."
        )
