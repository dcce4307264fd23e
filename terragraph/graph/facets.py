"""The properties of a memory that can be counted and filtered without reading it."""

from terragraph.model.memory import Memory

SPACE = "facets"
ALL, LIVE, ENABLED = "all", "live", "enabled"


def facets_of(memory: Memory) -> tuple[str, ...]:
    return (
        ALL,
        LIVE if memory.is_live else "dormant",
        ENABLED if memory.enabled else "disabled",
        f"type:{memory.item_type}",
        f"status:{memory.status}",
        f"source:{memory.source}",
        f"created:{memory.created_at[:10]}",
        *[f"tag:{tag.casefold()}" for tag in memory.tags],
    )
