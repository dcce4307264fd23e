"""The values that a shell is offered for a parameter: ids, roles, contexts and the like."""

from collections.abc import Iterable
from contextlib import suppress

from click.shell_completion import CompletionItem

from terragraph.cli.session import Session
from terragraph.model.errors import TerragraphError
from terragraph.model.memory import CHOICES
from terragraph.model.names import is_server_name
from terragraph.model.text import snippet, visible

_MEMORIES_SEARCHED, _MEMORIES_OFFERED = 2_000, 30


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
        newest = session.handle.list(limit=limit, status="proposed" if kind == "proposal" else None)
        fitting = [each for each in newest if each.id.startswith(start)][:_MEMORIES_OFFERED]
        return ((each.id, visible(snippet(each.content, 60))) for each in fitting)
    if kind == "role":
        # Without blanks, a name needs no quotes and still finds the role.
        return ((each.name.replace(" ", "-"), None) for each in session.handle.roles.list())
    if kind in ("context", "replica"):
        names = (each.name for each in session.handle.contexts.list(in_view=True))
        return ((name, None) for name in names if kind == "context" or is_server_name(name))
    if kind == "project":
        return {
            each.project: None for each in session.handle.contexts.list() if each.project
        }.items()
    return ((value.lower(), None) for value in CHOICES[kind])
