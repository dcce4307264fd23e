"""The commands that change one memory, and `memory history`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.rendering import meter, quoted
from terragraph.cli.saving import field_options, secrets_option, take_text, text_options
from terragraph.cli.session import Session
from terragraph.model.errors import MemoryNotFoundError
from terragraph.model.memory import Memory
from terragraph.model.privacy import has_private_part
from terragraph.model.text import counted

_SHORT_ID = 8

id_argument = click.argument("memory_id", metavar="ID")


@command("amend", "memory amend 0b6f3c1e --content 'We use pnpm 9.' --tag tools")
@id_argument
@text_options
@field_options
@click.option("--remove-tag", "remove_tags", multiple=True, help="A tag to take off.")
@click.option("--remove-path", "remove_paths", multiple=True, help="A glob to take off.")
def amend(session: Session, memory_id: str, **fields: Any) -> None:
    """Change a memory's text or fields. An empty value clears a field; `--file -` reads a pipe."""
    _refuse_id_as_text(session, fields["text"], "Amend one memory at a time.")
    new_text = take_text(fields, is_required=False)
    memory = session.memory.amend(memory_id, new_text, **fields)
    _reply(session, memory, f"Amended {memory.id}.", new_text, *fields.values())


@command("supersede", "memory supersede 0b6f3c1e 'The port is 7001.'")
@click.argument("memory_id", metavar="OLD")
@text_options
@click.option("--by", metavar="ID", help="A saved memory that replaces it, in place of new text.")
@field_options
def supersede(session: Session, memory_id: str, **fields: Any) -> None:
    """Save a replacement, and take the old memory out of retrieval."""
    _refuse_id_as_text(session, fields["text"], "To replace it with that memory, use --by.")
    new_text = take_text(fields, is_required=not fields["by"])
    memory = session.memory.supersede(memory_id, new_text, **fields)
    _reply(
        session, memory, f"{memory.id} supersedes {memory.supersedes}.", new_text, *fields.values()
    )


@command("verify", "memory verify 0b6f3c1e")
@id_argument
def verify(session: Session, memory_id: str) -> None:
    """Record that a memory was checked today, and still holds."""
    memory = session.memory.verify(memory_id)
    _reply(session, memory, f"Verified {memory.id} on {memory.verified}.")


@command("reinforce", "memory reinforce 0b6f3c1e")
@id_argument
def reinforce(session: Session, memory_id: str) -> None:
    """Record that a memory proved its worth today. Twice in a day counts once."""
    memory = session.memory.reinforce(memory_id)
    _reply(
        session, memory, f"{memory.id} is reinforced on {counted(len(memory.reinforced), 'day')}."
    )


@command("resolve", "memory resolve 0b6f3c1e --note 'Sent on Monday.'")
@id_argument
@click.option("--note", help="How it was resolved.")
@secrets_option
def resolve(session: Session, memory_id: str, note: str | None, allow_secrets: bool) -> None:
    """Close a commitment or a blocker."""
    memory = session.memory.resolve(memory_id, note, allow_secrets=allow_secrets)
    _reply(session, memory, f"Resolved {memory.id}.", note)


@command("history", "memory history 0b6f3c1e")
@id_argument
def history(session: Session, memory_id: str) -> None:
    """Show each version of a memory, with who made it and when."""
    versions = session.memory.history(memory_id)

    def lines() -> Iterator[str]:
        for number, kind, at, by, changed, memory, mover in versions:
            yield f"{number}. {kind} {at[:19]}Z by {by}" + (f", moved by {mover}" if mover else "")
            for name in changed:
                value = getattr(memory, name)
                text = ", ".join(value) if isinstance(value, tuple) else str(value)
                yield f"   {name}: " + text.rstrip("\n").replace("\n", "\n     ")
        if versions[-1].memory.conflicted:
            yield "Two edits of the text crossed. Amend it with the right text to settle that."

    session.reply(
        lambda: {"id": versions[0].memory.id, "count": len(versions), "versions": versions}, lines()
    )


def _refuse_id_as_text(session: Session, text: str | None, advice: str) -> None:
    if not text or len(text.split()) != 1:
        return
    with suppress(MemoryNotFoundError):
        other = session.memory.show(text)
        # A short word may start an id by chance.
        if len(text) >= _SHORT_ID or text == other.id:
            raise click.UsageError(f"{text} is a memory's id. {advice} --content takes any text.")


def _reply(session: Session, memory: Memory, line: str, *inputs: object) -> None:
    redacted = has_private_part(repr(inputs))
    budgets = session.memory.pinned_budgets() if memory.pinned else ()
    budget = next((each for each in budgets if each.context == memory.context), None)
    dormant = "This memory is superseded, so it is not retrieved."
    session.reply(
        lambda: {
            "memory_id": memory.id,
            "memory_item": memory,
            "private_removed": redacted,
            "budget": budget,
        },
        [
            line,
            quoted(memory),
            *["Its <private> parts were removed."] * redacted,
            *([meter(budget)] if budget else []),
        ],
        filter(None, (budget and budget.warning, dormant * (memory.status == "superseded"))),
    )
