"""`memory forget` and `memory move`."""

import sys
from contextlib import suppress
from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.rendering import one_line
from terragraph.cli.saving import secrets_option
from terragraph.cli.session import Session
from terragraph.cli.terminal import print_lines
from terragraph.library.moving import Moved
from terragraph.model.errors import MemoryNotFoundError

ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@command("forget", "memory forget 0b6f3c1e")
@ids_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask about the start of an id.")
def forget(session: Session, ids: tuple[str, ...], yes: bool) -> None:
    """Erase memories and their history for good. To put one away instead, amend --status retired.

    On a terminal, it first shows any memory that is named by only the start of its id, and asks.
    """
    if session.can_ask and not yes:
        _confirm(session, ids)
    forgotten = session.memory.forget_all(ids)
    items = [
        {"memory_id": each.id, "context": each.context, "in_git_history": each.in_git_history}
        for each in forgotten
    ]
    session.reply(
        lambda: {**items[0], "items": items},
        (f"Forgot {each.id} ({each.context})." for each in forgotten),
        (warning for each in forgotten for warning in each.warnings),
    )


def _confirm(session: Session, ids: tuple[str, ...]) -> None:
    # An id that names nothing is left for `forget` to report.
    with suppress(MemoryNotFoundError):
        memories = {each: session.memory.show(each) for each in ids}
        if guessed := [memory for each, memory in memories.items() if not each.endswith(memory.id)]:
            print_lines(map(one_line, guessed), sys.stdout)
            click.confirm("Erase for good?", abort=True)


@command("move", "memory move 0b6f3c1e --to repo")
@ids_argument
@click.option("--to", "--context", "to", required=True, metavar="NAME", help="The new context.")
@secrets_option
def move(session: Session, ids: tuple[str, ...], to: str, allow_secrets: bool) -> None:
    """Move memories to another context, in turn. A shared one gets only their current versions."""
    memory = session.memory
    addresses = dict.fromkeys(memory.show(each).address for each in ids)
    moves = [memory.move(each, to, allow_secrets=allow_secrets) for each in addresses]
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
    renamed = f" Its id is now {moved.memory.id}." * (moved.memory.id != moved.old_id)
    return f"Moved {moved.old_id} from {moved.old_context} to {moved.memory.context}.{renamed}"
