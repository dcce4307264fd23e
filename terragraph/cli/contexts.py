"""`context list` and `context link`."""

from collections.abc import Iterator

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.model.text import counted


@command("list", "context list")
def list_(session: Session) -> None:
    """List the contexts in view, and your other projects. A star marks where captures go."""
    contexts = session.memory.contexts.list()

    def lines() -> Iterator[str]:
        for each in contexts:
            about = [
                counted(each.memories, "memory", "memories"),
                *["not in view"] * (not each.in_view),
            ]
            owner = " ".join(
                filter(None, (each.project, each.project_id and f"({each.project_id})"))
            )
            label = f"{each.name:8} {owner}: " if owner else f"{each.name:8} "
            yield ("* " if each.takes_captures else "  ") + label + ", ".join(about)

    session.reply(lambda: {"count": len(contexts), "contexts": contexts}, lines())


@command("link", "context link shop")
@click.argument("name", metavar="PROJECT")
def link(session: Session, name: str) -> None:
    """Make this repository use one of your projects, when it is not recognised by itself."""
    linked = session.memory.contexts.link(name)
    lines = [f"This repository now uses the project {linked.project} ({linked.project_id})."]
    if linked.previous_id:
        lines.append(f"Its earlier memories stay under --project {linked.previous_id}.")
    session.reply(linked._asdict, lines)
