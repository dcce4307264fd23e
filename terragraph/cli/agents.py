"""`install`, `uninstall`, `mcp` and `hook log`."""

import os
from collections.abc import Iterator
from contextlib import suppress

import click

import terragraph
from terragraph.agents import installing
from terragraph.agents.hook import ignore_terraphim_root
from terragraph.agents.host_files import installed_server
from terragraph.agents.hosts import HOSTS, PROJECT_VARIABLES
from terragraph.agents.installing import Installation
from terragraph.cli.commands import command
from terragraph.cli.files import offer_import
from terragraph.cli.lines import quoted
from terragraph.cli.options import count_option, dry_run_option, options
from terragraph.cli.session import Session

target_options = options(
    click.argument("host", type=click.Choice(list(HOSTS))),
    click.option("--user", is_flag=True, help="For all your projects, not only this one."),
    dry_run_option,
)


@command("install", "install claude-code")
@target_options
def install(session: Session, host: str, user: bool, dry_run: bool) -> None:
    """Give a coding agent this memory: its hooks and its MCP server."""
    ignore_terraphim_root()
    done = installing.install(session.handle, host, user=user, dry_run=dry_run)
    closing = [] if dry_run else ["Start a new conversation to begin."]
    _reply(session, done, dry_run, closing)
    if not dry_run:
        offer_import(session)


@command("uninstall", "uninstall claude-code")
@target_options
def uninstall(session: Session, host: str, user: bool, dry_run: bool) -> None:
    """Take terragraph out of a host. The memories stay."""
    ignore_terraphim_root()
    _reply(
        session, installing.uninstall(session.handle, host, user=user, dry_run=dry_run), dry_run, []
    )


@command("mcp", "mcp")
@click.option("--folder", metavar="PATH", help="The project's folder, if not the working one.")
@click.option(
    "--unless-installed",
    type=click.Choice(list(HOSTS)),
    metavar="HOST",
    help="For a plugin: offer no tools if `install HOST` has added them.",
)
def mcp(session: Session, folder: str | None, unless_installed: str | None) -> None:
    """Serve the memory to an agent over MCP, on standard input and output."""
    from terragraph.agents.mcp_server import serve, serve_no_tools

    ignore_terraphim_root()
    # A host with no workspace open leaves its variable as it is.
    named = (folder, *map(os.environ.get, PROJECT_VARIABLES))
    folder = next((each for each in named if each and os.path.isdir(each)), None)
    handle = terragraph.open(
        session.data, config=session.config, folder=folder, project=session.project
    )
    scopes = (handle.project_folder, None)
    if unless_installed and any(installed_server(HOSTS[unless_installed], s) for s in scopes):
        serve_no_tools()
    else:
        serve(handle)


@command("log", "hook log --limit 5")
@count_option("--limit", 20, "The most entries to show.")
def log(session: Session, limit: int) -> None:
    """Show what the hooks gave to agents here and why, and what went wrong, the newest first."""
    ignore_terraphim_root()
    entries = session.handle.hook_log(limit=limit)

    def lines() -> Iterator[str]:
        for entry in entries:
            yield f"{entry.at[:19]}Z  {entry.event}" + (f": {entry.error}" if entry.error else "")
            for memory_id, why in entry.given.items():
                yield f"  {memory_id}  {why}"
                with suppress(terragraph.MemoryNotFoundError):
                    yield f"  {quoted(session.handle.history(memory_id)[-1].memory)}"
        yield from [] if entries else ["The hooks have given nothing here yet."]

    session.reply(lambda: {"count": len(entries), "entries": entries}, lines())


def _reply(session: Session, done: Installation, dry_run: bool, closing: list[str]) -> None:
    lines = [
        f"Would {action} {path}" if dry_run else f"{action.capitalize()}d {path}"
        for path, action in done.changes
    ]
    session.reply(
        lambda: {
            "host": done.host,
            "project": done.project,
            "changes": done.changes,
            "dry_run": dry_run,
        },
        [*(lines or ["No file needs to change."]), *closing],
        done.warnings,
    )
