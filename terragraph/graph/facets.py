"""The properties of a memory that can be counted and filtered without reading it."""

from terragraph.model.events import AUTOMATIC
from terragraph.model.fields import defects_of
from terragraph.model.memory import ALSO_IN, Memory

SPACE = "facets"
# Change it when a memory's facets change, so that indexes are rebuilt.
VERSION = "4"
ALL, LIVE, DISABLED = "all", "live", "disabled"
PINNED, FAVOURITE, EXPERIMENTAL = "pinned", "favourite", "experimental"
IMPORTED = "imported"
CONFLICTED, DEFECTIVE, RETIRED_UNUSED = "conflicted", "defective", "retired-unused"
# Prefixes, each followed by a value or a day.
TYPE, STATUS, SOURCE, IMPORTANCE, TAG = "type:", "status:", "source:", "importance:", "tag:"
CREATED, CHECKED, IDLE_SINCE = "created:", "checked:", "idle-since:"
PATH, FILE, GUARD = "path:", "file:", "guard:"
# Followed by "open" or "resolved", for a memory that has a due date and is no commitment.
DATED = "dated:"
REINFORCED, SUPERSEDES = "reinforced:", "supersedes:"


def facets_of(memory: Memory) -> list[str]:
    facets = [
        ALL,
        TYPE + memory.item_type,
        STATUS + memory.status,
        SOURCE + memory.source,
        IMPORTANCE + memory.importance,
        CREATED + memory.created_at[:10],
        CHECKED + memory.last_checked,
    ]
    if memory.is_live:
        facets.append(LIVE)
    if not memory.enabled:
        facets.append(DISABLED)
    if memory.pinned:
        facets.append(PINNED)
    if memory.favourite:
        facets.append(FAVOURITE)
    if memory.experimental:
        facets.append(EXPERIMENTAL)
    if memory.conflicted:
        facets.append(CONFLICTED)
    if defects_of(memory):
        facets.append(DEFECTIVE)
    if memory.retires_if_unused:
        facets.append(IDLE_SINCE + memory.updated_at[:10])
    if memory.status == "retired" and memory.updated_by == AUTOMATIC and not memory.imported_from:
        facets.append(RETIRED_UNUSED)
    if memory.reinforced:
        facets.append(f"{REINFORCED}{len(memory.reinforced)}")
    if memory.due and memory.status == "active":
        facets.append(DATED + ("resolved" if memory.resolution else "open"))
    if memory.supersedes:
        facets.append(SUPERSEDES + memory.supersedes)
    if memory.paths:
        facets += [PATH + glob for glob in memory.paths]
    if memory.guards:
        facets += [GUARD + pattern for pattern in memory.guards]
    if memory.details and (name := memory.imported_from):
        facets += [] if memory.status in ("retired", "superseded") else [IMPORTED]
        others = memory.details.get(ALSO_IN)
        names = [name, *others] if isinstance(others, list) else [name]
        # Once it is changed here, it is no longer what its file says.
        facets += [] if memory.edited else [f"{FILE}{each}".replace("\0", "") for each in names]
    return facets + [TAG + tag.casefold() for tag in memory.tags]
