"""Define a command, and load it only when it is run."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import click

from terragraph.cli.parameters import global_options, with_completion
from terragraph.cli.session import Session

_GLOBAL_OPTIONS = global_options()

# With `-h` as an option, any word such as `-Wshadow` would ask for help.
_WITH_DASHED_WORDS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


class LazyGroup(click.Group):
    """`modules` gives, for each module of this package, the commands that it defines."""

    def __init__(self, *args: Any, modules: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _GLOBAL_OPTIONS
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
