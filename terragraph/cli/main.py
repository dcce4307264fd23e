"""The root command: global options, and the one place where errors become exit codes."""

import os
import sys
from collections.abc import Sequence

import click

from terragraph.cli.commands import LazyGroup
from terragraph.cli.session import Session
from terragraph.model.errors import RoleNotFoundError, TerragraphError

FAILED, BAD_USAGE, ROLE_MISSING, INTERRUPTED = 1, 2, 3, 130
_FIRST_STEPS = """\b
To begin:
  terragraph memory capture "We use pnpm, never npm."
  terragraph memory retrieve "which package manager?"
"""


@click.group(
    "terragraph",
    cls=LazyGroup,
    modules={
        "main": "memory role context hook team user token",
        "setup": "init eval doctor completion",
        "files": "backup restore",
        "agents": "install uninstall mcp",
        "server": "serve",
        "sync": "login whoami logout sync",
    },
    epilog=_FIRST_STEPS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(
    package_name="terragraph-memory",
    prog_name="terragraph",
    message="%(prog)s, version %(version)s",
    help="Show the version and exit.",
)
def root() -> None:
    """A memory for people and coding agents, searched through a vocabulary that you can edit."""


memory_group = LazyGroup(
    "memory",
    help="Save memories and find them again.",
    listed_first="capture show list retrieve apply",
    modules={
        "save": "capture amend supersede history verify reinforce resolve",
        "find": "show list retrieve apply",
        "curate": "forget move review",
        "overview": "commitments pinned briefing emit check status",
        "files": "export import sources",
    },
)
context_group = LazyGroup(
    "context",
    help="See where memories live, and share them through a server.",
    modules={
        "projects": "list link create use share unshare transfer role delete",
        "offering": "offer offers accept decline",
    },
)
team_group = LazyGroup(
    "team", help="Manage a server's teams.", modules={"server": "list create add remove delete log"}
)
user_group = LazyGroup(
    "user", help="Manage a server's users.", modules={"server": "list add set appoint"}
)
token_group = LazyGroup(
    "token", help="Manage your tokens for a server.", modules={"server": "list create revoke"}
)
hook_group = LazyGroup(
    "hook",
    help="See what the hooks did.\n\n"
    "A host runs `hook [--host HOST]`, with one event on standard input. That always exits 0.",
    modules={"agents": "log"},
)
role_group = LazyGroup(
    "role",
    help="Look at roles, and grow their vocabulary.",
    modules={"roles": "list show check graph teach learn promote"},
)


def main(arguments: Sequence[str]) -> int:
    session = Session()
    try:
        return int(root.main(arguments, "terragraph", standalone_mode=False, obj=session) or 0)
    except click.UsageError as error:
        return _report_usage(session, error, arguments)
    except TerragraphError as error:
        code = ROLE_MISSING if isinstance(error, RoleNotFoundError) else FAILED
        session.print_error(str(error), type(error).__name__, code)
        return code
    except click.Abort:
        return INTERRUPTED
    except OSError as error:
        # The library translates its own, so this one came from printing the reply.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        session.print_error(f"Cannot write the output: {error.strerror}.", "StorageError", FAILED)
        return FAILED


def _report_usage(session: Session, error: click.UsageError, arguments: Sequence[str]) -> int:
    # Parsing may have stopped before it reached the option that asks for JSON.
    joined = f" {' '.join(arguments)} ".partition(" -- ")[0].replace("--format=", "--format ") + " "
    if any(asks in joined for asks in (" --format json", " --robot ", " --json ")):
        session.format = "json"
    if isinstance(error, click.exceptions.NoArgsIsHelpError) and not session.wants_json:
        error.show()
    else:
        from terragraph.cli.suggestions import with_advice

        session.print_error(with_advice(error), "UsageError", BAD_USAGE)
    return BAD_USAGE
