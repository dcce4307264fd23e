"""What all commands share: lazy loading, `--format`, and common options."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import click

from terragraph.cli.session import FORMATS, Session
from terragraph.model.errors import suggestion

Function = TypeVar("Function", bound=Callable[..., Any])


class LazyGroup(click.Group):
    """`modules` gives, for each module of this package, the commands that it defines."""

    def __init__(self, *args: Any, modules: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._modules = {name: module for module in modules for name in modules[module].split()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"There is no command {cmd_name!r}.{suggestion(cmd_name, self._modules)}")
        defined = vars(import_module(f"terragraph.cli.{self._modules[cmd_name]}")).values()
        return next(c for c in defined if isinstance(c, click.Command) and c.name == cmd_name)


def _set_format(ctx: click.Context, _: click.Parameter, value: str | None) -> None:
    if value:
        ctx.ensure_object(Session).format = FORMATS[value]


def format_option() -> click.Option:
    return click.Option(
        ["--format"],
        type=click.Choice(list(FORMATS), case_sensitive=False),
        metavar="text|json",
        callback=_set_format,
        expose_value=False,
        is_eager=True,
        help="How to reply.",
    )


def _set_project(ctx: click.Context, _: click.Parameter, value: str | None) -> None:
    if value is not None:
        ctx.ensure_object(Session).project = value


def project_option() -> click.Option:
    return click.Option(
        ["--project"],
        metavar="NAME",
        callback=_set_project,
        expose_value=False,
        help="Use this project of yours, wherever you are.",
    )


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.ensure_object(Session).action = self.name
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
            context_settings={"ignore_unknown_options": takes_dashed_words},
        )(click.pass_obj(function))
        if not any("--format" in parameter.opts for parameter in made.params):
            made.params.append(format_option())
        made.params.append(project_option())
        return made

    return decorate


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


role_option = click.option("--role", metavar="ROLE", help="A role's name, or a folder of concepts.")
brief_option = click.option("--brief", is_flag=True, help="Only id, topic, type and snippet.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Report, but change nothing.")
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
    click.option("--search", metavar="WORDS", help="Only with all of these in the title or text."),
    click.option("--since", metavar="DATE", help="Only created on or after this day."),
    click.option("--until", metavar="DATE", help="Only created on or before this day."),
)
