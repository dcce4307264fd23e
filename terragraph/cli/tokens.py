"""The `token` commands."""

import sys

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.cli.terminal import print_lines
from terragraph.model.directory import Token

user_option = click.option(
    "--user", "handle", metavar="HANDLE", help="Another user's, for a server administrator."
)


def reply_token(session: Session, token: Token) -> None:
    """The secret is alone on standard output, so that it can be piped."""
    if not session.wants_json:
        print_lines([f"The token of @{token.handle}, which is shown only this once:"], sys.stderr)
    session.reply(token._asdict, [str(token.secret)])


@command("list", "token list")
@user_option
def list_(session: Session, handle: str | None) -> None:
    """List your tokens."""
    tokens = session.memory.server.tokens(handle)
    session.reply(
        lambda: {"count": len(tokens), "tokens": tokens},
        (f"{each.id}  {each.created_at[:10]}  {each.label}" for each in tokens),
    )


@command("create", "token create laptop")
@click.argument("label", default="")
@user_option
def create(session: Session, label: str, handle: str | None) -> None:
    """Make a token for another machine, or for an agent."""
    reply_token(session, session.memory.server.create_token(label, handle=handle))


@command("revoke", "token revoke 7d21a9f0")
@click.argument("token_id", metavar="ID")
def revoke(session: Session, token_id: str) -> None:
    """End a token, and the page's sessions that began with it."""
    session.memory.server.revoke_token(token_id)
    session.reply(lambda: {"id": token_id}, [f"Revoked {token_id}."])
