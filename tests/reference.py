"""Write docs/commands.md from the commands themselves."""

from pathlib import Path

import click

from terragraph.cli.main import root

COMMANDS_PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
INTRODUCTION = """# Commands

`terragraph [OPTIONS] GROUP COMMAND`, also `python -m terragraph`. These options work after a
command too, except that after `export`, `--format` names the file's format. This page is written
from the commands' help by `python tests/reference.py`.
"""


def all_commands(group=root, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from all_commands(command, (*path, name))
        else:
            yield (*path, name), command


def options_table(command):
    context = click.Context(command)
    options = [each for each in command.params if isinstance(each, click.Option)]
    records = [
        each.get_help_record(context) for each in options if command is root or each.expose_value
    ]
    rows = [
        f"| `{names}` | {text} |".replace("|json", r"\|json").replace("|markdown", r"\|markdown")
        for names, text in filter(None, records)
    ]
    return "\n".join(["", "| Option | Meaning |", "|---|---|", *rows, ""]) if rows else ""


def commands_page():
    sections = [INTRODUCTION + options_table(root)]
    for path, command in all_commands():
        arguments = command.collect_usage_pieces(click.Context(command))[1:]
        example = command.epilog.splitlines()[-1].strip()
        description = "\n".join(line.strip() for line in command.help.strip().splitlines())
        sections.append(
            f"## {' '.join((*path, *arguments))}\n\n{description}\n\n```sh\n{example}\n```\n"
            + options_table(command)
        )
    return "\n".join(sections)


if __name__ == "__main__":
    COMMANDS_PAGE.write_text(commands_page(), "utf-8")
