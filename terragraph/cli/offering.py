"""The `context` commands by which a member offers a context, and a team's manager answers."""

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session


@command("offer", "context offer @me/tips +platform")
@click.argument("context")
@click.argument("team")
@click.option("--transfer", is_flag=True, help="Offer to hand it over, and not only to share it.")
def offer(session: Session, context: str, team: str, transfer: bool) -> None:
    """Offer a context to a team that you are in. Its owners and admins can accept."""
    session.handle.server.offer(context, team, transfer=transfer)
    line = f"Offered {context} to {team}. Nothing changes until an owner or admin of it accepts."
    session.reply(lambda: {"context": context, "team": team, "is_transfer": transfer}, [line])


@command("offers", "context offers")
def offers(session: Session) -> None:
    """List the offers that you have made, and those that you can accept."""
    waiting = session.handle.server.offers()
    lines = [f"@{each.by} offers {each.terms}." for each in waiting]
    session.reply(lambda: {"count": len(waiting), "offers": waiting}, lines or ["No offer waits."])


@command("accept", "context accept @sam/tips +platform")
@click.argument("context")
@click.argument("team")
def accept(session: Session, context: str, team: str) -> None:
    """Accept a context that was offered to a team that you manage."""
    name = session.handle.server.accept_offer(context, team)
    session.reply(lambda: {"context": name, "team": team}, [f"{team} can read {name}."])


@command("decline", "context decline @sam/tips +platform")
@click.argument("context")
@click.argument("team")
def decline(session: Session, context: str, team: str) -> None:
    """Decline an offer, or withdraw your own."""
    session.handle.server.decline_offer(context, team)
    line = f"{context} is no longer offered to {team}."
    session.reply(lambda: {"context": context, "team": team}, [line])
