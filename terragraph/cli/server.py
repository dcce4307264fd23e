"""`serve`, and the `team`, `user` and `token` commands."""

import sys
from collections.abc import Iterator

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.cli.terminal import print_lines
from terragraph.model.names import USER_SIGN, checked_word
from terragraph.model.text import applicable
from terragraph.sync.directory import RANKS, AuditEntry, Rank, ServerUser, Token

_DATABASE_HELP = "sqlite:///FILE or postgresql://USER@HOST/NAME. By default TERRAGRAPH_DATABASE."
user_option = click.option(
    "--user", "handle", metavar="USER", help="Another user's, for a server administrator."
)


@command("serve", "serve --port 8377")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    help="By default 8377. 0 takes a free one.",
)
@click.option("--database", metavar="URL", envvar="TERRAGRAPH_DATABASE", help=_DATABASE_HELP)
@click.option("--host", metavar="ADDRESS", help="Where a team server listens, if not on loopback.")
@click.option("--url", metavar="URL", help="The address at which people reach a team server.")
@click.option(
    "--quota",
    type=click.IntRange(1),
    metavar="MB",
    help="What each user and each team may keep on a team server. By default 500.",
)
def serve(
    session: Session,
    port: int | None,
    database: str | None,
    host: str | None,
    url: str | None,
    quota: int | None,
) -> None:
    """Open your memories in a web page. With --database, run a team server instead."""
    if not database and (host or url or quota):
        raise click.UsageError(
            "Your own page is on loopback only. --host, --url and --quota need --database."
        )
    from terragraph.web import serve_page, serve_team

    def announce(link: str) -> None:
        what = "The team server is" if database else "Your memories are"
        session.reply(lambda: {"url": link}, [f"{what} at {link}", "Press Ctrl+C to stop."])

    if database:
        folder = session.handle.data_folder
        serve_team(database, folder, announce, port=port, host=host, url=url, quota=quota)
    else:
        serve_page(session.handle, announce, port=port)


@command("appoint", "user appoint ada --database sqlite:///team.db")
@click.argument("handle", metavar="USER")
@click.option(
    "--database", metavar="URL", envvar="TERRAGRAPH_DATABASE", required=True, help=_DATABASE_HELP
)
def appoint(session: Session, handle: str, database: str) -> None:
    """Make a server administrator, straight in the database, and print a token for them."""
    from terragraph.web import appoint_admin

    reply_token(session, appoint_admin(database, handle))


def reply_token(session: Session, token: Token) -> None:
    """The secret is alone on standard output, so that it can be piped."""
    if not session.wants_json:
        print_lines([f"The token of @{token.handle}, which is shown only this once:"], sys.stderr)
    session.reply(token._asdict, [str(token.secret)])


@command("list", "team list")
def list_teams(session: Session) -> None:
    """List your teams, with their members and contexts. A server administrator sees all."""
    teams = session.handle.server.teams()

    def lines() -> Iterator[str]:
        for team in teams:
            yield f"+{team.name}"
            for handle, rank in team.members.items():
                yield f"  @{handle}: {rank}{', disabled' if handle in team.disabled else ''}"
            yield from (f"  reads {name}" for name in team.contexts)
        yield from [] if teams else ["You are in no team."]

    session.reply(lambda: {"count": len(teams), "teams": teams}, lines())


@command("create", "team create platform")
@click.argument("team")
@click.option("--owner", metavar="USER", help="Its first owner, if not you.")
def create_team(session: Session, team: str, owner: str | None) -> None:
    """Create a team. For server administrators."""
    session.handle.server.create_team(team, owner=owner)
    session.reply(lambda: {"team": team}, [f"Created the team {team}."])


@command("add", "team add platform sam --as maintainer")
@click.argument("team")
@click.argument("handle", metavar="USER")
@click.option(
    "--as",
    "rank",
    type=click.Choice(RANKS, case_sensitive=False),
    metavar="RANK",
    help="owner, admin or maintainer, who write; or member, who reads. A newcomer is a member.",
)
def add_member(session: Session, team: str, handle: str, rank: Rank | None) -> None:
    """Add a user to a team, or with --as change their rank."""
    rank = session.handle.server.set_member(team, handle, rank)
    data = {"team": team, "handle": handle, "rank": rank}
    session.reply(lambda: data, [f"{handle} is in {team} as {rank}."])


@command("remove", "team remove platform sam")
@click.argument("team")
@click.argument("handle", metavar="USER")
def remove_member(session: Session, team: str, handle: str) -> None:
    """Take a user out of a team, or with @me leave it. Their shares with the team end."""
    ended = session.handle.server.remove_member(team, handle)
    lines = [
        f"{handle} has left {team}.",
        *(f"{each} is no longer shared with it." for each in ended),
    ]
    session.reply(lambda: {"team": team, "handle": handle, "unshared": ended}, lines)


