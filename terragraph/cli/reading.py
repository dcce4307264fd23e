"""`memory show` and `memory list`."""

from collections.abc import Iterator
from typing import Any

import click

from terragraph.cli.commands import brief_option, command, filter_options, paging
from terragraph.cli.rendering import brief_json, in_full, one_line
from terragraph.cli.session import Session


@command("show", "memory show 0b6f3c1e")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
def show(session: Session, ids: tuple[str, ...], as_json: bool) -> None:
    """Show memories in full. A unique prefix of an id is enough."""
    if as_json and not session.wants_json:
        session.format = "json"
    memories = [session.memory.show(each) for each in ids]
    session.reply(
        lambda: {"id": memories[0].id, "memory_item": memories[0], "items": memories},
        (line for at, each in enumerate(memories) for line in (*[""][:at], *in_full(each))),
    )


@command("list", "memory list --type decision --since 2026-01-01")
@brief_option
@filter_options
@paging(20)
def list_(session: Session, brief: bool, limit: int, offset: int, **filters: Any) -> None:
    """List memories of every status, a line each, the newest first."""
    memories = session.memory.list(limit=limit, offset=offset, **filters)
    total = session.memory.count(**filters)

    def lines() -> Iterator[str]:
        yield from map(one_line, memories)
        if (shown := offset + len(memories)) < total:
            yield f"{total - shown:,} more. See them with --offset {shown}."
        elif not memories:
            yield f"No memories{' at this offset' if total else ''}."

    items = list(map(brief_json, memories)) if brief else memories
    session.reply(lambda: {"count": len(memories), "total": total, "items": items}, lines())
