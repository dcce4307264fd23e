"""What all commands share: lazy loading, the global options, and completion."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from terragraph.cli.session import FORMATS, Session

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# What a shell can offer for a parameter, by the parameter's name.
_COMPLETED = {
    **dict.fromkeys(("memory_id", "ids", "by", "accept", "reject", "distilled_from"), "id"),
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

        return offered(ctx.ensure_object(Session), _COMPLETED[str(param.name)], incomplete)


def _with_completion(parameters: list[click.Parameter]) -> list[click.Parameter]:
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


def global_options(*, hidden: bool) -> list[click.Parameter]:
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
    return _with_completion(
        [
            click.Option(names.split(), hidden=hidden, **common, **options[names])
            for names in options
        ]
    )


_HIDDEN = global_options(hidden=True)


class LazyGroup(click.Group):
    """`modules` gives, for each module of this package, the commands that it defines."""

    def __init__(self, *args: Any, modules: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += global_options(hidden=False) if self.name == "terragraph" else _HIDDEN
        self._modules = {name: module for module in modules for name in modules[module].split()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            if ctx.resilient_parsing:
                return None
            from terragraph.cli.guessing import command_meant

            ctx.fail(f"There is no command {cmd_name!r}.{command_meant(ctx, cmd_name)}")
        defined = vars(import_module(f"terragraph.cli.{self._modules[cmd_name]}")).values()
        return next(c for c in defined if isinstance(c, click.Command) and c.name == cmd_name)


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.ensure_object(Session).action = self.name
        return super().parse_args(ctx, args)


def command(
    name: str, example: str, *, takes_dashed_words: bool = False, without: tuple[str, ...] = ()
) -> Callable[[Callable[..., Any]], click.Command]:
    """A command whose function takes the session first.

    With `takes_dashed_words`, an argument such as `--check` is a word and not an unknown option.
    So are the global options that it is `without`.
    """

    def decorate(function: Callable[..., Any]) -> click.Command:
        made = click.command(
            name,
            cls=Command,
            epilog=f"\b\nExample:\n  terragraph {example}",
            context_settings={"ignore_unknown_options": takes_dashed_words},
        )(click.pass_obj(function))
        taken = {each.name for each in _with_completion(made.params)}
        made.params += [each for each in _HIDDEN if each.name not in (*taken, *without)]
        return made

    return decorate