@command("log", "team log platform")
@click.argument("team", required=False)
@click.option(
    "--limit", type=click.IntRange(1), default=50, metavar="N", help="How many. By default 50."
)
def audit_log(session: Session, team: str | None, limit: int) -> None:
    """Show who changed access or deleted memories, in one team that you manage or in all."""
    entries = session.handle.server.audit_log(team, limit=limit)
    lines = [line for each in entries for line in _entry_lines(each)]
    data = {"count": len(entries), "entries": entries}
    session.reply(lambda: data, lines or ["Nothing has been recorded."])


def _entry_lines(entry: AuditEntry) -> Iterator[str]:
    yield f"{entry.at[:10]} {entry.at[11:16]} UTC  {entry.sentence}"
    for each in entry.memories:
        yield f"  {each.id}, saved by {each.created_by} on {each.created_at[:10]}"


@command("delete", "team delete platform")
@click.argument("team")
def delete_team(session: Session, team: str) -> None:
    """Delete a team that has no contexts left."""
    session.handle.server.delete_team(team)
    session.reply(lambda: {"team": team}, [f"Deleted the team {team}."])


def _user_line(user: ServerUser) -> str:
    marks = applicable({"administrator": user.is_admin, "disabled": user.is_disabled})
    return f"@{user.handle}  {', '.join(marks)}".rstrip()


@command("list", "user list")
def list_users(session: Session) -> None:
    """List the server's users. For server administrators."""
    users = session.handle.server.users()
    session.reply(lambda: {"count": len(users), "users": users}, map(_user_line, users))


@command("add", "user add sam")
@click.argument("handle", metavar="USER")
@click.option("--admin", is_flag=True, help="Make them a server administrator.")
def add_user(session: Session, handle: str, admin: bool) -> None:
    """Create a user, and print their first token. For server administrators."""
    reply_token(session, session.handle.server.create_user(handle, admin=admin))


def _is_self(session: Session, handle: str) -> bool:
    login = session.handle.server.current()
    return login is not None and checked_word("username", handle, USER_SIGN) == login.handle


@command("set", "user set sam --disable")
@click.argument("handle", metavar="USER")
@click.option("--admin/--no-admin", default=None, help="Make them a server administrator, or not.")
@click.option("--disable/--enable", "disabled", default=None, help="Lock them out, or let them in.")
def set_user(session: Session, handle: str, admin: bool | None, disabled: bool | None) -> None:
    """Change a user. For server administrators."""
    if session.can_ask and (disabled or admin is False) and _is_self(session, handle):
        question = "That is you, and only another administrator can undo it. Go on?"
        click.confirm(question, abort=True)
    user = session.handle.server.set_user(handle, admin=admin, disabled=disabled)
    session.reply(user._asdict, [_user_line(user)])


@command("list", "token list")
@user_option
def list_tokens(session: Session, handle: str | None) -> None:
    """List your tokens. The one that you are logged in with is marked, as is a last one."""
    tokens = session.handle.server.tokens(handle)

    def lines() -> Iterator[str]:
        for each in tokens:
            marks = (f"  ({mark})" for mark in _token_marks(each, tokens))
            yield f"{each.id}  {each.created_at[:10]}  {each.label}{''.join(marks)}"

    session.reply(lambda: {"count": len(tokens), "tokens": tokens}, lines())


def _token_marks(token: Token, tokens: tuple[Token, ...]) -> list[str]:
    return applicable({"in use here": token.is_current, "the last token": len(tokens) == 1})


@command("create", "token create laptop")
@click.argument("label", default="")
@user_option
def create_token(session: Session, label: str, handle: str | None) -> None:
    """Make a token for another machine, or for an agent."""
    reply_token(session, session.handle.server.create_token(label, handle=handle))


@command("revoke", "token revoke 7d21a9f0")
@click.argument("token_id", metavar="ID")
def revoke_token(session: Session, token_id: str) -> None:
    """End a token, and the page's sessions that began with it."""
    tokens, key = session.handle.server.tokens(), checked_word("token's id", token_id)
    marks = [mark for each in tokens if each.id == key for mark in _token_marks(each, tokens)]
    step = "Ask an administrator for a new one" if len(tokens) == 1 else "Log in with another"
    if marks and session.can_ask:
        question = f"It is {' and '.join(marks)}, so you will be locked out. Revoke it?"
        click.confirm(question, abort=True)
    session.handle.server.revoke_token(token_id)
    notes = [f"It was {' and '.join(marks)}. {step}."] if marks else []
    session.reply(lambda: {"id": token_id}, [f"Revoked {token_id}."], notes)
