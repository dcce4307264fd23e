"""`memory review`."""

import sys
from collections.abc import Iterator

import click

from terragraph.cli.commands import command
from terragraph.cli.rendering import one_line
from terragraph.cli.session import Session
from terragraph.cli.terminal import print_lines


@command("review", "memory review --accept 0b6f3c1e --reject 7d21a9f0")
@click.option("--accept", multiple=True, metavar="ID", help="Make a proposal a live memory.")
@click.option("--content", metavar="TEXT", help="The text to accept it with, in place of its own.")
@click.option("--reject", multiple=True, metavar="ID", help="Erase a proposal. It does not return.")
def review(
    session: Session, accept: tuple[str, ...], content: str | None, reject: tuple[str, ...]
) -> None:
    """Accept, edit or reject proposed memories. On a terminal it asks about each in turn."""
    if content is not None and len(accept) != 1:
        raise click.UsageError("--content goes with exactly one --accept.")
    memory = session.memory
    # An id that names nothing should stop the command before it has changed anything.
    good, bad = ([memory.show(each).address for each in ids] for ids in (accept, reject))
    accepted = [memory.accept(each, content).id for each in good]
    rejected = [memory.reject(each).id for each in bad]
    if not (accept or reject) and session.can_ask:
        _ask_about_each(session, accepted, rejected)
    waiting = memory.list(status="proposed")

    def lines() -> Iterator[str]:
        yield from (f"Accepted {each}." for each in accepted)
        yield from (f"Rejected {each}." for each in rejected)
        yield from map(one_line, waiting) if waiting else ["Nothing is waiting for review."]

    session.reply(
        lambda: {
            "accepted": accepted,
            "rejected": rejected,
            "count": len(waiting),
            "items": waiting,
        },
        lines(),
    )


def _ask_about_each(session: Session, accepted: list[str], rejected: list[str]) -> None:
    for proposal in reversed(session.memory.list(status="proposed")):
        print_lines(["", f"[{proposal.item_type}] {proposal.content}"], sys.stdout)
        choices = click.Choice(["a", "e", "r", "s", "q"])
        choice = click.prompt("accept, edit, reject, skip or quit?", "s", type=choices)
        if choice == "q":
            return
        if choice == "r":
            rejected.append(session.memory.reject(proposal.address).id)
        elif choice != "s":
            edited = click.prompt("New text") if choice == "e" else None
            accepted.append(session.memory.accept(proposal.address, edited).id)
