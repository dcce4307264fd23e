"""`login`, `logout` and `sync`."""

import sys
from collections.abc import Iterator
from contextlib import suppress

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.disk.files import BusyError
from terragraph.library.syncing import SyncReport
from terragraph.model.errors import TerragraphError
from terragraph.model.text import counted

_REFUSALS_SHOWN = 20


@command("login", "login https://memory.example.com")
@click.argument("url")
@click.option(
    "--token",
    envvar="TERRAGRAPH_TOKEN",
    help="By default TERRAGRAPH_TOKEN, or else it is asked for or piped in.",
)
@click.option("--allow-http", is_flag=True, help="Do without TLS, on a network that you trust.")
def login(session: Session, url: str, token: str | None, allow_http: bool) -> int:
    """Log in to a team server, and fetch the contexts that your settings name."""
    if token is None:
        is_asked = sys.stdin.isatty()
        token = (
            click.prompt("Token", hide_input=True, err=True) if is_asked else sys.stdin.readline()
        )
    server = session.memory.server
    account = server.login(url, token, allow_http=allow_http)
    opening = f"Logged in to {account.url} as @{account.handle}."
    reply_synced(session, server.sync(), opening, **account._asdict())
    return 0


@command("logout", "logout")
def logout(session: Session) -> None:
    """Remove the token and the replicas from this machine. Unsent changes are kept."""
    account = session.memory.server.logout()
    session.reply(account._asdict, [f"Logged out of {account.url}. Its replicas were removed."])


@command("sync", "sync")
@click.option("--retry", is_flag=True, help="Send again the changes that the server refused.")
@click.option("--discard", is_flag=True, help="Delete the changes that the server refused.")
@click.option("--background", is_flag=True, hidden=True)
def sync(session: Session, retry: bool, discard: bool, background: bool) -> int:
    """Send your changes to the server, and fetch the others'. Exits 1 if any stay refused."""
    if retry and discard:
        raise click.UsageError("Give --retry or --discard, not both.")
    if discard:
        gone = session.memory.server.discard_refused()
        session.reply(lambda: {"discarded": gone}, [f"Discarded {counted(len(gone), 'change')}."])
        return 0
    if background:
        return _sync_for_hook(session)
    report = session.memory.server.sync(retry=retry)
    reply_synced(session, report, status="failed" if report.refused else "ok")
    return 1 if report.refused else 0


def _sync_for_hook(session: Session) -> int:
    try:
        with suppress(BusyError):
            session.memory.server.sync(wait_seconds=0)
    except TerragraphError as error:
        session.memory.log_hook_error("sync", str(error))
    return 0


def reply_synced(
    session: Session, report: SyncReport, *opening: str, status: str = "ok", **more: object
) -> None:
    def lines() -> Iterator[str]:
        yield from opening
        for name, sent, received in report.contexts:
            news = f"sent {sent:,}, received {received:,}" if sent or received else "up to date"
            yield f"{name}: {news}"
        yield from (
            f"{name}: you can no longer read it, so it was removed" for name in report.removed
        )
        missing = (name for name in report.missing if name not in report.removed)
        yield from (f"{name}: your settings name it, but you cannot read it" for name in missing)
        if not (report.contexts or report.removed or report.missing):
            yield "No server context is in use. `terragraph context list --server` shows yours, and"
            yield "`terragraph context use NAME` brings one into view."
        yield from _refusal_lines(report)

    session.reply(lambda: {**more, **report._asdict()}, lines(), report.warnings, status=status)


def _refusal_lines(report: SyncReport) -> Iterator[str]:
    for each in report.refused[:_REFUSALS_SHOWN]:
        yield f"\nRefused for {each.context}, memory {each.memory_id}: {each.reason}\n{each.change}"
    if more := len(report.refused[_REFUSALS_SHOWN:]):
        yield f"\n{more:,} more were refused. --format json has them all."
    if report.refused:
        yield "\n`terragraph sync --retry` sends what is kept again, and `--discard` deletes it."
