"""The `context` commands that act on a server."""

import click

from terragraph.cli.commands import command
from terragraph.cli.options import everywhere_option
from terragraph.cli.session import Session
from terragraph.cli.syncing import reply_synced
from terragraph.model.text import counted


@command("create", "context create +platform/rules")
@click.argument("context")
def create(session: Session, context: str) -> None:
    """Create @me/NAME, or +TEAM/NAME for a team that you manage."""
    name = session.memory.server.create_context(context)
    line = f"Created {name}. `terragraph context use {name}` brings it into view."
    session.reply(lambda: {"context": name}, [line])


@command("use", "context use +platform/rules")
@click.argument("context")
@everywhere_option
@click.option("--stop", is_flag=True, help="Take it out of view.")
def use(session: Session, context: str, everywhere: bool, stop: bool) -> None:
    """Bring a server's context into view: name it in your settings, and fetch it."""
    reply_synced(session, session.memory.server.use(context, everywhere=everywhere, stop=stop))


@command("share", "context share @me/notes +platform")
@click.argument("context")
@click.argument("team")
def share(session: Session, context: str, team: str) -> None:
    """Let a team read a context. You must administer the context and manage the team."""
    session.memory.server.share(context, team)
    session.reply(lambda: {"context": context, "team": team}, [f"{team} can read {context}."])


@command("unshare", "context unshare @me/notes +platform")
@click.argument("context")
@click.argument("team")
def unshare(session: Session, context: str, team: str) -> None:
    """Stop sharing a context with a team. Its members' replicas go at their next sync."""
    session.memory.server.unshare(context, team)
    line = f"{context} is no longer shared with {team}."
    session.reply(lambda: {"context": context, "team": team}, [line])


@command("transfer", "context transfer @me/rules +platform")
@click.argument("context")
@click.argument("owner")
def transfer(session: Session, context: str, owner: str) -> None:
    """Hand a context to a team, whose owners, admins and maintainers can then write to it."""
    name = session.memory.server.transfer(context, owner)
    session.reply(lambda: {"context": name}, [f"{context} is now {name}."])


@command("role", "context role +platform/rules 'Brief Reviewer'")
@click.argument("context")
@click.argument("role")
def role_(session: Session, context: str, role: str) -> None:
    """Have a context carry a role's authored concepts to its readers, in place of those it has."""
    count = session.memory.server.carry_role(context, role)
    line = f"{context} carries {counted(count, 'concept')}."
    session.reply(lambda: {"context": context, "count": count}, [line])


@command("delete", "context delete @me/scratch --yes")
@click.argument("context")
@click.option("--yes", is_flag=True, help="Confirm it. There is no way back.")
def delete(session: Session, context: str, yes: bool) -> None:
    """Erase a server's context and all its memories, for everyone."""
    if not yes:
        raise click.UsageError(f"This erases {context} for everyone. Add --yes if you mean it.")
    session.memory.server.delete_context(context)
    session.reply(lambda: {"context": context}, [f"Deleted {context}."])
