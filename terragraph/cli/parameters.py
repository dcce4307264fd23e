"""The parameters that every command has, and which of its own a shell can complete."""

from typing import TYPE_CHECKING, Any

import click

from terragraph.cli.session import FORMATS, Session

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# What a shell can offer for a parameter, by the parameter's name.
_COMPLETED = {
    **dict.fromkeys(("memory_id", "ids", "by", "distilled_from"), "id"),
    **dict.fromkeys(("accept", "reject"), "proposal"),
    "project_name": "project",
    **dict.fromkeys(("path", "sources", "files", "output", "questions", "folder"), "file"),
    **dict.fromkeys(("data", "config"), "file"),
    **dict.fromkeys(("context", "to"), "context"),
    **{name: name for name in ("role", "project", "item_type", "status", "source", "importance")},
}


class _CompletedText(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> "list[CompletionItem]":
        from terragraph.cli.completing import offered

        is_on_server = param.name == "context" and ctx.parent and ctx.parent.info_name == "context"
        kind = "replica" if is_on_server else _COMPLETED[str(param.name)]
        return offered(ctx.ensure_object(Session), kind, incomplete)


def with_completion(parameters: list[click.Parameter]) -> list[click.Parameter]:
    for each in parameters:
        if each.name in _COMPLETED and each.type is click.STRING:
            each.type = _CompletedText()
    return parameters


def _note_in_session(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    session = ctx.ensure_object(Session)
    if parameter.name == "format" and value:
        session.format = FORMATS[value]
    elif parameter.name == "json" and value and not session.wants_json:
        session.format = "json"
    elif isinstance(value, str):
        setattr(session, str(parameter.name), value)


def global_options() -> list[click.Parameter]:
    """They work before or after any word of a command."""
    formats = click.Choice(list(FORMATS), case_sensitive=False)
    options: dict[str, dict[str, Any]] = {
        "--format": {"type": formats, "metavar": "text|json", "help": "How to reply."},
        "--json --robot": {"is_flag": True, "help": "The same as --format json."},
        "--project": {"metavar": "NAME", "help": "Use this project of yours, wherever you are."},
        "--data": {"metavar": "PATH", "help": "Use this folder as the one isolated data root."},
        "--config": {"metavar": "FILE", "help": "A Terraphim config file that names roles."},
    }
    common: dict[str, Any] = {"callback": _note_in_session, "expose_value": False, "is_eager": True}
    return with_completion(
        [click.Option(names.split(), **common, **options[names]) for names in options]
    )
