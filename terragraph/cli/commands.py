"""Define a command with the parameters that all have, and load it only when it is run."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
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

# With `-h` as an option, any word such as `-Wshadow` would ask for help.
_WITH_DASHED_WORDS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


class _CompletedText(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> "list[CompletionItem]":
        from terragraph.cli.offers import offered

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


_GLOBAL_OPTIONS = global_options()


class _PlainHelp(click.Command):
    def get_help_option(self, ctx: click.Context) -> click.Option | None:
        """Click's own would search the disk for a translation, for each word of a command."""
        return _help_option(tuple(ctx.help_option_names))


@cache
def _help_option(names: tuple[str, ...]) -> click.Option:
    def show(ctx: click.Context, parameter: click.Parameter, is_asked: bool) -> None:
        if is_asked and not ctx.resilient_parsing:
            click.echo(ctx.get_help())
            ctx.exit()

    about = "Show this message and exit."
    return click.Option(
        names, is_flag=True, expose_value=False, is_eager=True, callback=show, help=about
    )


class LazyGroup(_PlainHelp, click.Group):
    """`modules` gives, for each module of this package, the commands that it defines.

    The help lists them in that order, after those of `listed_first`.
    """

    def __init__(
        self, *args: Any, modules: dict[str, str], listed_first: str = "", **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.params += _GLOBAL_OPTIONS
        self._listed_first = listed_first.split()
        self._modules = {name: module for module in modules for name in modules[module].split()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys((*self._listed_first, *self._modules)))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            if ctx.resilient_parsing:
                return None
            from terragraph.cli.suggestions import command_meant

            ctx.fail(f"There is no command {cmd_name!r}.{command_meant(ctx, cmd_name)}")
        defined = vars(import_module(f"terragraph.cli.{self._modules[cmd_name]}")).values()
        named = [c for c in defined if isinstance(c, click.Command) and c.name == cmd_name]
        # One module can have a `list` for each of several groups, which its example names.
        return next((c for c in named if f"terragraph {self.name} " in str(c.epilog)), named[0])


class Command(_PlainHelp):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.ensure_object(Session).action = self.name
        ctx.meta["has_separator"] = "--" in args
        if ctx.ignore_unknown_options and args[-1:] == ["-h"] and "--" not in args:
            args = [*args[:-1], "--help"]
        return super().parse_args(ctx, args)


def command(
    name: str, example: str, *, takes_dashed_words: bool = False
) -> Callable[[Callable[..., Any]], click.Command]:
    """A command whose function takes the session first.

    With `takes_dashed_words`, an argument such as `--check` is a word and not an unknown option.
    """

    def decorate(function: Callable[..., Any]) -> click.Command:
        made = click.command(
            name,
            cls=Command,
            epilog=f"\b\nExample:\n  terragraph {example}",
            context_settings=_WITH_DASHED_WORDS if takes_dashed_words else {},
        )(click.pass_obj(function))
        taken = {each.name for each in with_completion(made.params)}
        made.params += [each for each in _GLOBAL_OPTIONS if each.name not in taken]
        return made

    return decorate
