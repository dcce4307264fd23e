"""The `context` commands."""

from collections.abc import Iterator

import click

from terragraph.cli.commands import command
from terragraph.cli.options import everywhere_option
from terragraph.cli.session import Session
from terragraph.cli.sync import reply_synced
from terragraph.model.text import applicable, counted


@command("list", "context list")
@click.option("--server", is_flag=True, help="All that you can read on the server instead.")
def list_(session: Session, server: bool) -> None:
    """List the contexts in view, and your other projects. A star marks where captures go."""
    if server:
        return _list_on_server(session)
    contexts = session.handle.contexts.list()

    def lines() -> Iterator[str]:
        for each in contexts:
            about = [
                counted(each.memories, "memory", "memories"),
                *applicable({"not in view": not each.in_view, "read only": not each.can_write}),
            ]
            owner = " ".join(
                filter(None, (each.project, each.project_id and f"({each.project_id})"))
            )
            label = f"{each.name:8} {owner}: " if owner else f"{each.name:8} "
            yield ("* " if each.takes_captures else "  ") + label + ", ".join(about)

    return session.reply(lambda: {"count": len(contexts), "contexts": contexts}, lines())


def _list_on_server(session: Session) -> None:
    contexts = session.handle.server.contexts()
    in_view = {each.name for each in session.handle.contexts.list()}

    def lines() -> Iterator[str]:
        for each in contexts:
            right = "administer" if each.administers else "write" if each.can_write else "read"
            about = [f"you {right}", *(f"shared with +{team}" for team in each.shared_with)]
            if each.name in in_view:
                about.append("in view")
            yield f"{each.name}: {', '.join(about)}"

    session.reply(lambda: {"count": len(contexts), "contexts": contexts}, lines())


@command("link", "context link shop")
@click.argument("project_name", metavar="PROJECT")
def link(session: Session, project_name: str) -> None:
    """Make this repository or folder use one of your projects, if it is not recognised."""
    linked = session.handle.contexts.link(project_name)
    lines = [f"This folder now uses the project {linked.project} ({linked.project_id})."]
    if linked.previous_id:
        lines.append(f"Its earlier memories stay under --project {linked.previous_id}.")
    session.reply(linked._asdict, lines)


@command("create", "context create +platform/rules")
@click.argument("context")
def create(session: Session, context: str) -> None:
    """Create @me/NAME, or +TEAM/NAME for a team that you manage."""
    name = session.handle.server.create_context(context)
    line = f"Created {name}. `terragraph context use {name}` brings it into view."
    session.reply(lambda: {"context": name}, [line])


@command("use", "context use +platform/rules")
@click.argument("context")
@everywhere_option
@click.option("--stop", is_flag=True, help="Take it out of view.")
def use(session: Session, context: str, everywhere: bool, stop: bool) -> None:
    """Bring a server's context into view: name it in your settings, and fetch it."""
    reply_synced(session, session.handle.server.use(context, everywhere=everywhere, stop=stop))


@command("share", "context share @me/notes +platform")
@click.argument("context")
@click.argument("team")
def share(session: Session, context: str, team: str) -> None:
    """Let a team read a context. You must administer the context and manage the team."""
    session.handle.server.share(context, team)
    session.reply(lambda: {"context": context, "team": team}, [f"{team} can read {context}."])


@command("unshare", "context unshare @me/notes +platform")
@click.argument("context")
@click.argument("team")
def unshare(session: Session, context: str, team: str) -> None:
    """Stop sharing a context with a team. Its members' replicas go at their next sync."""
    session.handle.server.unshare(context, team)
    line = f"{context} is no longer shared with {team}."
    session.reply(lambda: {"context": context, "team": team}, [line])


@command("transfer", "context transfer @me/rules +platform")
@click.argument("context")
@click.argument("owner")
def transfer(session: Session, context: str, owner: str) -> None:
    """Hand a context to a team, whose owners, admins and maintainers can then write to it."""
    name = session.handle.server.transfer(context, owner)
    session.reply(lambda: {"context": name}, [f"{context} is now {name}."])


@command("role", "context role +platform/rules 'Brief Reviewer'")
@click.argument("context")
@click.argument("role")
def role_(session: Session, context: str, role: str) -> None:
    """Have a context carry a role's authored concepts to its readers, in place of those it has."""
    count = session.handle.server.carry_role(context, role)
    line = f"{context} carries {counted(count, 'concept')}."
    session.reply(lambda: {"context": context, "count": count}, [line])


@command("delete", "context delete @me/scratch --yes")
@click.argument("context")
@click.option("--yes", is_flag=True, help="Confirm it. There is no way back.")
def delete(session: Session, context: str, yes: bool) -> None:
    """Erase a server's context and all its memories, for everyone."""
    if not yes:
        raise click.UsageError(f"This erases {context} for everyone. Add --yes if you mean it.")
    session.handle.server.delete_context(context)
    session.reply(lambda: {"context": context}, [f"Deleted {context}."])
