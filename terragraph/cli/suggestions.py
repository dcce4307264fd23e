"""What someone probably meant, when their command line is refused."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import groupby

import click

# Each is a command, in whichever group has it, and the other words for it.
_OTHER_WORDS = {
    "capture": "add save remember new create note",
    "retrieve": "search find recall query ask",
    "amend": "edit update change pin unpin star disable enable",
    "forget": "delete remove rm erase",
    "supersede": "replace",
    "show": "get view cat",
    "list": "ls",
    "add": "create new invite",
    "create": "add new",
    "revoke": "delete remove rm",
    "delete": "remove rm",
    "teach": "add new create",
    "serve": "web ui",
}
_LIKENESS = 0.7


def command_meant(ctx: click.Context, word: str) -> str:
    """A sentence, or nothing. Only at the top is a command of another group offered."""
    assert isinstance(ctx.command, click.Group)
    paths = sorted(_paths(ctx, ctx.command), key=lambda path: (" " in path, path[:7] != "memory "))
    known = {"help": "--help", "version": "--version"} if ctx.parent is None else {}
    for _, group in groupby(paths, lambda path: path.rpartition(" ")[0]):
        own = {path.split()[-1]: path for path in group}
        others = {w: own[name] for name in own for w in _OTHER_WORDS.get(name, "").split()}
        known = others | own | known
    nearest = get_close_matches(word.casefold(), known, n=1, cutoff=_LIKENESS)
    return f" Did you mean `{ctx.command_path} {known[nearest[0]]}`?" if nearest else ""


def _paths(ctx: click.Context, group: click.Group) -> Iterator[str]:
    for name in group.list_commands(ctx):
        yield name
        if isinstance(inner := group.get_command(ctx, name), click.Group):
            yield from (f"{name} {each}" for each in inner.list_commands(ctx))


def with_advice(error: click.UsageError) -> str:
    message = " ".join(error.format_message().split())
    if message[-1:] not in ".?":
        message += "."
    if not error.ctx:
        return message
    takes_text = any(each.name == "text" for each in error.ctx.command.params)
    advice = ""
    if takes_text and isinstance(error, click.NoSuchOption):
        advice = " Put `--` before a text that starts with a dash."
    elif takes_text and error.message.startswith("Got unexpected extra"):
        advice = " Put the text in quotes."
    return f"{message}{advice} See `{error.ctx.command_path} --help`."
