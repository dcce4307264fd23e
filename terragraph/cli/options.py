"""Options that several commands share, and the text that they give."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from terragraph.disk.files import decoded, is_terminal, read_limited, read_text
from terragraph.model.fields import MAX_TEXT_BYTES

Function = TypeVar("Function", bound=Callable[..., Any])
secrets_option = click.option(
    "--allow-secrets", is_flag=True, help="Keep what looks like a credential."
)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def count_option(
    name: str, default: int | None, help: str, least: int = 0
) -> Callable[[Function], Function]:
    return click.option(
        name, type=click.IntRange(least), default=default, show_default=True, metavar="N", help=help
    )


def paging(limit: int) -> Callable[[Function], Function]:
    return options(
        count_option("--limit", limit, "The most to show."),
        count_option("--offset", 0, "How many to skip."),
    )


ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
role_option = click.option("--role", metavar="ROLE", help="A role's name, or a folder of concepts.")
brief_option = click.option("--brief", is_flag=True, help="Only id, topic, type and snippet.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Report, but change nothing.")
everywhere_option = click.option(
    "--everywhere", is_flag=True, help="In all your projects, not only this one."
)
context_option = click.option("--context", metavar="NAME", help="The context to save into.")
filter_options = options(
    click.option("--type", "--item-type", "item_type", multiple=True, help="Only this type."),
    click.option("--status", multiple=True, help="Only this status."),
    click.option("--source", multiple=True, help="Only this source: manual, hook or auto."),
    click.option("--tag", multiple=True, help="Only with this tag."),
    click.option("--context", metavar="NAME", help="Only this context."),
    click.option("--pinned/--unpinned", default=None, help="Only pinned ones, or the others."),
    click.option("--starred/--unstarred", "favourite", default=None, help="Likewise for stars."),
    click.option("--enabled/--disabled", default=None, help="Only enabled ones, or the others."),
    click.option("--provenance", metavar="NAME", help="Only from there, such as an imported file."),
    click.option("--search", metavar="WORDS", help="Only with all of these in the title or text."),
    click.option("--since", metavar="DATE", help="Only from then on: a day, or as in 'last week'."),
    click.option("--until", metavar="DATE", help="Only up to then, and including it."),
)


def given_text(texts: tuple[str, ...], files: tuple[str, ...], ways: str) -> str:
    """The one text that was given. `ways` lists how it can be."""
    if len(texts) + len(files) > 1:
        raise click.UsageError(f"Give the text only once: {ways}.")
    if texts:
        return texts[0]
    if files and files[0] != "-":
        return read_text(files[0], MAX_TEXT_BYTES)
    if sys.stdin is None or (not files and is_terminal(sys.stdin)):
        raise click.UsageError(f"Give the text: {ways}.")
    name = "The piped text"
    return decoded(read_limited(sys.stdin.buffer, name, MAX_TEXT_BYTES), name)
