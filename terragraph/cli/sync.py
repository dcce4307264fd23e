"""`login`, `whoami`, `logout` and `sync`."""

import sys
from collections.abc import Iterator
from contextlib import suppress

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.disk.files import BusyError, is_terminal
from terragraph.model.errors import TerragraphError
from terragraph.model.text import counted
from terragraph.sync.outbox import Refusal
from terragraph.sync.replicas import SyncReport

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
        is_asked = is_terminal(sys.stdin)
        token = (
            click.prompt("Token", hide_input=True, err=True) if is_asked else sys.stdin.readline()
        )
    server = session.handle.server
    account = server.login(url, token, allow_http=allow_http)
    opening = f"Logged in to {account.url} as @{account.handle}."
    reply_synced(session, server.sync(), opening, **account._asdict())
    return 0


@command("whoami", "whoami")
def whoami(session: Session) -> None:
    """Say which server you are logged in to, and as whom."""
    account = session.handle.server.current()
    line = f"@{account.handle} at {account.url}" if account else "You are logged in to no server."
    session.reply(lambda: account._asdict() if account else {"url": None, "handle": None}, [line])


@command("logout", "logout")
def logout(session: Session) -> None:
    """Remove the token and the replicas from this machine. Unsent changes are kept."""
    account = session.handle.server.logout()
    session.reply(account._asdict, [f"Logged out of {account.url}. Its replicas were removed."])


@command("sync", "sync")
@click.option("--refused", is_flag=True, help="Only show the changes that the server refused.")
@click.option("--retry", is_flag=True, help="Send again the changes that the server refused.")
@click.option("--discard", is_flag=True, help="Delete the changes that the server refused.")
@click.option("--background", is_flag=True, hidden=True)
def sync(session: Session, refused: bool, retry: bool, discard: bool, background: bool) -> int:
    """Send your changes to the server, and fetch the others'. Exits 1 if any stay refused."""
    if refused + retry + discard > 1:
        raise click.UsageError("Give only one of --refused, --retry and --discard.")
    if refused:
        kept = session.handle.server.refused()
        session.reply(
            lambda: {"refused": kept}, _refusal_lines(kept) if kept else ["None is kept."]
        )
        return 0
    if discard:
        gone = session.handle.server.discard_refused()
        session.reply(lambda: {"discarded": gone}, [f"Discarded {counted(len(gone), 'change')}."])
        return 0
    if background:
        return _sync_for_hook(session)
    report = session.handle.server.sync(retry=retry)
    reply_synced(session, report, status="failed" if report.refused else "ok")
    return 1 if report.refused else 0


def _sync_for_hook(session: Session) -> int:
    try:
        with suppress(BusyError):
            session.handle.server.sync(wait_seconds=0)
    except TerragraphError as error:
        session.handle.log_hook_error("sync", str(error))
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
        yield from _refusal_lines(report.refused)

    session.reply(lambda: {**more, **report._asdict()}, lines(), report.warnings, status=status)


def _refusal_lines(refusals: tuple[Refusal, ...]) -> Iterator[str]:
    for each in refusals[:_REFUSALS_SHOWN]:
        yield f"Refused for {each.context}, memory {each.memory_id}: {each.reason}"
        yield f"{each.change}\n\n"
    if more := len(refusals[_REFUSALS_SHOWN:]):
        yield f"{more:,} more were refused. --format json has them all."
    if refusals:
        yield "`terragraph sync --retry` sends again what it can, and `--discard` deletes them."
