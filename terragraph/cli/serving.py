"""`serve` and `user appoint`."""

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.cli.tokens import reply_token

_DATABASE_HELP = "sqlite:///FILE or postgresql://USER@HOST/NAME. By default TERRAGRAPH_DATABASE."


@command("serve", "serve --port 8377")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    help="By default 8377. 0 takes a free one.",
)
@click.option("--database", metavar="URL", envvar="TERRAGRAPH_DATABASE", help=_DATABASE_HELP)
@click.option("--host", metavar="ADDRESS", help="Where a team server listens, if not on loopback.")
@click.option("--url", metavar="URL", help="The address at which people reach a team server.")
def serve(
    session: Session, port: int | None, database: str | None, host: str | None, url: str | None
) -> None:
    """Open your memories in a web page. With --database, run a team server instead."""
    if not database and (host or url):
        raise click.UsageError(
            "Your own page is on loopback only. --host and --url need --database."
        )
    from terragraph.web import serve_page, serve_team

    def announce(link: str) -> None:
        what = "The team server is" if database else "Your memories are"
        session.reply(lambda: {"url": link}, [f"{what} at {link}", "Press Ctrl+C to stop."])

    if database:
        serve_team(database, session.memory.data_folder, announce, port=port, host=host, url=url)
    else:
        serve_page(session.memory, announce, port=port)


@command("appoint", "user appoint ada --database sqlite:///team.db")
@click.argument("handle")
@click.option(
    "--database", metavar="URL", envvar="TERRAGRAPH_DATABASE", required=True, help=_DATABASE_HELP
)
def appoint(session: Session, handle: str, database: str) -> None:
    """Make a server administrator, straight in the database, and print a token for them."""
    from terragraph.web import appoint_admin

    reply_token(session, appoint_admin(database, handle))
