"""`memory forget`."""

import sys
from contextlib import suppress

import click

from terragraph.cli.commands import command
from terragraph.cli.options import ids_argument
from terragraph.cli.rendering import one_line
from terragraph.cli.session import Session
from terragraph.cli.terminal import print_lines
from terragraph.model.errors import MemoryNotFoundError


@command("forget", "memory forget 0b6f3c1e")
@ids_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def forget(session: Session, ids: tuple[str, ...], yes: bool) -> None:
    """Erase memories and their history for good. To put one away instead, amend --status retired.

    On a terminal, it first shows any memory that is named by only the start of its id, and asks.
    Memories of several contexts at once need --yes.
    """
    if not yes and (session.can_ask or len(ids) > 1):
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
        if len(contexts := sorted({each.context for each in memories.values()})) > 1:
            raise click.UsageError(
                f"These are in {' and '.join(contexts)}. Add --yes if you mean it."
            )
        guessed = [memory for each, memory in memories.items() if not each.endswith(memory.id)]
        if guessed and session.can_ask:
            print_lines(map(one_line, guessed), sys.stdout)
            click.confirm("Erase for good?", abort=True)
