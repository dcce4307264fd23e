"""`memory show` and `memory list`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import click
from click.core import ParameterSource

from terragraph.cli.commands import command
from terragraph.cli.options import brief_option, filter_options, ids_argument, paging
from terragraph.cli.rendering import brief_json, in_full, one_line
from terragraph.cli.session import Session


@command("show", "memory show 0b6f3c1e")
@ids_argument
def show(session: Session, ids: tuple[str, ...]) -> None:
    """Show memories in full. A unique prefix of an id is enough."""
    memories = [session.memory.show(each) for each in ids]
    session.reply(
        lambda: {"id": memories[0].id, "memory_item": memories[0], "items": memories},
        islice((line for each in memories for line in ("", *in_full(each))), 1, None),
    )


@command("list", "memory list --type decision --since 2026-01-01")
@brief_option
@filter_options
@click.option(
    "--ids", "only_ids", is_flag=True, help="Only CONTEXT:ID of each, and by default of all."
)
@paging(20)
def list_(
    session: Session, brief: bool, only_ids: bool, limit: int | None, offset: int, **filters: Any
) -> None:
    """List memories of every status, a line each, the newest first."""
    if (
        only_ids
        and click.get_current_context().get_parameter_source("limit") is ParameterSource.DEFAULT
    ):
        limit = None
    memories = session.memory.list(limit=limit, offset=offset, **filters)
    total = session.memory.count(**filters)

    def lines() -> Iterator[str]:
        yield from map(one_line, memories)
        if (shown := offset + len(memories)) < total:
            yield f"{total - shown:,} more. See them with --offset {shown}."
        elif not memories:
            is_filtered = any(value not in (None, ()) for value in filters.values())
            yield f"No memories{' at this offset' if total else ' fit' if is_filtered else ''}."

    items = list(map(brief_json, memories)) if brief else memories
    session.reply(
        lambda: {"count": len(memories), "total": total, "items": items},
        (each.address for each in memories) if only_ids else lines(),
    )
