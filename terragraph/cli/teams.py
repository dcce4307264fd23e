"""The `team` commands."""

from collections.abc import Iterator

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.model.directory import MEMBER, RANKS


@command("list", "team list")
def list_(session: Session) -> None:
    """List your teams and their members. A server administrator sees all."""
    teams = session.memory.server.teams()

    def lines() -> Iterator[str]:
        for team in teams:
            yield f"+{team.name}"
            yield from (f"  @{handle}: {rank}" for handle, rank in team.members.items())
        yield from [] if teams else ["You are in no team."]

    session.reply(lambda: {"count": len(teams), "teams": teams}, lines())


@command("create", "team create platform")
@click.argument("team")
@click.option("--owner", metavar="HANDLE", help="Its first owner, if not you.")
def create(session: Session, team: str, owner: str | None) -> None:
    """Create a team. For server administrators."""
    session.memory.server.create_team(team, owner=owner)
    session.reply(lambda: {"team": team}, [f"Created the team {team}."])


@command("add", "team add platform sam --as maintainer")
@click.argument("team")
@click.argument("handle")
@click.option(
    "--as",
    "rank",
    type=click.Choice(RANKS, case_sensitive=False),
    default=MEMBER,
    metavar="RANK",
    help="owner, admin or maintainer, who write; or by default member, who reads.",
)
def add(session: Session, team: str, handle: str, rank: str) -> None:
    """Add a user to a team, or change their rank."""
    session.memory.server.set_member(team, handle, rank)
    data = {"team": team, "handle": handle, "rank": rank}
    session.reply(lambda: data, [f"{handle} is in {team} as {rank}."])


@command("remove", "team remove platform sam")
@click.argument("team")
@click.argument("handle")
def remove(session: Session, team: str, handle: str) -> None:
    """Take a user out of a team, or with @me leave it."""
    session.memory.server.remove_member(team, handle)
    session.reply(lambda: {"team": team, "handle": handle}, [f"{handle} has left {team}."])


@command("delete", "team delete platform")
@click.argument("team")
def delete(session: Session, team: str) -> None:
    """Delete a team that has no contexts left."""
    session.memory.server.delete_team(team)
    session.reply(lambda: {"team": team}, [f"Deleted the team {team}."])
