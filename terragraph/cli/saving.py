"""`memory capture`."""

import os
import shlex
from collections.abc import Iterator
from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.inputs import given_text
from terragraph.cli.options import context_option, options, role_option
from terragraph.cli.rendering import meter
from terragraph.cli.session import Session
from terragraph.cli.terminal import DIM, Line
from terragraph.library.saving import Receipt
from terragraph.model.text import snippet

secrets_option = click.option(
    "--allow-secrets", is_flag=True, help="Keep what looks like a credential."
)
text_options = options(
    click.argument("text", required=False),
    click.option("--content", multiple=True, metavar="TEXT", help="The text."),
    click.option("--file", "files", multiple=True, metavar="PATH", help="A UTF-8 file with it."),
)
field_options = options(
    click.option("--title", help="A short name."),
    click.option("--descriptor", help="One line that says when it matters."),
    click.option("--type", "--item-type", "item_type", help="Such as Fact, Decision or Pattern."),
    click.option("--status", help="Such as active, retired, open or waiting."),
    click.option("--importance", help="Low, Medium, High or Critical."),
    click.option("--provenance", "--provenance-tag", "provenance", help="Where it comes from."),
    click.option("--tag", "tags", multiple=True, help="A tag. Repeat for more."),
    click.option("--path", "paths", multiple=True, metavar="GLOB", help="Files it applies to."),
    click.option("--due", metavar="DAY", help="Such as friday, '5 March' or 2027-03-05."),
    click.option(
        "--from-session", "distilled_from", metavar="ID", help="The note it was drawn from."
    ),
    click.option("--source", help="manual, or hook or auto for what no person saved."),
    click.option(
        "--pin/--unpin",
        "--pinned/--unpinned",
        "pinned",
        default=None,
        help="Give it to every conversation.",
    ),
    click.option("--enable/--disable", "enabled", default=None, help="Serve it, or do not."),
    click.option(
        "--star/--unstar", "favourite", default=None, help="Put it first in the briefing."
    ),
    click.option(
        "--experimental/--no-experimental", default=None, help="Serve it only under that setting."
    ),
    secrets_option,
)
_TEXT_WAYS = "in quotes as one argument, with --content, with --file, or through a pipe"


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
    receipt = session.memory.save(take_text(choices, is_required=True) or "", **choices)
    slip = (
        "That saved the file's name. --file saves its text, and `memory import` each of its rules."
    )
    _reply_saved(
        session, receipt._replace(warnings=receipt.warnings + (slip,) * bool(is_a_files_name))
    )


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
            shown, more = receipt.concepts[:6], ", ..." * bool(receipt.concepts[6:])
            yield Line((f"Concepts under {receipt.role}: {', '.join(shown)}{more}", DIM))

    session.reply(data, lines(), [*receipt.warnings, *_supersede_hint(receipt)])


def _supersede_hint(receipt: Receipt) -> list[str]:
    if not (old := receipt.similar):
        return []
    return [
        f'It is close to {old.id}: "{snippet(old.content, 80)}". If it replaces that, run: '
        f"terragraph memory supersede {shlex.quote(old.id)} --by {receipt.memory.id}"
    ]
