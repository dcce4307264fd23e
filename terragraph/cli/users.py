"""`user list`, `user add` and `user set`."""

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.cli.tokens import reply_token
from terragraph.model.directory import ServerUser


def _line(user: ServerUser) -> str:
    marks = ["administrator"] * user.is_admin + ["disabled"] * user.is_disabled
    return f"@{user.handle}  {', '.join(marks)}".rstrip()


@command("list", "user list")
def list_(session: Session) -> None:
    """List the server's users. For server administrators."""
    users = session.memory.server.users()
    session.reply(lambda: {"count": len(users), "users": users}, map(_line, users))


@command("add", "user add sam")
@click.argument("handle")
@click.option("--admin", is_flag=True, help="Make them a server administrator.")
def add(session: Session, handle: str, admin: bool) -> None:
    """Create a user, and print their first token. For server administrators."""
    reply_token(session, session.memory.server.create_user(handle, admin=admin))


@command("set", "user set sam --disable")
@click.argument("handle")
@click.option("--admin/--no-admin", default=None, help="Make them a server administrator, or not.")
@click.option("--disable/--enable", "disabled", default=None, help="Lock them out, or let them in.")
def set_(session: Session, handle: str, admin: bool | None, disabled: bool | None) -> None:
    """Change a user. For server administrators."""
    user = session.memory.server.set_user(handle, admin=admin, disabled=disabled)
    session.reply(user._asdict, [_line(user)])
