"""The commands that change one memory, and `memory history`."""

from collections.abc import Iterator
from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.rendering import meter
from terragraph.cli.saving import field_options, secrets_option, take_text, text_options
from terragraph.cli.session import Session
from terragraph.model.memory import Memory
from terragraph.model.privacy import has_private_part
from terragraph.model.text import counted

id_argument = click.argument("memory_id", metavar="ID")


@command("amend", "memory amend 0b6f3c1e --content 'We use pnpm 9.' --tag tools")
@id_argument
@text_options
@field_options
@click.option("--remove-tag", "remove_tags", multiple=True, help="A tag to take off.")
@click.option("--remove-path", "remove_paths", multiple=True, help="A glob to take off.")
def amend(session: Session, memory_id: str, **fields: Any) -> None:
    """Change a memory's text or fields. An empty value clears a field; `--file -` reads a pipe."""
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


@command("forget", "memory forget 0b6f3c1e")
@id_argument
def forget(session: Session, memory_id: str) -> None:
    """Erase a memory and its history for good. To put one away instead, amend --status retired."""
    gone = session.memory.forget(memory_id)
    session.reply(
        lambda: {
            "memory_id": gone.id,
            "context": gone.context,
            "in_git_history": gone.in_git_history,
        },
        [f"Forgot {gone.id} ({gone.context})."],
        gone.warnings,
    )


@command("move", "memory move 0b6f3c1e --to repo")
@id_argument
@click.option("--to", "--context", "to", required=True, metavar="NAME", help="The new context.")
@secrets_option
def move(session: Session, memory_id: str, to: str, allow_secrets: bool) -> None:
    """Move a memory to another context. A shared one gets only its current version."""
    memory, old_id, old_context, warnings = session.memory.move(
        memory_id, to, allow_secrets=allow_secrets
    )
    renamed = f" Its id is now {memory.id}." if memory.id != old_id else ""
    session.reply(
        lambda: {
            "memory_id": memory.id,
            "old_id": old_id,
            "context": memory.context,
            "memory_item": memory,
        },
        [f"Moved {old_id} from {old_context} to {memory.context}.{renamed}"],
        warnings,
    )


@command("history", "memory history 0b6f3c1e")
@id_argument
def history(session: Session, memory_id: str) -> None:
    """Show each version of a memory, with who made it and when."""
    versions = session.memory.history(memory_id)

    def lines() -> Iterator[str]:
        for number, kind, at, by, changed, memory in versions:
            yield f"{number}. {kind} {at[:19]}Z by {by}"
            for name in changed:
                value = getattr(memory, name)
                text = ", ".join(value) if isinstance(value, tuple) else str(value)
                yield f"   {name}: " + text.rstrip("\n").replace("\n", "\n     ")
        if versions[-1].memory.conflicted:
            yield "Two edits of the text crossed. Amend it with the right text to settle that."

    session.reply(
        lambda: {"id": versions[0].memory.id, "count": len(versions), "versions": versions}, lines()
    )


def _reply(session: Session, memory: Memory, line: str, *inputs: object) -> None:
    redacted = has_private_part(repr(inputs))
    budgets = session.memory.pinned_budgets() if memory.pinned else ()
    budget = next((each for each in budgets if each.context == memory.context), None)
    session.reply(
        lambda: {
            "memory_id": memory.id,
            "memory_item": memory,
            "private_removed": redacted,
            "budget": budget,
        },
        [
            line,
            *["Its <private> parts were removed."] * redacted,
            *([meter(budget)] if budget else []),
        ],
        [budget.warning] if budget and budget.warning else [],
    )
