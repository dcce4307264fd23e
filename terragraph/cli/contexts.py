"""`context list` and `context link`."""

from collections.abc import Iterator

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.model.text import counted


@command("list", "context list")
@click.option("--server", is_flag=True, help="All that you can read on the server instead.")
def list_(session: Session, server: bool) -> None:
    """List the contexts in view, and your other projects. A star marks where captures go."""
    if server:
        return _list_on_server(session)
    contexts = session.memory.contexts.list()

    def lines() -> Iterator[str]:
        for each in contexts:
            about = [
                counted(each.memories, "memory", "memories"),
                *["not in view"] * (not each.in_view),
                *["read only"] * (not each.can_write),
            ]
            owner = " ".join(
                filter(None, (each.project, each.project_id and f"({each.project_id})"))
            )
            label = f"{each.name:8} {owner}: " if owner else f"{each.name:8} "
            yield ("* " if each.takes_captures else "  ") + label + ", ".join(about)

    return session.reply(lambda: {"count": len(contexts), "contexts": contexts}, lines())


def _list_on_server(session: Session) -> None:
    contexts = session.memory.server.contexts()
    in_view = {each.name for each in session.memory.contexts.list()}

    def lines() -> Iterator[str]:
        for each in contexts:
            right = "administer" if each.administers else "write" if each.can_write else "read"
            about = [f"you {right}", *(f"shared with +{team}" for team in each.shared_with)]
            yield f"{each.name}: {', '.join(about + ['in view'] * (each.name in in_view))}"

    session.reply(lambda: {"count": len(contexts), "contexts": contexts}, lines())


@command("link", "context link shop")
@click.argument("project_name", metavar="PROJECT")
def link(session: Session, project_name: str) -> None:
    """Make this repository or folder use one of your projects, if it is not recognised."""
    linked = session.memory.contexts.link(project_name)
    lines = [f"This folder now uses the project {linked.project} ({linked.project_id})."]
    if linked.previous_id:
        lines.append(f"Its earlier memories stay under --project {linked.previous_id}.")
    session.reply(linked._asdict, lines)
