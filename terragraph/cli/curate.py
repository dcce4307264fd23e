"""`memory forget`, `move` and `review`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.lines import one_line
from terragraph.cli.options import ids_argument, secrets_option
from terragraph.cli.review import ADVICE, as_shown, ask_about_findings, review_lines
from terragraph.cli.session import Session
from terragraph.cli.terminal import print_lines
from terragraph.memories.move import Moved
from terragraph.model.errors import ConflictError, MemoryNotFoundError, TerragraphError
from terragraph.model.fields import checked_proposal
from terragraph.model.memory import Memory


@command("forget", "memory forget 0b6f3c1e")
@ids_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def forget(session: Session, ids: tuple[str, ...], yes: bool) -> None:
    """Erase memories and their history for good. To put one away instead, amend --status retired.

    On a terminal, it first shows any memory that is named by only the start of its id, and asks.
    Memories of several contexts at once need --yes.
    """
    shown = _confirm(session, ids) if not yes and (session.can_ask or len(ids) > 1) else []
    with as_shown(session.handle, *shown):
        forgotten = session.handle.forget_all(ids)
    items = [
        {"memory_id": each.id, "context": each.context, "in_git_history": each.in_git_history}
        for each in forgotten
    ]
    session.reply(
        lambda: {**items[0], "items": items},
        (f"Forgot {each.id} ({each.context})." for each in forgotten),
        (warning for each in forgotten for warning in each.warnings),
    )


def _confirm(session: Session, ids: tuple[str, ...]) -> list[Memory]:
    """Returns the memories that the user was asked about."""
    # An id that names nothing is left for `forget` to report.
    with suppress(MemoryNotFoundError):
        memories = {each: session.handle.show(each) for each in ids}
        if len(contexts := sorted({each.context for each in memories.values()})) > 1:
            raise click.UsageError(
                f"These are in {' and '.join(contexts)}. Add --yes if you mean it."
            )
        guessed = [memory for each, memory in memories.items() if not each.endswith(memory.id)]
        if guessed and session.can_ask:
            print_lines(map(one_line, guessed), sys.stdout)
            click.confirm("Erase for good?", abort=True)
            return guessed
    return []


@command("move", "memory move 0b6f3c1e --to repo")
@ids_argument
@click.option("--to", "--context", "to", required=True, metavar="NAME", help="The new context.")
@secrets_option
def move(session: Session, ids: tuple[str, ...], to: str, allow_secrets: bool) -> None:
    """Move memories to another context. New readers get only their current versions."""
    moves = session.handle.move_all(ids, to, allow_secrets=allow_secrets)
    session.reply(
        lambda: {**_move_json(moves[0]), "items": list(map(_move_json, moves))},
        map(_move_line, moves),
        (warning for each in moves for warning in each.warnings),
    )


def _move_json(moved: Moved) -> dict[str, Any]:
    memory = moved.memory
    return {
        "memory_id": memory.id,
        "old_id": moved.old_id,
        "context": memory.context,
        "memory_item": memory,
    }


def _move_line(moved: Moved) -> str:
    renamed = f" Its id is now {moved.memory.id}." if moved.memory.id != moved.old_id else ""
    return f"Moved {moved.old_id} from {moved.old_context} to {moved.memory.context}.{renamed}"


@command("review", "memory review --accept 0b6f3c1e --reject 7d21a9f0")
@click.option("--accept", multiple=True, metavar="ID", help="Make a proposal a live memory.")
@click.option("--content", metavar="TEXT", help="The text to accept it with, in place of its own.")
@click.option("--to", metavar="CONTEXT", help="Where an accepted correction goes.")
@click.option("--reject", multiple=True, metavar="ID", help="Erase a proposal. It does not return.")
@click.option("--keep-both", nargs=2, metavar="ID ID", help="Keep a pair, and stop asking.")
@click.option("--keep", metavar="ID", help="Keep a memory that is outdated or of little use.")
def review(
    session: Session,
    accept: tuple[str, ...],
    content: str | None,
    to: str | None,
    reject: tuple[str, ...],
    keep_both: tuple[str, str] | None,
    keep: str | None,
) -> None:
    """Settle proposals, duplicates, contradictions, and outdated or unhelpful memories.

    On a terminal it asks about each in turn.
    """
    if content is not None and len(accept) != 1:
        raise click.UsageError("--content goes with exactly one --accept.")
    if to is not None and not accept:
        raise click.UsageError("--to goes with --accept.")
    handle = session.handle
    # A mistaken id should stop the command before it has changed anything.
    good, bad = (
        dict.fromkeys(checked_proposal(_in_place(session, each)).address for each in ids)
        for ids in (accept, reject)
    )
    if both := good.keys() & bad:
        raise click.UsageError(f"{min(both)} cannot be both accepted and rejected.")
    named = filter(None, (keep_both, keep and [keep]))
    keeping = [[_in_place(session, each) for each in ids] for ids in named]
    accepted, rejected, kept = list[str](), list[str](), list[str]()

    def done() -> Iterator[str]:
        yield from (f"Accepted {each}." for each in accepted)
        yield from (f"Rejected {each}." for each in rejected)
        yield from (f"Kept {each}." for each in kept)

    try:
        for each in good:
            accepted.append(handle.accept(each, content, to=to).id)
        for each in bad:
            rejected.append(handle.reject(each).id)
        for memories in keeping:
            handle.keep(*(each.address for each in memories))
            kept += [each.id for each in memories]
        is_asked = not (accept or reject or keeping) and session.can_ask
        if is_asked and _ask_about_each(session, accepted, rejected):
            ask_about_findings(handle)
    except TerragraphError as error:
        if not (accepted or rejected or kept):
            raise
        raise type(error)(f"{' '.join(done())} Then the review stopped: {error}") from error
    waiting, found = handle.proposals().memories, handle.review()

    def lines() -> Iterator[str]:
        yield from done()
        for each in waiting:
            yield from (one_line(each), *_replacing(handle.replaced_by(each.address)))
        yield from review_lines(found)
        if found.pairs or found.outdated or found.unhelpful:
            yield ADVICE
        elif not waiting:
            yield "Nothing is waiting for review."

    session.reply(
        lambda: {
            "accepted": accepted,
            "rejected": rejected,
            "count": len(waiting),
            "items": waiting,
            "kept": kept,
            "pairs": found.pairs,
            "outdated": found.outdated,
            "unhelpful": found.unhelpful,
        },
        lines(),
        found.warnings,
    )


def _in_place(session: Session, memory_id: str) -> Memory:
    """`show` follows a move, but a change that was meant for one audience must not."""
    version = session.handle.show(memory_id).updated_at
    with session.handle.as_seen(memory_id, version, is_judged=True) as memory:
        return memory


def _replacing(old: Memory | None) -> list[str]:
    return [f"  Accepting it into {old.context} puts it in place of: {old.content}"] if old else []


def _ask_about_each(session: Session, accepted: list[str], rejected: list[str]) -> bool:
    """False if the user quit."""
    for proposal in reversed(session.handle.proposals().memories):
        text = f"[{proposal.item_type}] {proposal.content}"
        old = session.handle.replaced_by(proposal.address)
        print_lines(["", text, *_replacing(old)], sys.stdout)
        choices = click.Choice(["a", "e", "r", "s", "q"])
        choice = click.prompt("accept, edit, reject, skip or quit?", "s", type=choices)
        if choice == "q":
            return False
        edited = click.prompt("New text") if choice == "e" else None
        to = proposal.context
        if choice in "ae" and old and old.context != to:
            to = click.prompt("Into which context?", type=click.Choice([old.context, to]))
        try:
            if choice == "r":
                with as_shown(session.handle, proposal):
                    rejected.append(session.handle.reject(proposal.address).id)
            elif choice != "s":
                with as_shown(session.handle, proposal, old):
                    accepted.append(session.handle.accept(proposal.address, edited, to=to).id)
        except ConflictError as error:
            print_lines([str(error)], sys.stdout)
    return True
