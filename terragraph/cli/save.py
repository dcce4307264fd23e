"""`memory capture`, the commands that change one memory, and `memory history`."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.lines import meter, quoted
from terragraph.cli.options import context_option, given_text, options, role_option, secrets_option
from terragraph.cli.session import Session
from terragraph.cli.terminal import DIM, Line
from terragraph.memories.save import Receipt
from terragraph.model.errors import MemoryNotFoundError
from terragraph.model.fields import has_private_part
from terragraph.model.memory import SET_FIELDS, STORED_FIELDS, Memory
from terragraph.model.text import counted, snippet

text_options = options(
    click.argument("text", required=False),
    click.option("--content", multiple=True, metavar="TEXT", help="The text."),
    click.option("--file", "files", multiple=True, metavar="PATH", help="A UTF-8 file with it."),
)
field_options = options(
    *(
        click.option(
            *stored.options,
            name,
            help=stored.about,
            metavar=stored.metavar,
            multiple=name in SET_FIELDS,
            default=() if name in SET_FIELDS else None,
        )
        for name, stored in STORED_FIELDS.items()
        if stored.options
    ),
    secrets_option,
)
_TEXT_WAYS = "in quotes as one argument, with --content, with --file, or through a pipe"
_SHORT_ID = 8

id_argument = click.argument("memory_id", metavar="ID")


def take_text(choices: dict[str, Any], *, is_required: bool) -> str | None:
    """Take what `text_options` gave out of a command's choices, and read the text."""
    text, content, files = (choices.pop(name) for name in ("text", "content", "files"))
    texts = content if text is None else (text, *content)
    return given_text(texts, files, _TEXT_WAYS) if texts or files or is_required else None


@command("capture", "memory capture 'We use pnpm, never npm.' --type decision")
@text_options
@field_options
@click.option(
    "--concept",
    "concepts",
    multiple=True,
    metavar="'NAME: TERM, TERM'",
    help="A concept that it is about, and other words for that.",
)
@context_option
@role_option
def capture(session: Session, **choices: Any) -> None:
    """Save a memory, from TEXT, --content, --file or a pipe."""
    is_a_files_name = choices["text"] and os.path.isfile(choices["text"])
    receipt = session.handle.save(take_text(choices, is_required=True) or "", **choices)
    slip = (
        "That saved the file's name. --file saves its text, and `memory import` each of its rules."
    )
    if is_a_files_name:
        receipt = receipt._replace(warnings=(*receipt.warnings, slip))
    _reply_saved(session, receipt)


def _reply_saved(session: Session, receipt: Receipt) -> None:
    memory = receipt.memory

    def data() -> dict[str, Any]:
        return {
            "memory_id": memory.id,
            "provenance_tag": memory.provenance,
            "context": memory.context,
            "created": receipt.created,
            "changes": receipt.changes,
            "private_removed": receipt.redacted,
            "credentials_masked": receipt.masked,
            "similar": receipt.similar and receipt.similar.id,
            "budget": receipt.budget,
            "role": receipt.role,
            "reachable": bool(receipt.concepts),
            "concepts": receipt.concepts,
        }

    def lines() -> Iterator[str]:
        verb = "Saved" if receipt.created else "Already saved as"
        yield f"{verb} {memory.id} ({memory.context})."
        yield from receipt.changes
        if receipt.redacted:
            yield "Its <private> parts were removed."
        if receipt.masked:
            yield "Credentials in it were masked."
        if memory.due:
            yield f"Due {memory.due}."
        if receipt.budget:
            yield meter(receipt.budget)
        if receipt.concepts:
            shown, more = receipt.concepts[:6], ", ..." if receipt.concepts[6:] else ""
            yield Line((f"Concepts under {receipt.role}: {', '.join(shown)}{more}", DIM))

    session.reply(data, lines(), [*receipt.warnings, *_supersede_hint(receipt)])


def _supersede_hint(receipt: Receipt) -> list[str]:
    if not (old := receipt.similar):
        return []
    return [
        f'It is close to {old.id}: "{snippet(old.content, 80)}". If it replaces that, run: '
        f"terragraph memory supersede {shlex.quote(old.id)} --by {receipt.memory.id}"
    ]


@command("amend", "memory amend 0b6f3c1e --content 'We use pnpm 9.' --tag tools")
@id_argument
@text_options
@field_options
@click.option("--remove-tag", "remove_tags", multiple=True, help="A tag to take off.")
@click.option("--remove-path", "remove_paths", multiple=True, help="A glob to take off.")
@click.option("--remove-guard", "remove_guards", multiple=True, help="A command to take off.")
def amend(session: Session, memory_id: str, **fields: Any) -> None:
    """Change a memory's text or fields. An empty value clears a field; `--file -` reads a pipe."""
    _refuse_id_as_text(session, fields["text"], "Amend one memory at a time.")
    new_text = take_text(fields, is_required=False)
    memory = session.handle.amend(memory_id, new_text, **fields)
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
    memory = session.handle.supersede(memory_id, new_text, **fields)
    _reply(
        session, memory, f"{memory.id} supersedes {memory.supersedes}.", new_text, *fields.values()
    )


@command("verify", "memory verify 0b6f3c1e")
@id_argument
def verify(session: Session, memory_id: str) -> None:
    """Record that a memory was checked today, and still holds."""
    memory = session.handle.verify(memory_id)
    _reply(session, memory, f"Verified {memory.id} on {memory.verified}.")


@command("reinforce", "memory reinforce 0b6f3c1e")
@id_argument
def reinforce(session: Session, memory_id: str) -> None:
    """Record that a memory proved its worth today. Twice in a day counts once."""
    memory = session.handle.reinforce(memory_id)
    _reply(
        session, memory, f"{memory.id} is reinforced on {counted(len(memory.reinforced), 'day')}."
    )


@command("resolve", "memory resolve 0b6f3c1e --note 'Sent on Monday.'")
@id_argument
@click.option("--note", help="How it was resolved.")
@secrets_option
def resolve(session: Session, memory_id: str, note: str | None, allow_secrets: bool) -> None:
    """Close a commitment or a blocker."""
    memory = session.handle.resolve(memory_id, note, allow_secrets=allow_secrets)
    _reply(session, memory, f"Resolved {memory.id}.", note)


@command("history", "memory history 0b6f3c1e")
@id_argument
def history(session: Session, memory_id: str) -> None:
    """Show each version of a memory, with who made it and when."""
    versions = session.handle.history(memory_id)

    def lines() -> Iterator[str]:
        for number, kind, at, by, changed, memory, mover in versions:
            yield f"{number}. {kind} {at[:19]}Z by {by}" + (f", moved by {mover}" if mover else "")
            for name in changed:
                value = getattr(session.readable(memory), name)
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
        other = session.handle.show(text)
        # A short word may start an id by chance.
        if len(text) >= _SHORT_ID or text == other.id:
            raise click.UsageError(f"{text} is a memory's id. {advice} --content takes any text.")


def _reply(session: Session, memory: Memory, line: str, *inputs: object) -> None:
    redacted = has_private_part(repr(inputs))
    budgets = session.handle.pinned_budgets() if memory.pinned else ()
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
            *(["Its <private> parts were removed."] if redacted else []),
            *([meter(budget)] if budget else []),
        ],
        filter(
            None, (budget and budget.warning, dormant if memory.status == "superseded" else None)
        ),
    )
