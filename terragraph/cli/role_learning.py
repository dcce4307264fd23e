"""`role teach`, `role learn` and `role promote`."""

from collections.abc import Iterator
from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.options import dry_run_option, everywhere_option
from terragraph.cli.session import Session
from terragraph.library.roles.changes import Learned, Taught
from terragraph.model.privacy import has_private_part
from terragraph.model.text import counted

_CONCEPTS_SHOWN = 20


@command("teach", "role teach default Deployment 'go live' ship", takes_dashed_words=True)
@click.argument("role")
@click.argument("concept")
@click.argument("terms", metavar="[TERM]...", nargs=-1)
@everywhere_option
def teach(
    session: Session, role: str, concept: str, terms: tuple[str, ...], everywhere: bool
) -> None:
    """Add a concept to a role, or terms to one. Creates the role if needed."""
    taught = session.memory.roles.teach(role, concept, terms, everywhere=everywhere)
    _reply_taught(session, taught, concept, *terms)


@command("promote", "role promote default pnpm")
@click.argument("role")
@click.argument("concept")
@everywhere_option
def promote(session: Session, role: str, concept: str, everywhere: bool) -> None:
    """Make a learned concept an authored one, which needs to clear no bar."""
    _reply_taught(session, session.memory.roles.promote(role, concept, everywhere=everywhere))


@command("learn", "role learn default --related")
@click.argument("role", required=False)
@click.option("--related", is_flag=True, help="Add related terms, using an embedding model.")
@click.option("--follow/--no-follow", default=None, help="Keep learning from later memories.")
@click.option("--language", metavar="NAME", help="Set the role's language, such as french.")
@dry_run_option
def learn(session: Session, role: str | None, **choices: Any) -> None:
    """Mine the memories for concepts, and write them as Markdown. Creates the role if needed."""
    reply_learned(session, session.memory.roles.learn(role, **choices), dry_run=choices["dry_run"])


def reply_learned(session: Session, learned: Learned, *more: str, dry_run: bool = False) -> None:
    names = [concept.name for concept in learned.concepts]

    def lines() -> Iterator[str]:
        if learned.created:
            yield f"{'Would create' if dry_run else 'Created'} the role {learned.role!r}."
        verb = "Would learn" if dry_run else "Learned"
        shown = ", ".join(names[:_CONCEPTS_SHOWN]) + (", ..." if names[_CONCEPTS_SHOWN:] else "")
        if names or not more:
            yield f"{verb} {counted(len(names), 'new concept')}{': ' if names else '.'}{shown}"
        if learned.related:
            yield f"Gave related terms to {counted(learned.related, 'concept')}."
        if (names or learned.related) and not dry_run:
            yield from (f"Review or edit them in {folder}" for folder in learned.folders)
        if learned.following:
            yield f"The role {learned.role!r} follows the store: it learns from every memory."
        yield from more

    session.reply(
        lambda: {**learned._asdict(), "count": len(names), "concepts": names, "dry_run": dry_run},
        lines(),
    )


def _reply_taught(session: Session, taught: Taught, *inputs: str) -> None:
    lines = [f"Created the role {taught.role!r}."] if taught.created else []
    if taught.file:
        lines += [
            f"{taught.concept} now has: {', '.join(taught.added)}",
            f"Written to {taught.file}",
        ]
    else:
        lines += [f"{taught.concept} already has those terms."]
    if redacted := any(map(has_private_part, inputs)):
        lines.append("Its <private> parts were removed.")
    session.reply(lambda: {**taught._asdict(), "private_removed": redacted}, lines)
