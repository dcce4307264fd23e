"""What someone probably meant, when their command line is refused."""

from collections.abc import Iterator
from difflib import get_close_matches

import click

_OTHER_WORDS = {
    "memory capture": "add save remember new create note",
    "memory retrieve": "search find recall query ask",
    "memory amend": "edit update change pin unpin star disable enable",
    "memory forget": "delete remove rm erase",
    "memory list": "ls",
    "memory show": "get view cat",
    "memory supersede": "replace",
    "memory history": "log",
    "serve": "web ui",
    "--help": "help",
    "--version": "version",
}
_LIKENESS = 0.7


def command_meant(ctx: click.Context, word: str) -> str:
    """A sentence, or nothing. A command of the group at hand goes before one of another."""
    root, group = ctx.find_root(), " ".join(ctx.command_path.split()[1:])
    assert isinstance(root.command, click.Group)
    known = [(path.split()[-1], path) for path in _paths(root, root.command)]
    known += [(other, path) for path, words in _OTHER_WORDS.items() for other in words.split()]
    known.sort(key=lambda entry: entry[1].rpartition(" ")[0] != group)
    paths = dict(reversed(known))
    nearest = get_close_matches(word.casefold(), paths, n=1, cutoff=_LIKENESS)
    return f" Did you mean `terragraph {paths[nearest[0]]}`?" if nearest else ""


def _paths(ctx: click.Context, group: click.Group) -> Iterator[str]:
    for name in group.list_commands(ctx):
        yield name
        if isinstance(inner := group.get_command(ctx, name), click.Group):
            yield from (f"{name} {each}" for each in inner.list_commands(ctx))


def advice_for(error: click.UsageError) -> str:
    """Sentences to follow click's own message."""
    if not error.ctx:
        return ""
    takes_text = any(each.name == "text" for each in error.ctx.command.params)
    advice = ""
    if takes_text and isinstance(error, click.NoSuchOption):
        advice = " Put `--` before a text that starts with a dash."
    elif takes_text and error.message.startswith("Got unexpected extra"):
        advice = " Put the text in quotes."
    return f"{advice} See `{error.ctx.command_path} --help`."
