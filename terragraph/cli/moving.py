"""`memory move`."""

from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.options import ids_argument
from terragraph.cli.saving import secrets_option
from terragraph.cli.session import Session
from terragraph.library.moving import Moved


@command("move", "memory move 0b6f3c1e --to repo")
@ids_argument
@click.option("--to", "--context", "to", required=True, metavar="NAME", help="The new context.")
@secrets_option
def move(session: Session, ids: tuple[str, ...], to: str, allow_secrets: bool) -> None:
    """Move memories to another context. New readers get only their current versions."""
    moves = session.memory.move_all(ids, to, allow_secrets=allow_secrets)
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
