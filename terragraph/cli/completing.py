"""`completion`, and the values that a shell is offered."""

import sys
from collections.abc import Iterable
from contextlib import suppress

import click
from click.shell_completion import CompletionItem, get_completion_class

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.cli.terminal import print_exactly
from terragraph.model.addresses import is_server_name
from terragraph.model.errors import TerragraphError
from terragraph.model.memory import IMPORTANCES, ITEM_TYPES, SOURCES, STATUSES
from terragraph.model.text import snippet, visible

_FIXED = {"item_type": ITEM_TYPES, "status": STATUSES, "source": SOURCES, "importance": IMPORTANCES}
_MEMORIES_SEARCHED, _MEMORIES_OFFERED = 2_000, 30


@command("completion", "completion bash >> ~/.bashrc")
@click.argument("shell", metavar="SHELL", type=click.Choice(["bash", "zsh", "fish"]))
def completion(session: Session, shell: str) -> None:
    """Print the script that completes commands, ids, roles and contexts in bash, zsh or fish."""
    kind, root = get_completion_class(shell), click.get_current_context().find_root().command
    assert kind
    print_exactly(kind(root, {}, "terragraph", "_TERRAGRAPH_COMPLETE").source(), sys.stdout)


def offered(session: Session, kind: str, start: str) -> list[CompletionItem]:
    if kind == "file":
        return [CompletionItem(start, type="file")]
    with suppress(TerragraphError):
        return [
            CompletionItem(value, help=about)
            for value, about in _values(session, kind, start)
            # The shell reads each as a line of fields.
            if value.casefold().startswith(start.casefold()) and value.isprintable()
        ]
    return []


def _values(session: Session, kind: str, start: str) -> Iterable[tuple[str, str | None]]:
    if kind in ("id", "proposal"):
        limit = _MEMORIES_SEARCHED if start else _MEMORIES_OFFERED
        newest = session.memory.list(limit=limit, status="proposed" if kind == "proposal" else None)
        fitting = [each for each in newest if each.id.startswith(start)][:_MEMORIES_OFFERED]
        return ((each.id, visible(snippet(each.content, 60))) for each in fitting)
    if kind == "role":
        # Without blanks, a name needs no quotes and still finds the role.
        return ((each.name.replace(" ", "-"), None) for each in session.memory.roles.list())
    if kind in ("context", "replica"):
        names = (each.name for each in session.memory.contexts.list(in_view=True))
        return ((name, None) for name in names if kind == "context" or is_server_name(name))
    if kind == "project":
        return {
            each.project: None for each in session.memory.contexts.list() if each.project
        }.items()
    return ((value.lower(), None) for value in _FIXED[kind])
